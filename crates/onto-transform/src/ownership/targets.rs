//! The targets that `create_target` makes for an owned link, which go when the link does.

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use onto_core::{State, Transaction};
use onto_model::{EntityType, Error, Keys, Result, key};
use onto_storage::{Op, distinct_keys};

use super::ledger::{Ledger, edit};
use crate::binding::BoundOutput;
use crate::job::Job;
use crate::key_index::{ValueIndex, encode, filter_keys};
use crate::plan::Changes;

/// The keys of the targets of these links.
pub(super) fn of_links(link: &EntityType, links: &Keys) -> Result<Keys> {
    encode(key::decode_columns(link, links)?.last().ok_or_else(|| Error::internal("a link has no key"))?)
}

/// Deletes the targets made for links that are gone: those `removed` by this run, and those gone before it.
/// A target that something else has come to refer to stays, and is no longer the transform's.
pub(super) fn remove_unlinked(
    job: &Job,
    transaction: &mut Transaction,
    (output, target): (&BoundOutput, &EntityType),
    removed: &Keys,
    changes: Option<&Changes>,
) -> Result<()> {
    let ledger = Ledger::targets(&job.binding, target);
    let Some(listed) = ledger.open(&job.snapshot)? else { return Ok(()) };
    let suspects = match changes {
        Some(changes) => {
            let earlier = changes.of(&output.entity).iter().map(|batch| filter_keys(&batch.keys()?, &batch.deleted()));
            let links = earlier.chain([Ok(removed.clone())]);
            let mut targets = links.map(|links| of_links(&output.entity, &links?)).collect::<Result<Vec<_>>>()?;
            // A revert or a merge can bring a target back without its link.
            for batch in changes.of(listed.table.entity()) {
                targets.push(listed.rows_of(&batch.new.filter(&batch.added()))?);
            }
            let targets = distinct_keys(&targets)?;
            vec![filter_keys(&targets, &ledger.lists(&job.snapshot, &targets)?)?]
        }
        None => listed.table.scan()?.iter().map(|entries| listed.rows_of(entries)).collect::<Result<_>>()?,
    };
    let is_own = |entity: &EntityType| job.binding.outputs.iter().any(|o| o.is_owned() && o.entity.id == entity.id);
    for targets in suspects.iter().filter(|targets| !targets.is_empty()) {
        let now = transaction.snapshot()?;
        let linked = referred_to(&now, target, targets, |entity| is_own(entity) && entity.link.is_some())?;
        let unlinked = filter_keys(targets, &!&linked)?;
        let unused = filter_keys(&unlinked, &!&referred_to(&now, target, &unlinked, |_| true)?)?;
        edit(transaction, target, unused, Op::Delete, None)?;
        ledger.forget(transaction, &unlinked)?;
    }
    Ok(())
}

/// Which of `keys` some row of the types that are `counted` refers to.
fn referred_to(
    snapshot: &State,
    target: &EntityType,
    keys: &Keys,
    counted: impl Fn(&EntityType) -> bool,
) -> Result<BooleanBuffer> {
    let mut found = BooleanBuffer::new_unset(keys.len());
    for values in key::decode_columns(target, keys)?.iter().filter(|values| !values.is_empty()) {
        for (entity, property, _) in snapshot.schema().references_to(target).filter(|(entity, ..)| counted(entity)) {
            let referring = snapshot.table_by_id(entity.id)?.find(property.id, values)?;
            found = &found | &ValueIndex::new(&referring.column(property.id)?)?.mask(values)?;
        }
    }
    Ok(found)
}

/// Creates those of the `wanted` targets that do not exist, and notes that they are the transform's.
pub(super) fn create_missing(
    job: &Job,
    transaction: &mut Transaction,
    target: &EntityType,
    wanted: &[Keys],
) -> Result<()> {
    let table = transaction.snapshot()?.table_by_id(target.id)?;
    let missing = wanted.iter().map(|keys| filter_keys(keys, &!&table.get(keys)?.present()));
    let missing = distinct_keys(&missing.collect::<Result<Vec<_>>>()?)?;
    Ledger::targets(&job.binding, target).record(transaction, &missing, None)?;
    edit(transaction, target, missing, Op::Upsert, None)
}
