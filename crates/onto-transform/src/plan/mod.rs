//! Deciding how much a run must compute, by comparing its nearest checkpoint with the present.

mod affected;
mod changed;
mod changes;

use std::sync::Arc;

use onto_core::{Snapshot, World};
use onto_model::records::{Checkpoint, RunMode};
use onto_model::{CommitId, Result};
use onto_storage::Rows;

use crate::binding::{Binding, BoundOutput, Declaration, Extent, Fingerprint};
use crate::ownership::Ledger;
pub(crate) use changed::Changed;
pub(crate) use changes::Changes;
use changes::modified_in;

pub(crate) struct Plan {
    pub work: Work,
    pub reason: String,
}

pub(crate) enum Work {
    Nothing,
    Full,
    /// In full whatever the data, now and next time.
    Always,
    /// Hand-written code is given the changes.
    Since(Arc<Changes>),
    /// These `per` entities are computed again.
    Owners(Rows, Arc<Changes>),
}

impl Work {
    pub fn mode(&self) -> RunMode {
        match self {
            Self::Nothing => RunMode::UpToDate,
            Self::Full | Self::Always => RunMode::Full,
            Self::Since(_) | Self::Owners(..) => RunMode::Incremental,
        }
    }

    pub fn changes(&self) -> Option<&Changes> {
        match self {
            Self::Since(changes) | Self::Owners(_, changes) => Some(changes),
            _ => None,
        }
    }
}

pub(crate) const READS_CLOCK: &str = "it reads the clock";

impl Plan {
    pub fn new(work: Work, reason: impl Into<String>) -> Self {
        Self { work, reason: reason.into() }
    }

    /// Plans a run on `now`. Checkpoints are sought among the ancestors of `published`,
    /// since `now` itself may not be published yet.
    pub fn make(
        binding: &Binding,
        fingerprint: Option<&Fingerprint>,
        now: &Snapshot,
        published: &[CommitId],
    ) -> Result<Self> {
        let spec = &binding.spec;
        let always = |reason| Ok(Self::new(Work::Always, reason));
        let fingerprint = match fingerprint {
            _ if spec.volatile => return always("it is volatile"),
            _ if spec.inputs.is_empty() => return always("it has no inputs"),
            None => return always("its code cannot be fingerprinted"),
            Some(fingerprint) => fingerprint,
        };
        let nearest = |wanted: Option<&str>| nearest_checkpoint(now.world(), &spec.name, wanted, published);
        if let Some(checkpoint) = nearest(Some(&fingerprint.to_string()))? {
            // Changes to what is hidden now go unwatched, which is safe only if the code does without it.
            if Declaration::at(&checkpoint).is_some_and(|then| !then.upstream.is_disjoint(&binding.hidden)) {
                return Ok(Self::new(Work::Full, "a transform that ran before it now runs after it"));
            }
            return Self::since(binding, now.world().snapshot_at(checkpoint.commit)?, now);
        }
        let reason = match nearest(None)?.map(|other| Fingerprint::parse(&other.fingerprint)) {
            None => "it has no checkpoint on this branch",
            Some(other) if !other.same_code(fingerprint) => "its code changed",
            Some(other) if other.read_clock() => return always(READS_CLOCK),
            Some(_) => "the schema that it uses changed",
        };
        Ok(Self::new(Work::Full, reason))
    }

    fn since(binding: &Binding, then: Snapshot, now: &Snapshot) -> Result<Self> {
        let is_incremental = binding.per.is_some() || binding.spec.incremental;
        let changes = Arc::new(Changes::between(then, now, binding, !is_incremental)?);
        if binding.outputs.iter().any(|output| lost_ledger(binding, output, changes.then(), now)) {
            return Ok(Self::new(Work::Full, "the record of what it owns is gone"));
        }
        if changes.is_empty() {
            return Ok(Self::new(Work::Nothing, "nothing that it reads or writes changed"));
        }
        let obstacle = match &binding.per {
            Some(_) => changed_input(binding, &changes, |input| input.routes.is_empty(), "is read whole"),
            None if is_incremental => obstacle_to_increments(binding, &changes),
            None => Some(changes.describe()),
        };
        if let Some(reason) = obstacle {
            return Ok(Self::new(Work::Full, reason));
        }
        let reason = changes.describe();
        Ok(match &binding.per {
            Some(per) => Self::new(Work::Owners(affected::owners(binding, per, &changes, now)?, changes), reason),
            None => Self::new(Work::Since(changes), reason),
        })
    }
}

/// The nearest checkpoint of the first of `tips` that has one, unless that of a later tip descends from it.
fn nearest_checkpoint(
    world: &World,
    transform: &str,
    fingerprint: Option<&str>,
    tips: &[CommitId],
) -> Result<Option<Checkpoint>> {
    let mut nearest: Option<Checkpoint> = None;
    for tip in tips {
        if let Some(found) = world.nearest_checkpoint(transform, fingerprint, *tip)?
            && nearest.as_ref().map_or(Ok(true), |earlier| world.is_ancestor(earlier.commit, found.commit))?
        {
            nearest = Some(found);
        }
    }
    Ok(nearest)
}

fn lost_ledger(binding: &Binding, output: &BoundOutput, then: &Snapshot, now: &Snapshot) -> bool {
    let ledger = Ledger::owners(binding, output);
    ledger.find(then.schema()).is_some_and(|old| ledger.find(now.schema()).is_none_or(|new| new.id != old.id))
}

fn changed_input(
    binding: &Binding,
    changes: &Changes,
    forces_full: fn(&crate::binding::BoundInput) -> bool,
    because: &str,
) -> Option<String> {
    let mut inputs = binding.inputs.iter().filter(|input| forces_full(input));
    let changed = inputs.find(|input| changes.touches(&input.entity, &input.property_ids()))?;
    Some(format!("{} changed, and input '{}' {because}", changed.entity.name, changed.name))
}

fn obstacle_to_increments(binding: &Binding, changes: &Changes) -> Option<String> {
    for output in &binding.outputs {
        let guarded = changes::guarded(binding, output);
        // Rows that come and go in a type that it reads are a change to that input.
        let edited = match output.extent {
            Extent::Cells => changes.of(&output.entity).iter().any(|b| modified_in(b, &guarded).count_set_bits() > 0),
            _ => changes.touches(&output.entity, &guarded),
        };
        if edited {
            return Some(format!("its output in {} was changed by something else", output.entity.name));
        }
        if output.is_owned() {
            return Some(format!("{}, and output '{}' is replaced whole", changes.describe(), output.name));
        }
    }
    changed_input(binding, changes, |input| !input.incremental, "is not incremental")
}
