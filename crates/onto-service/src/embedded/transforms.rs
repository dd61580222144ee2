//! Running transforms, now or on a schedule.

use std::sync::Arc;

use onto_model::records::{Role, RunRecord};
use onto_model::{Error, Result};
use onto_transform::Runner;
use onto_transform::schedule::{Launcher, ScheduleEvent, ScheduleOptions, Scheduler};

use super::EmbeddedWorld;
use crate::{Difference, Graph, RunOptions, Status, Transform, TransformResult, Transforms};

impl EmbeddedWorld {
    pub(super) fn runner(&self, branch: &str, options: &RunOptions) -> Result<Runner> {
        Ok(Runner::new(self.core(Role::Writer)?, branch, self.author.run(options)))
    }
}

impl Transforms for EmbeddedWorld {
    fn run(&self, branch: &str, transform: &dyn Transform, options: &RunOptions) -> Result<TransformResult> {
        self.runner(branch, options)?.run(transform)
    }

    fn run_all(
        &self,
        branch: &str,
        transforms: &[Arc<dyn Transform>],
        names: &[String],
        options: &RunOptions,
    ) -> Result<Vec<TransformResult>> {
        let runner = self.runner(branch, options)?;
        if names.is_empty() { runner.run_all(transforms) } else { runner.run_named(transforms, names) }
    }

    fn run_diff(&self, result: &TransformResult) -> Result<Option<Arc<dyn Difference>>> {
        result.diff.as_ref().map(super::difference::of_preview).transpose()
    }

    fn status(&self, at: &str, transforms: &[Arc<dyn Transform>]) -> Result<Vec<Status>> {
        onto_transform::status(&self.core.snapshot(at)?, transforms)
    }

    fn graph(&self, at: &str, transforms: &[Arc<dyn Transform>]) -> Result<Graph> {
        let specs: Vec<_> = transforms.iter().map(|transform| transform.spec()).collect();
        Graph::new(self.core.snapshot(at)?.schema(), &specs)
    }

    fn runs(&self, transform: Option<&str>, limit: usize) -> Result<Vec<RunRecord>> {
        self.core.runs(transform, limit)
    }

    fn run_record(&self, id: &str) -> Result<RunRecord> {
        self.core.run(id)?.ok_or_else(|| {
            Error::not_found(format!("'{id}' does not name one run"))
                .with_hint("`onto runs` lists the runs with their ids")
        })
    }

    fn schedule(
        &self,
        branch: &str,
        transforms: &[Arc<dyn Transform>],
        options: ScheduleOptions,
        launcher: &dyn Launcher,
        report: &mut dyn FnMut(&ScheduleEvent),
    ) -> Result<()> {
        Scheduler::new(self.core(Role::Writer)?, branch, transforms, launcher, options)?.run(report)
    }
}
