//! Catching code that follows a reference to another owner's rows.
//!
//! Such a look-up is refused when the row is outside the shard, but succeeds when the two owners share one, and
//! the next incremental run would then miss the dependency. So a few owners who have such a reference are
//! computed alone first, and the result is thrown away.

use std::sync::Arc;

use onto_model::equality::not_null;
use onto_model::{PropertyId, Result};
use onto_storage::Rows;

use crate::Transform;
use crate::binding::{Binding, BoundInput, Hop};
use crate::job::Job;
use crate::walk::{self, Subset};

/// How many owners are searched for such references. A larger run has enough shard boundaries of its own.
const SEARCHED_OWNERS: usize = 2_000;

/// Fails if `compute` does for an owner that is alone in its shard.
pub(crate) fn probe(transform: &dyn Transform, job: &Arc<Job>, owners: &Rows) -> Result<()> {
    if owners.len() < 2 {
        return Ok(());
    }
    let searched = Subset::new(&job.snapshot, owners.slice(0, owners.len().min(SEARCHED_OWNERS)));
    let mut suspects = Vec::new();
    for input in &job.binding.inputs {
        for route in &input.routes {
            for reference in side_references(&job.binding, input, route) {
                let rows = searched.reach(route)?;
                for row in first_middle_and_last(&rows.filter(&not_null(&rows.column(reference)?))) {
                    suspects.extend(an_owner(job, route, row)?);
                }
            }
        }
    }
    if suspects.is_empty() {
        return Ok(());
    }
    for owner in walk::pieces(&walk::union(owners.table(), &suspects)?, 1) {
        super::compute(transform, job, &Arc::new(Subset::new(&job.snapshot, owner)))?;
        job.take_log();
    }
    Ok(())
}

/// The readable references at the end of `route` that lead to a narrowed type, but are no part of the path there.
fn side_references(binding: &Binding, input: &BoundInput, route: &[Hop]) -> Vec<PropertyId> {
    let narrowed = binding.inputs.iter().filter(|input| !input.routes.is_empty()).map(|input| &input.entity);
    let targets: Vec<_> = narrowed.chain(&binding.per).collect();
    let routes = binding.inputs.iter().flat_map(|input| &input.routes);
    let onward = routes.filter_map(|longer| longer.strip_prefix(route)?.first()).map(|hop| hop.from_property);
    let on_path: Vec<PropertyId> = onward.chain(route.last().map(|hop| hop.to_property)).collect();
    let references = input.properties.iter().filter_map(|property| Some((property.id, property.reference?.target)));
    references
        .filter(|(id, target)| !on_path.contains(id) && targets.iter().any(|entity| entity.answers_to(*target)))
        .map(|(id, _)| id)
        .collect()
}

fn first_middle_and_last(rows: &Rows) -> impl Iterator<Item = Rows> {
    let places = rows.len().checked_sub(1).map(|last| [0, last / 2, last]);
    places.into_iter().flatten().map(|place| rows.slice(place, 1))
}

fn an_owner(job: &Job, route: &[Hop], row: Rows) -> Result<Option<Rows>> {
    let Some((last, before)) = route.split_last() else { return Ok(Some(row)) };
    let owners = walk::owners_of(&job.snapshot, last, before, &row.column(last.to_property)?)?;
    Ok(walk::pieces(&owners, 1).next())
}
