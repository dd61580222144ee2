//! Branches, releases, history and merges.

use std::sync::Arc;

use onto_model::merge::{MergeOptions, MergeOutcome};
use onto_model::records::{BranchInfo, RefLogEntry, Release};
use onto_model::{Commit, CommitId, HistoryEntry, Result, TypeChange, Value};
use serde::{Deserialize, Serialize};

use super::{Batches, CommitRequest};

/// Which commits to list.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogRequest {
    /// At most this many.
    pub limit: Option<usize>,
    /// Every ancestor, not only the states that the branch itself had.
    pub all_parents: bool,
}

/// How much two states differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DiffSummary {
    /// The older side.
    pub from: CommitId,
    /// The newer side. In a preview, a commit that never lands.
    pub to: CommitId,
    /// Entities added, over all types.
    pub added: u64,
    /// Entities modified, over all types.
    pub modified: u64,
    /// Entities deleted, over all types.
    pub deleted: u64,
    /// The counts of each type that differs.
    pub changes: Vec<TypeChange>,
    /// A line for each difference between the schemas.
    pub schema_changes: Vec<String>,
}

/// The difference between two states, both pinned until it is dropped.
pub trait Difference: Send + Sync {
    /// The counts.
    fn summary(&self) -> &DiffSummary;

    /// A row for each cell that differs: `type`, `key`, `change`, `property`, `old`, `new`, as text or null.
    fn cells(&self) -> Result<Batches>;
}

/// A world's history. An empty `author` in [`MergeOptions`] stands for the connection's.
pub trait Versions {
    /// The commit that a ref names.
    fn resolve(&self, at: &str) -> Result<Arc<Commit>>;

    /// The commits that lead to a ref, newest first.
    fn log(&self, at: &str, request: LogRequest) -> Result<Vec<Arc<Commit>>>;

    /// Where a branch has pointed, and since when.
    fn ref_log(&self, branch: &str) -> Result<Vec<RefLogEntry>>;

    /// The changes to one entity up to a ref, newest first.
    fn history(&self, at: &str, type_name: &str, key: &[Value], limit: Option<usize>) -> Result<Vec<HistoryEntry>>;

    /// What differs between two refs.
    fn diff(&self, from: &str, to: &str) -> Result<Arc<dyn Difference>>;

    /// One branch.
    fn branch(&self, name: &str) -> Result<BranchInfo>;

    /// The branches and scenarios, by name.
    fn branches(&self) -> Result<Vec<BranchInfo>>;

    /// Makes a branch at any ref.
    fn create_branch(&self, name: &str, source: &str, description: &str) -> Result<BranchInfo>;

    /// Deletes a branch other than `main`.
    fn delete_branch(&self, name: &str) -> Result<()>;

    /// The releases.
    fn releases(&self) -> Result<Vec<Release>>;

    /// Names the commit at a ref for good.
    fn create_release(&self, name: &str, source: &str, description: &str) -> Result<Release>;

    /// Deletes a release. Its name is never used again.
    fn delete_release(&self, name: &str) -> Result<()>;

    /// Merges any ref into a branch. Conflicts are returned, not raised.
    fn merge(&self, source: &str, into: &str, options: &MergeOptions) -> Result<MergeOutcome>;

    /// Undoes one commit's changes, as a new commit.
    fn revert(&self, branch: &str, commit: &str, options: &MergeOptions) -> Result<MergeOutcome>;

    /// Repeats one commit's changes, as a new commit.
    fn cherry_pick(&self, branch: &str, commit: &str, options: &MergeOptions) -> Result<MergeOutcome>;

    /// Makes a branch equal to a ref, as a new commit; `None` if it already is.
    fn restore(&self, branch: &str, to: &str, commit: &CommitRequest) -> Result<Option<Arc<Commit>>>;
}
