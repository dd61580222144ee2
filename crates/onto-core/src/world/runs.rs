//! What the world keeps for transforms: runs' branches, run history, checkpoints and schedule ticks.

use chrono::{DateTime, SubsecRound, Utc};
use onto_catalog::{Access, RefRow, RefType, Tx};
use onto_model::records::{BranchKind, Checkpoint, RunRecord, RunStatus};
use onto_model::{CommitId, Result};

use super::graph::Walk;
use crate::lease::Holder;
use crate::refs::names::run_branch_name;
use crate::{NewRef, World};

/// The branch of a run in progress. It goes when this is dropped, or after the process has died.
///
/// It shows the run to other users and keeps its input from `gc`. It takes no commits, and no quota counts it.
pub struct RunBranch {
    world: World,
    name: String,
    holder: Holder,
}

impl RunBranch {
    /// Its name, `wt-NAME-8HEX`.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn delete(&self) -> Result<()> {
        // Publishing usually deleted it, and then there is no need to wait for the write lock.
        if self.world.read()?.ref_named(self.world.number(), &self.name)?.is_none() {
            return Ok(());
        }
        let tx = self.world.begin(Access::WriteUnsynced)?;
        tx.delete_refs_held_by(self.holder.name())?;
        tx.commit()
    }
}

impl Drop for RunBranch {
    fn drop(&mut self) {
        if self.holder.is_of_this_process() {
            // Its holder ends here, so a branch that stays is removed by the next clean-up.
            let _ = self.delete();
        }
    }
}

impl World {
    /// Makes the branch of a run that reads the commit `at`. It does not wait for the disk.
    pub fn create_run_branch(&self, transform: &str, at: CommitId) -> Result<RunBranch> {
        let (holder, pinned) = (self.store().leases().new_holder()?, self.pin_commit(at)?);
        let new = NewRef::new(run_branch_name(transform), at.short());
        let row = self.describe_ref(&new, RefType::Branch(BranchKind::Run), &pinned);
        let (tx, _) = self.write(Access::WriteUnsynced)?;
        self.insert_ref(&tx, &RefRow { holder: Some(holder.name().to_owned()), ..row })?;
        tx.commit()?;
        Ok(RunBranch { world: self.clone(), name: new.name, holder })
    }

    /// Adds a run to the history, or replaces the one with its id. One left `Running` fails when its process ends.
    pub fn record_run(&self, run: &RunRecord) -> Result<()> {
        let (tx, _) = self.write(Access::WriteUnsynced)?;
        self.put_run(&tx, run)?;
        tx.commit()
    }

    pub(crate) fn put_run(&self, tx: &Tx<'_>, run: &RunRecord) -> Result<()> {
        let holder = (run.status == RunStatus::Running).then(|| self.store().leases().process_holder()).transpose()?;
        tx.put_run(self.number(), run, holder.as_deref())
    }

    /// The run with this id, or the only one whose id begins so.
    pub fn run(&self, id: &str) -> Result<Option<RunRecord>> {
        self.store().try_to_clean_up();
        self.read()?.run(self.number(), id)
    }

    /// The latest runs of one transform or of all, newest first.
    pub fn runs(&self, transform: Option<&str>, limit: usize) -> Result<Vec<RunRecord>> {
        self.store().try_to_clean_up();
        self.read()?.runs(self.number(), transform, limit as u64)
    }

    /// The transform's checkpoint of the highest generation among `from` and its ancestors.
    ///
    /// With a fingerprint, only checkpoints that have it count.
    pub fn nearest_checkpoint(
        &self,
        transform: &str,
        fingerprint: Option<&str>,
        from: CommitId,
    ) -> Result<Option<Checkpoint>> {
        let mut walk = Walk::ancestors(self, from)?;
        let mut below = walk.generation().map_or(0, |generation| generation + 1);
        loop {
            let candidates = self.read()?.checkpoints_below(self.number(), transform, fingerprint, below)?;
            if candidates.is_empty() {
                return Ok(None);
            }
            for (generation, checkpoint) in candidates {
                if walk.reaches(generation, checkpoint.commit)? {
                    return Ok(Some(checkpoint));
                }
                below = generation;
            }
        }
    }

    /// The checkpoint that each transform recorded last, on any branch. Its commit may have been pruned since.
    pub fn latest_checkpoints(&self) -> Result<Vec<Checkpoint>> {
        self.read()?.latest_checkpoints(self.number())
    }

    /// The latest tick of a transform's schedule that a scheduler claimed.
    pub fn last_tick(&self, branch: &str, transform: &str) -> Result<Option<DateTime<Utc>>> {
        self.read()?.last_tick(self.number(), branch, transform)
    }

    /// Claims a tick if the last one is still `last`, and earlier. Of several schedulers, exactly one gets true.
    pub fn claim_tick(
        &self,
        branch: &str,
        transform: &str,
        last: Option<DateTime<Utc>>,
        tick: DateTime<Utc>,
    ) -> Result<bool> {
        let (last, tick) = (last.map(|last| last.trunc_subsecs(6)), tick.trunc_subsecs(6));
        let (tx, _) = self.write(Access::Write)?;
        if tx.last_tick(self.number(), branch, transform)? != last || last >= Some(tick) {
            return Ok(false);
        }
        tx.set_last_tick(self.number(), branch, transform, tick)?;
        tx.commit().map(|()| true)
    }
}
