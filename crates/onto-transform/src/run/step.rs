//! One transform's turn: plan, compute and validate, with nothing published.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use onto_core::{Diff, Prepared, RunBranch, Snapshot, State};
use onto_model::records::Checkpoint;
use onto_model::{CommitId, CommitInfo, Error, Result, RunStamp};

use super::options::Limits;
use super::{Preview, Runner, TransformResult, execute::execute, ratio, verify};
use crate::Transform;
use crate::binding::{Binding, Declaration, Fingerprint};
use crate::job::{Identity, Job};
use crate::plan::{Plan, READS_CLOCK, Work};
use crate::shard::Sharding;

pub(super) struct Step<'a> {
    pub runner: &'a Runner,
    pub limits: &'a Limits,
    pub transform: &'a dyn Transform,
    pub binding: &'a Binding,
    /// The state after the steps before it.
    pub input: &'a Snapshot,
    /// The published commits that `input` descends from.
    pub published: &'a [CommitId],
}

/// What a step leaves to be published.
pub(super) struct Done {
    pub prepared: Option<Prepared>,
    pub checkpoint: Option<Checkpoint>,
    pub branch: Option<RunBranch>,
}

impl Step<'_> {
    /// Fills in `result` as it goes, so that a failure keeps what is known by then.
    pub fn run(&self, result: &mut TransformResult) -> Result<Done> {
        let (options, world) = (&self.runner.options, &self.runner.world);
        let limit = ratio::limit(options.max_change_ratio.or(self.binding.spec.max_change_ratio))?;
        let fingerprint = self.transform.fingerprint().map(|code| Fingerprint::new(self.binding, &code));
        let plan = match options.full {
            true => Plan::new(Work::Full, "a full run was asked for"),
            false => Plan::make(self.binding, fingerprint.as_ref(), self.input, self.published)?,
        };
        (result.mode, result.reason) = (plan.work.mode(), plan.reason);
        let mut done = Done { prepared: None, checkpoint: None, branch: None };
        let mut read_clock = false;
        if !matches!(plan.work, Work::Nothing) || options.verify {
            let branch = world.create_run_branch(&result.transform, self.published[0])?;
            result.branch = branch.name().to_owned();
            done.branch = Some(branch);
            if !options.dry_run {
                world.record_run(&result.record(&self.runner.branch))?;
            }
            (done.prepared, read_clock) = self.compute(&plan.work, result)?;
        }
        let output = done.prepared.as_ref().map_or(self.input, Prepared::snapshot);
        if let Some(prepared) = &done.prepared {
            ratio::check(self.binding, self.input, prepared, limit)?;
            result.changes = prepared.commit().changes.clone();
            result.commit = Some(prepared.commit().clone()).filter(|_| !options.dry_run);
        }
        if options.verify {
            self.verify(output, result)?;
        }
        if options.dry_run {
            result.diff = Some(Preview::States(Diff::between(self.input, output)?));
        }
        done.checkpoint = fingerprint.map(|fingerprint| Checkpoint {
            transform: result.transform.clone(),
            fingerprint: fingerprint.with_clock(read_clock).to_string(),
            declaration: Declaration::text_of(self.binding),
            commit: output.commit().id,
            run_id: result.run_id.clone(),
            created_at: world.now(),
        });
        Ok(done)
    }

    /// The validated commit, if anything changed, and whether the code read the clock.
    fn compute(&self, work: &Work, result: &mut TransformResult) -> Result<(Option<Prepared>, bool)> {
        if matches!(work, Work::Nothing) {
            return Ok((None, false));
        }
        let options = &self.runner.options;
        let job = self.job(result);
        let sharding = self.sharding(options.shard_size);
        let executed = execute(self.transform, &job, self.input, work, sharding);
        result.output = job.take_log();
        let read_clock = job.read_clock.load(Ordering::Relaxed);
        let (transaction, processed) = executed?;
        if read_clock && work.changes().is_some() {
            // The runs before did not get as far as the clock, so only now is it known to matter.
            (result.mode, result.reason) = (Work::Always.mode(), READS_CLOCK.to_owned());
            return self.compute(&Work::Always, result);
        }
        result.processed_count = processed;
        Ok((transaction.prepare(self.commit_info(result))?, read_clock))
    }

    fn verify(&self, output: &Snapshot, result: &TransformResult) -> Result<()> {
        let owners = self.binding.per.as_ref().map(|per| self.input.table_by_id(per.id)).transpose()?;
        let size = owners.map(|owners| verify::shard_size(owners.len() as usize, self.runner.options.shard_size));
        let sharding = self.sharding(size);
        let in_verification = |error: Error| error.at("in the full run that verifies it");
        let (transaction, _) =
            execute(self.transform, &self.job(result), self.input, &Work::Full, sharding).map_err(in_verification)?;
        let full = transaction.prepare(self.commit_info(result)).map_err(in_verification)?;
        verify::compare(output, full.as_ref().map_or(self.input, Prepared::snapshot))
    }

    fn sharding(&self, size: Option<usize>) -> Sharding<'_> {
        Sharding { workers: self.runner.options.workers, cluster: self.runner.options.cluster.as_deref(), size }
    }

    fn job(&self, result: &TransformResult) -> Arc<Job> {
        let identity =
            Identity { run_id: result.run_id.clone(), branch: result.branch.clone(), now: result.started_at };
        let mut job = Job::new(self.binding.clone(), State::clone(self.input), identity);
        (job.monitor, job.deadline) = (self.limits.monitor.clone(), self.limits.deadline);
        Arc::new(job)
    }

    fn commit_info(&self, result: &TransformResult) -> CommitInfo {
        let (transform, version) = (result.transform.clone(), result.version.clone());
        CommitInfo {
            author: self.runner.options.author.clone(),
            message: format!("Run {transform} {version}").trim_end().to_owned(),
            run: Some(RunStamp { id: result.run_id.clone(), transform, version }),
        }
    }
}
