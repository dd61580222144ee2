//! Gathering the shards' outcomes, and making them one transaction's edits.

use arrow::array::Array;
use onto_core::{Transaction, World};
use onto_model::{Error, Keys, Result, key};

use super::{Ledger, Outcome, orphans, targets};
use crate::binding::{BoundOutput, Extent, Ownership};
use crate::job::Job;
use crate::key_index::{KeyIndex, concat_keys, filter_keys};
use crate::plan::Changes;
use crate::spool::Spool;
use crate::walk;
use crate::writes::{Verb, Writes};

/// The outcomes for one output so far. Values may spill; only the keys that change hands stay in memory.
pub(crate) struct Staged {
    written: Spool,
    released: Vec<Keys>,
    claims: Vec<Keys>,
    claimants: Vec<Keys>,
    owned: u64,
}

impl Staged {
    /// One for each of the job's outputs.
    pub fn for_job(job: &Job, world: &World) -> Vec<Self> {
        let budget = world.objects().tuning().memory_bytes / 8 / job.binding.outputs.len().max(1);
        let empty = |_| Self {
            written: Spool::new(world.store().work_folder(), budget),
            released: Vec::new(),
            claims: Vec::new(),
            claimants: Vec::new(),
            owned: 0,
        };
        job.binding.outputs.iter().map(empty).collect()
    }

    pub fn add(&mut self, outcome: Outcome) -> Result<()> {
        self.released.push(outcome.released);
        self.claims.push(outcome.claims);
        self.claimants.push(outcome.claimants);
        self.owned += outcome.owned;
        self.written.push(outcome.written.0)
    }
}

/// Writes everything that is staged. `changes` is what an incremental run started from.
pub(crate) fn apply(
    job: &Job,
    transaction: &mut Transaction,
    staged: Vec<Staged>,
    changes: Option<&Changes>,
) -> Result<()> {
    // Unlinked targets go before the other outputs are written, since those may create the same entities.
    let outputs = job.binding.outputs.iter().zip(staged);
    let (links, others): (Vec<_>, Vec<_>) = outputs.partition(|(o, _)| o.is_owned() && o.made_target.is_some());
    let mut applied = Vec::new();
    for (output, staged) in links {
        let effects = apply_output(job, transaction, output, staged, changes)?;
        applied.extend(output.made_target.as_deref().map(|target| (output, target, effects)));
    }
    for (output, target, effects) in &applied {
        targets::remove_unlinked(job, transaction, (output, target), &concat_keys(&effects.deleted)?, changes)?;
    }
    for (output, staged) in others {
        apply_output(job, transaction, output, staged, changes)?;
    }
    for (_, target, effects) in &applied {
        targets::create_missing(job, transaction, target, &effects.targets)?;
    }
    Ok(())
}

/// What the ledgers must learn from the writes to one output.
#[derive(Default)]
struct Effects {
    created: Vec<Keys>,
    deleted: Vec<Keys>,
    /// What the written links point to.
    targets: Vec<Keys>,
}

fn apply_output(
    job: &Job,
    transaction: &mut Transaction,
    output: &BoundOutput,
    mut staged: Staged,
    changes: Option<&Changes>,
) -> Result<Effects> {
    staged.released.push(orphans::find(job, output, changes, staged.owned)?);
    let claims = KeyIndex::new(concat_keys(&staged.claims)?);
    let released = grant_claims(job, output, &claims, concat_keys(&staged.released)?)?;
    let mut effects = Effects::default();
    let clearings = clear(job, output, &released)?.into_iter().map(Ok);
    let writes = staged.written.drain()?.map(|batch| batch.map(Writes)).chain(clearings);
    let mut writes = writes.filter(|writes| !writes.as_ref().is_ok_and(|writes| writes.len() == 0)).peekable();
    if writes.peek().is_some() {
        let before = transaction.snapshot()?.table_by_id(output.entity.id)?;
        let edits = writes.map(|writes| {
            let writes = writes?;
            effects.note(output, &before, &writes)?;
            Ok(writes.to_edits(output))
        });
        transaction.apply(output.entity.id, &output.property_ids().collect::<Vec<_>>(), edits)?;
    }
    if output.ownership == Ownership::Ledger {
        let ledger = Ledger::owners(&job.binding, output);
        ledger.forget(transaction, &released)?;
        ledger.record(transaction, claims.keys(), Some(&concat_keys(&staged.claimants)?))?;
    }
    if output.extent == Extent::Created {
        let ledger = Ledger::created(&job.binding, output);
        ledger.forget(transaction, &concat_keys(&effects.deleted)?)?;
        ledger.record(transaction, &concat_keys(&effects.created)?, None)?;
    }
    Ok(effects)
}

impl Effects {
    fn note(&mut self, output: &BoundOutput, before: &onto_storage::Table, writes: &Writes) -> Result<()> {
        if !output.is_owned() || (output.extent != Extent::Created && output.made_target.is_none()) {
            return Ok(());
        }
        self.deleted.push(filter_keys(writes.keys(), &writes.having(Verb::Delete))?);
        let upserted = filter_keys(writes.keys(), &writes.having(Verb::Upsert))?;
        self.created.extend(match output.extent {
            Extent::Created => Some(filter_keys(&upserted, &!&before.get(&upserted)?.present())?),
            _ => None,
        });
        if output.made_target.is_some() {
            self.targets.push(targets::of_links(&output.entity, &upserted)?);
        }
        Ok(())
    }
}

/// Refuses a claim on a row that another owner keeps or claims, and gives the released rows that nobody claims.
fn grant_claims(job: &Job, output: &BoundOutput, claims: &KeyIndex, released: Keys) -> Result<Keys> {
    if claims.keys().is_empty() {
        return Ok(released);
    }
    let snapshot = &job.snapshot;
    let unreleased = filter_keys(claims.keys(), &!&KeyIndex::new(released.clone()).mask(claims.keys()))?;
    let kept = match &output.ownership {
        Ownership::Route(route) => {
            let existing = snapshot.table_by_id(output.entity.id)?.get(&unreleased)?.sorted()?;
            existing.filter(&walk::has_owner(snapshot, route, &existing)?).keys()?
        }
        _ => filter_keys(&unreleased, &Ledger::owners(&job.binding, output).lists(snapshot, &unreleased)?)?,
    };
    if let Some(contested) = claims.repeated().or(kept.iter().flatten().next()) {
        let (subject, per) = (key::describe(&output.entity, contested), job.binding.spec.per.as_deref());
        return Err(Error::transform(format!("{subject} is written for two {} entities", per.unwrap_or_default()))
            .with_hint("make the owner's key part of its key"));
    }
    filter_keys(&released, &!&claims.mask(&released))
}

/// The writes that take away what released rows hold of the transform's.
fn clear(job: &Job, output: &BoundOutput, released: &Keys) -> Result<Vec<Writes>> {
    if released.is_empty() {
        return Ok(Vec::new());
    }
    let goes = match output.extent {
        Extent::Rows => return Ok(vec![Writes::bare(output, released.clone(), Verb::Delete)?]),
        Extent::Created => Ledger::created(&job.binding, output).lists(&job.snapshot, released)?,
        Extent::Cells => arrow::buffer::BooleanBuffer::new_unset(released.len()),
    };
    let stays = &job.snapshot.table_by_id(output.entity.id)?.get(released)?.present() & &!&goes;
    Ok(vec![
        Writes::bare(output, filter_keys(released, &goes)?, Verb::Delete)?,
        Writes::bare(output, filter_keys(released, &stays)?, Verb::Update)?.completed(output, |verb| verb)?,
    ])
}
