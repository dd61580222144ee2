//! What one catalog transaction makes visible.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use onto_model::records::{Checkpoint, RunRecord};
use onto_model::{Commit, CommitId, Schema, TypeId};
use onto_storage::TableState;

use crate::Lease;

/// A commit whose files are written, and that is not yet visible.
#[derive(Clone)]
pub struct NewCommit {
    /// The commit.
    pub commit: Arc<Commit>,
    /// Its schema.
    pub schema: Arc<Schema>,
    /// Its tables, with the bytes of their unpublished inline objects.
    pub tables: BTreeMap<TypeId, TableState>,
    /// What [`World::changed_keys`](crate::World::changed_keys) gives for it.
    pub changed_keys: Option<Bytes>,
}

/// Everything that lands together, or not at all.
#[derive(Clone)]
pub struct Publication {
    /// The branch to move.
    pub branch: String,
    /// The head that the branch must still have. It is not checked if there are no commits.
    pub expected: CommitId,
    /// Parents first. The last is the new head, and its first parents lead to `expected`.
    pub commits: Vec<NewCommit>,
    /// A branch to delete, if it exists.
    pub delete_branch: Option<String>,
    /// Checkpoints to record.
    pub checkpoints: Vec<Checkpoint>,
    /// Runs to record.
    pub runs: Vec<RunRecord>,
    /// A scenario to mark as applied, with the head that its branch must still have. The branch is deleted.
    pub applied_scenario: Option<(String, CommitId)>,
    /// Held until the transaction ends.
    pub leases: Vec<Lease>,
}

impl Publication {
    /// Moves a branch from `expected` to the last of `commits`, and does nothing else.
    pub fn new(branch: impl Into<String>, expected: CommitId, commits: Vec<NewCommit>) -> Self {
        Self {
            branch: branch.into(),
            expected,
            commits,
            delete_branch: None,
            checkpoints: Vec::new(),
            runs: Vec::new(),
            applied_scenario: None,
            leases: Vec::new(),
        }
    }
}

/// How a publication ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Published {
    /// All of it is visible and durable.
    Landed,
    /// The branch no longer has the expected head, and nothing was written.
    Moved,
}
