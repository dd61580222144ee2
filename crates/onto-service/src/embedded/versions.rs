//! Branches, releases, history and merges.

use std::sync::Arc;

use onto_core::LogOptions;
use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::records::{BranchInfo, RefLogEntry, Release, Role};
use onto_model::{Commit, HistoryEntry, Result, Value};

use super::EmbeddedWorld;
use super::difference::EmbeddedDifference;
use crate::{CommitRequest, Difference, LogRequest, Versions};

impl Versions for EmbeddedWorld {
    fn resolve(&self, at: &str) -> Result<Arc<Commit>> {
        self.core.commit(self.core.resolve(at)?)
    }

    fn log(&self, at: &str, request: LogRequest) -> Result<Vec<Arc<Commit>>> {
        self.core.log(at, LogOptions { limit: request.limit, all_parents: request.all_parents })
    }

    fn ref_log(&self, branch: &str) -> Result<Vec<RefLogEntry>> {
        self.core.ref_log(branch)
    }

    fn history(&self, at: &str, type_name: &str, key: &[Value], limit: Option<usize>) -> Result<Vec<HistoryEntry>> {
        self.core.history(at, type_name, key, limit)
    }

    fn diff(&self, from: &str, to: &str) -> Result<Arc<dyn Difference>> {
        EmbeddedDifference::between(&self.core.snapshot(from)?, &self.core.snapshot(to)?)
    }

    fn branch(&self, name: &str) -> Result<BranchInfo> {
        self.core.branch(name)
    }

    fn branches(&self) -> Result<Vec<BranchInfo>> {
        self.core.branches()
    }

    fn create_branch(&self, name: &str, source: &str, description: &str) -> Result<BranchInfo> {
        self.core(Role::Writer)?.create_branch(self.author.new_ref(name, source, description))
    }

    fn delete_branch(&self, name: &str) -> Result<()> {
        self.core(Role::Writer)?.delete_branch(name)
    }

    fn releases(&self) -> Result<Vec<Release>> {
        self.core.releases()
    }

    fn create_release(&self, name: &str, source: &str, description: &str) -> Result<Release> {
        self.core(Role::Writer)?.create_release(self.author.new_ref(name, source, description))
    }

    fn delete_release(&self, name: &str) -> Result<()> {
        self.core(Role::Admin)?.delete_release(name)
    }

    fn merge(&self, source: &str, into: &str, options: &MergeOptions) -> Result<MergeOutcome> {
        self.core(Role::Writer)?.merge(source, into, &self.author.merge(options))
    }

    fn revert(&self, branch: &str, commit: &str, options: &MergeOptions) -> Result<MergeOutcome> {
        self.core(Role::Writer)?.revert(branch, commit, &self.author.merge(options))
    }

    fn cherry_pick(&self, branch: &str, commit: &str, options: &MergeOptions) -> Result<MergeOutcome> {
        self.core(Role::Writer)?.cherry_pick(branch, commit, &self.author.merge(options))
    }

    fn restore(&self, branch: &str, to: &str, commit: &CommitRequest) -> Result<Option<Arc<Commit>>> {
        self.core(Role::Writer)?.restore(branch, to, self.author.commit(commit, &format!("Restore {to}")))
    }
}
