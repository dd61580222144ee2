//! Owned rows that no `per` entity reaches any more, so that no shard releases them.

use arrow::array::AsArray;
use onto_model::{EntityType, Keys, Result};
use onto_storage::{Rows, distinct_keys};

use super::Ledger;
use super::settle::to_release;
use crate::binding::{BoundOutput, Extent, Hop, Ownership};
use crate::job::Job;
use crate::key_index::filter_keys;
use crate::plan::Changes;
use crate::walk;

/// With `changes`, looks only where they could have left one. `owned` counts the rows that the shards owned.
pub(super) fn find(job: &Job, output: &BoundOutput, changes: Option<&Changes>, owned: u64) -> Result<Keys> {
    let Some(per) = &job.binding.per else { return distinct_keys(&[]) };
    let table = job.snapshot.table_by_id(output.entity.id)?;
    let found = match (&output.ownership, changes) {
        (Ownership::Route(route), Some(changes)) => {
            let mut ownerless = cut_off(job, route, changes)?;
            // A merge can mark a row as the transform's own without touching the row.
            if let Some(created) = Ledger::created(&job.binding, output).open(&job.snapshot)? {
                for batch in changes.of(created.table.entity()) {
                    let marked = table.get(&created.rows_of(&batch.new.filter(&batch.added()))?)?.sorted()?;
                    ownerless.push(without_owner(job, route, &marked)?);
                }
            }
            ownerless.iter().map(|rows| to_release(output, rows)).collect::<Result<_>>()?
        }
        (Ownership::Route(_), None) if owned == table.len() => Vec::new(),
        (Ownership::Route(route), None) => {
            let release = |rows: &Rows| to_release(output, &without_owner(job, route, rows)?);
            table.scan()?.iter().map(release).collect::<Result<_>>()?
        }
        _ => unlisted_or_ownerless(job, per, output, changes)?,
    };
    distinct_keys(&found)
}

fn without_owner(job: &Job, route: &[Hop], rows: &Rows) -> Result<Rows> {
    Ok(rows.filter(&!&walk::has_owner(&job.snapshot, route, rows)?))
}

/// The rows at the end of `route` that changed and have no owner, or that hang from such a row or a deleted one.
fn cut_off(job: &Job, route: &[Hop], changes: &Changes) -> Result<Vec<Rows>> {
    let Some((last, before)) = route.split_last() else { return Ok(Vec::new()) };
    let mut parents = cut_off(job, before, changes)?;
    parents.extend(changes.of(&last.from).iter().map(|batch| batch.old.filter(&batch.deleted())));
    let children = parents.iter().filter(|rows| !rows.is_empty()).map(|rows| walk::step(&job.snapshot, last, rows));
    let changed = changes.of(&last.to).iter().map(|b| without_owner(job, route, &b.new.filter(&!&b.deleted())));
    children.chain(changed).collect()
}

/// The rows listed for owners that are gone and, where all rows are the transform's, those not listed at all.
fn unlisted_or_ownerless(
    job: &Job,
    per: &EntityType,
    output: &BoundOutput,
    changes: Option<&Changes>,
) -> Result<Vec<Keys>> {
    let snapshot = &job.snapshot;
    let suspects = |entity: &EntityType| match changes {
        Some(changes) => Ok(changes.of(entity).iter().map(|batch| batch.new.filter(&!&batch.deleted())).collect()),
        None => snapshot.table_by_id(entity.id)?.scan(),
    };
    let (ledger, mut found) = (Ledger::owners(&job.binding, output), Vec::new());
    if output.extent == Extent::Rows {
        for rows in suspects(&output.entity)? {
            let keys = rows.keys()?;
            found.push(filter_keys(&keys, &!&ledger.lists(snapshot, &keys)?)?);
        }
    }
    let Some(ledger) = ledger.open(snapshot)? else { return Ok(found) };
    // A merge can keep a row as it was and still take its entry away.
    for batch in changes.iter().flat_map(|changes| changes.of(ledger.table.entity())) {
        if output.extent == Extent::Rows {
            found.push(ledger.rows_of(&batch.old.filter(&batch.deleted()))?);
        }
    }
    for entries in suspects(ledger.table.entity())? {
        let alive = snapshot.table_by_id(per.id)?.get(entries.column(ledger.owner)?.as_binary())?.present();
        found.push(ledger.rows_of(&entries.filter(&!&alive))?);
    }
    for batch in changes.iter().flat_map(|changes| changes.of(per)) {
        found.push(ledger.owned_by(filter_keys(&batch.keys()?, &batch.deleted())?)?);
    }
    Ok(found)
}
