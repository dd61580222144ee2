//! One pass over a run's transforms, from one head of the target.

use std::time::Instant;

use onto_core::{Prepared, Publication, Published, RunBranch, Snapshot};
use onto_model::merge::MergeOptions;
use onto_model::records::{Checkpoint, RunMode, RunStatus};
use onto_model::{CommitId, Error, ErrorKind, Result};

use super::land::Landing;
use super::options::Limits;
use super::step::Step;
use super::{Runner, TransformResult};
use crate::binding::Binding;
use crate::job::shortened;
use crate::{OnConflict, Transform};

pub(super) struct Attempt<'a> {
    runner: &'a Runner,
    limits: &'a Limits,
    start: Snapshot,
    /// Where checkpoints are sought: the start, and the source of a merge that the run is on top of.
    published: Vec<CommitId>,
    commits: Vec<Prepared>,
    checkpoints: Vec<Checkpoint>,
    branch: Option<RunBranch>,
    /// One for each transform, in the order of running.
    pub results: Vec<TransformResult>,
}

/// An error, and the transform that it came from, if it was one's own.
pub(super) type Failure = (Option<usize>, Error);

impl<'a> Attempt<'a> {
    pub fn new(runner: &'a Runner, limits: &'a Limits, start: Snapshot, results: Vec<TransformResult>) -> Self {
        let published = vec![start.commit().id];
        Self { runner, limits, start, published, commits: Vec::new(), checkpoints: Vec::new(), branch: None, results }
    }

    /// Makes an unpublished merge into the target the first of the commits.
    pub fn begin_with(&mut self, merge: Prepared) {
        self.published.clone_from(&merge.commit().parents);
        self.commits.push(merge);
    }

    /// Runs each step on the result of the one before.
    pub fn compute(&mut self, steps: &[(&dyn Transform, Binding)]) -> Result<(), Failure> {
        for (number, ((transform, binding), result)) in steps.iter().zip(&mut self.results).enumerate() {
            let input = self.commits.last().map_or(&self.start, Prepared::snapshot);
            let (runner, limits, published) = (self.runner, self.limits, self.published.as_slice());
            let started = Instant::now();
            result.started_at = runner.world.now();
            let done = Step { runner, limits, transform: *transform, binding, input, published }.run(result);
            result.duration = started.elapsed();
            let done = done.map_err(|error| (Some(number), error))?;
            result.status = RunStatus::Success;
            self.commits.extend(done.prepared);
            self.checkpoints.extend(done.checkpoint);
            self.branch = done.branch.or(self.branch.take());
        }
        Ok(())
    }

    /// Publishes commits, checkpoints and records, and deletes the run's branch, in one transaction.
    pub fn land(&self, on_conflict: OnConflict, amend: &dyn Fn(&mut Publication)) -> Result<Published, Failure> {
        let Runner { branch, options, .. } = self.runner;
        self.limits.monitor.check().map_err(|error| (None, error))?;
        let mut publication = Publication::new(branch, self.start.commit().id, Vec::new());
        publication.delete_branch = self.branch.as_ref().map(|branch| branch.name().to_owned());
        publication.checkpoints.clone_from(&self.checkpoints);
        publication.runs = self.results.iter().map(|result| result.record(branch)).collect();
        amend(&mut publication);
        let merge =
            MergeOptions { author: options.author.clone(), message: Some(self.message()), ..Default::default() };
        let landing = Landing { start: &self.start, commits: &self.commits, on_conflict, merge, publication };
        landing.land().map_err(|error| (None, error))
    }

    fn message(&self) -> String {
        let changed = self.results.iter().filter(|result| result.commit.is_some());
        let names = changed.map(|result| result.transform.as_str()).collect::<Vec<_>>().join(", ");
        match self.commits.first().map(Prepared::commit).filter(|first| first.run.is_none()) {
            Some(merge) if names.is_empty() => merge.message.clone(),
            Some(merge) => format!("{}, and run {names}", merge.message),
            None => format!("Run {names}"),
        }
    }

    /// Fails every step that had work, since none of it lands. Only a cancellation comes back as an error.
    pub fn abandon(mut self, (culprit, error): Failure) -> Result<Vec<TransformResult>> {
        let mut error = self.limits.monitor.check().err().unwrap_or(error);
        // Every result quotes it, and a server's client chooses both its length and their number.
        (error.message, error.hint) = (shortened(error.message), error.hint.map(shortened));
        let blamed = culprit.map(|culprit| shortened(self.results[culprit].transform.clone()));
        for (number, result) in self.results.iter_mut().enumerate() {
            let was_reached = culprit.is_none_or(|culprit| number <= culprit);
            match &blamed {
                _ if result.status == RunStatus::Success && result.mode == RunMode::UpToDate => {}
                Some(name) if culprit != Some(number) => {
                    let fate = if was_reached { "rolled back" } else { "not run" };
                    result.fail(Error::transform(format!("{fate}, because '{name}' failed: {error}")));
                }
                _ => result.fail(error.clone()),
            }
            if was_reached && !self.runner.options.dry_run {
                // The run's own error says more than one about recording it, which may well have the same cause.
                drop(self.runner.world.record_run(&result.record(&self.runner.branch)));
            }
        }
        let is_unreported = self.results.iter().all(|result| result.error.is_none());
        if error.kind == ErrorKind::Cancelled || is_unreported { Err(error) } else { Ok(self.results) }
    }
}
