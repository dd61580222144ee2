//! Which `per` entities a set of changes reaches.

use arrow::array::AsArray;
use onto_core::Snapshot;
use onto_model::{EntityType, PropertyId, Result};
use onto_storage::Rows;

use super::changes::{Changes, guarded, joins, modified_in, touched};
use crate::binding::{Binding, BoundOutput, Hop, Ownership};
use crate::ownership::Ledger;
use crate::walk;

/// The entities that changed, and those reached from a changed row by its old or its new values.
///
/// Only a row's own old reference is followed, and the rest of the way is taken in the present. That is
/// enough: on any old path, the changed row nearest to the owner leads to a part that is still there.
pub(super) fn owners(binding: &Binding, per: &EntityType, changes: &Changes, now: &Snapshot) -> Result<Rows> {
    let mut watches: Vec<(&EntityType, &[Hop], Vec<PropertyId>)> = vec![(per, &[], Vec::new())];
    for input in &binding.inputs {
        watches.extend(input.routes.iter().map(|route| (&*input.entity, route.as_slice(), input.property_ids())));
    }
    let mut found = Vec::new();
    for output in &binding.outputs {
        match &output.ownership {
            Ownership::Route(route) => watches.push((&output.entity, route, guarded(binding, output))),
            _ => found.extend(listed_owners(binding, per, output, changes, now)?),
        }
    }
    while let Some((entity, route, mut properties)) = watches.pop() {
        properties.extend(watches.extract_if(.., |other| other.1 == route).flat_map(|other| other.2));
        properties.extend(joins(binding, entity));
        for batch in changes.of(entity) {
            let present = batch.new.filter(&(&batch.added() | &modified_in(batch, &properties)));
            let Some((last, before)) = route.split_last() else {
                found.push(present);
                continue;
            };
            let left = batch.old.filter(&(&batch.deleted() | &modified_in(batch, &[last.to_property])));
            for rows in [present, left].iter().filter(|rows| !rows.is_empty()) {
                found.push(walk::owners_of(now, last, before, &rows.column(last.to_property)?)?);
            }
        }
    }
    walk::union(&now.table_by_id(per.id)?, &found)
}

/// The owners that an output's ledger gives for its changed rows, and those of the changed entries.
fn listed_owners(
    binding: &Binding,
    per: &EntityType,
    output: &BoundOutput,
    changes: &Changes,
    now: &Snapshot,
) -> Result<Vec<Rows>> {
    let Some(ledger) = Ledger::owners(binding, output).open(now)? else { return Ok(Vec::new()) };
    let mut entries = Vec::new();
    for batch in changes.of(&output.entity) {
        let edited = crate::key_index::filter_keys(&batch.keys()?, &touched(batch, &guarded(binding, output)))?;
        entries.push(ledger.table.get(&Ledger::entry_keys(&edited)?)?.sorted()?);
    }
    for batch in changes.of(ledger.table.entity()) {
        entries.extend([batch.old.filter(&!&batch.added()), batch.new.filter(&!&batch.deleted())]);
    }
    let owners = now.table_by_id(per.id)?;
    let entries = entries.iter().filter(|entries| !entries.is_empty());
    entries.map(|entries| owners.get(entries.column(ledger.owner)?.as_binary())).collect()
}
