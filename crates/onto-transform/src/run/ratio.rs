//! The change ratio: a guard against a transform that destroys much of a world.

use onto_core::{Overwritten, Prepared, Snapshot};
use onto_model::{Error, Result, TypeId};

use crate::binding::{Binding, Extent};

const DEFAULT_LIMIT: f64 = 0.5;
const EXAMPLES: usize = 3;

pub(super) fn limit(asked: Option<f64>) -> Result<f64> {
    match asked.unwrap_or(DEFAULT_LIMIT) {
        limit if limit >= 0.0 => Ok(limit),
        limit => Err(Error::invalid(format!("max_change_ratio must be 0 or more, not {limit}"))),
    }
}

/// Limits the share of the world that is deleted or overwritten, and the share deleted of any type that is not its own.
pub(super) fn check(binding: &Binding, before: &Snapshot, prepared: &Prepared, limit: f64) -> Result<()> {
    let losses = prepared.overwritten();
    let lost = losses.iter().map(|loss| loss.deleted + loss.overwritten).sum();
    within(limit, lost, before.entities(), "entities in the world would be deleted or overwritten", losses)?;
    for loss in losses.iter().filter(|loss| !owns(binding, loss.type_id)) {
        let (all, what) = (before.table_by_id(loss.type_id)?.len(), format!("{} entities would be deleted", loss.name));
        within(limit, loss.deleted, all, &what, std::slice::from_ref(loss))?;
    }
    Ok(())
}

fn owns(binding: &Binding, entity: TypeId) -> bool {
    binding.outputs.iter().filter(|output| output.is_owned()).any(|output| {
        let has_rows = output.entity.id == entity && output.extent != Extent::Cells;
        has_rows || output.made_target.as_ref().is_some_and(|target| target.id == entity)
    })
}

fn within(limit: f64, count: u64, all: u64, what: &str, losses: &[Overwritten]) -> Result<()> {
    let ratio = count as f64 / all.max(1) as f64;
    if ratio <= limit {
        return Ok(());
    }
    let examples: Vec<&str> =
        losses.iter().flat_map(|loss| &loss.examples).take(EXAMPLES).map(String::as_str).collect();
    Err(Error::validation(format!(
        "the change ratio is {ratio:.2}, above the limit of {limit}: {count} of the {all} {what}, such as {}",
        examples.join(", ")
    ))
    .with_hint("if that is intended, raise max_change_ratio on the transform or the run"))
}
