//! Running transforms, now or on a schedule.

use std::sync::Arc;

use onto_model::Result;
use onto_model::records::RunRecord;
use onto_transform::schedule::{Launcher, ScheduleEvent, ScheduleOptions};

use super::Difference;
use crate::{Graph, RunOptions, Status, Transform, TransformResult};

/// A world's transforms. Their code always runs in the caller's process or its workers.
///
/// A run that fails is a result with the status `Failed`, not an error. An empty `author` in [`RunOptions`] stands
/// for the connection's.
pub trait Transforms {
    /// Runs one transform.
    fn run(&self, branch: &str, transform: &dyn Transform, options: &RunOptions) -> Result<TransformResult>;

    /// Runs what is stale, in order, and lands it as one step. With `names`, only those of `transforms` run.
    fn run_all(
        &self,
        branch: &str,
        transforms: &[Arc<dyn Transform>],
        names: &[String],
        options: &RunOptions,
    ) -> Result<Vec<TransformResult>>;

    /// What a dry run would have changed; `None` for any other run.
    fn run_diff(&self, result: &TransformResult) -> Result<Option<Arc<dyn Difference>>>;

    /// Which transforms are stale at a ref, and why.
    fn status(&self, at: &str, transforms: &[Arc<dyn Transform>]) -> Result<Vec<Status>>;

    /// How transforms depend on each other, under the schema at a ref.
    fn graph(&self, at: &str, transforms: &[Arc<dyn Transform>]) -> Result<Graph>;

    /// Past runs, of one transform or of all, newest first.
    fn runs(&self, transform: Option<&str>, limit: usize) -> Result<Vec<RunRecord>>;

    /// One past run, by its id or a unique prefix of it.
    fn run_record(&self, id: &str) -> Result<RunRecord>;

    /// Launches transforms as they fall due, until the options' monitor cancels. With `once` it makes one pass,
    /// and fails if a run did.
    fn schedule(
        &self,
        branch: &str,
        transforms: &[Arc<dyn Transform>],
        options: ScheduleOptions,
        launcher: &dyn Launcher,
        report: &mut dyn FnMut(&ScheduleEvent),
    ) -> Result<()>;
}
