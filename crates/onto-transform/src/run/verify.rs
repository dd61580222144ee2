//! Comparing a run's result with that of a full run.

use onto_core::{Diff, Snapshot};
use onto_model::{EntityType, Error, Result, Value, key};
use onto_storage::ChangeBatch;

/// The relative error that summing floats in another order may bring.
const TOLERANCE: f64 = 1e-9;

/// A shard size whose boundaries differ from the run's. In a small world every entity is alone.
pub(super) fn shard_size(owners: usize, used: Option<usize>) -> usize {
    let size = (owners / 61).clamp(1, 30_011);
    if used == Some(size) { size + 1 } else { size }
}

/// Fails on the first entity that differs by more than rounding.
pub(super) fn compare(run: &Snapshot, full: &Snapshot) -> Result<()> {
    let diff = Diff::between(run, full)?;
    for entity in full.schema().visible() {
        for batch in diff.changes(entity.id, None)? {
            if let Some(difference) = first_difference(entity, &batch?)? {
                return Err(Error::transform(format!("verification failed: {difference}")).with_hint(
                    "the result depends on something undeclared, such as other entities in the shard, \
                     state kept between calls, or chance",
                ));
            }
        }
    }
    Ok(())
}

fn first_difference(entity: &EntityType, batch: &ChangeBatch) -> Result<Option<String>> {
    let keys = batch.keys()?;
    let subject = |row: usize| key::describe(entity, keys.value(row));
    if let Some(row) = batch.added().set_indices().next() {
        return Ok(Some(format!("a full run has {}, and this run does not", subject(row))));
    }
    if let Some(row) = batch.deleted().set_indices().next() {
        return Ok(Some(format!("this run has {}, and a full run does not", subject(row))));
    }
    for (id, cells) in &batch.changed {
        let property = entity.require(*id)?;
        let (ours, theirs) = (batch.old.column(*id)?, batch.new.column(*id)?);
        for row in cells.set_indices() {
            let read = |column| onto_model::value::from_array(column, row, &property.kind);
            let (ours, theirs) = (read(&ours)?, read(&theirs)?);
            if !is_close(&ours, &theirs) {
                let (name, ours, theirs) = (&property.name, ours.quoted(), theirs.quoted());
                return Ok(Some(format!("{name} of {} is {ours}, but {theirs} in a full run", subject(row))));
            }
        }
    }
    Ok(None)
}

fn is_close(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Float(x), Value::Float(y)) if x.is_finite() && y.is_finite() => {
            (x - y).abs() <= TOLERANCE * x.abs().max(y.abs()).max(1.0)
        }
        (Value::List(x), Value::List(y)) => x.len() == y.len() && x.iter().zip(y).all(|(x, y)| is_close(x, y)),
        (Value::Map(x), Value::Map(y)) => {
            x.len() == y.len() && x.iter().zip(y).all(|(x, y)| x.0 == y.0 && is_close(&x.1, &y.1))
        }
        _ => a == b,
    }
}
