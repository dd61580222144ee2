//! Branches, releases, scenarios and the ref log.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::CommitId;

spelled_enum! {
    /// What a branch is for.
    BranchKind, "kind of branch" {
        /// An ordinary branch.
        Branch = "branch",
        /// The `whatif-NAME` branch of a scenario.
        Scenario = "scenario",
        /// The `wt-NAME-8HEX` branch of a run in progress.
        Run = "run",
    }
}

/// A branch as listed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchInfo {
    /// Its name.
    pub name: String,
    /// What it is for.
    pub kind: BranchKind,
    /// The commit that it points to.
    pub head: CommitId,
    /// The ref that it was made from, as given; `None` for `main`.
    pub source: Option<String>,
    /// Free text.
    pub description: String,
    /// Who made it.
    pub creator: String,
    /// Entities and links at its head.
    pub entities: u64,
    /// When it was made.
    pub created_at: DateTime<Utc>,
    /// When it last moved.
    pub updated_at: DateTime<Utc>,
}

/// A name for a commit that never moves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    /// A UUID.
    pub id: String,
    /// Its name, which is never used again.
    pub name: String,
    /// The ref that it was made from, as given.
    pub source: String,
    /// The commit that it names.
    pub commit: CommitId,
    /// Free text.
    pub description: String,
    /// Who made it.
    pub creator: String,
    /// When it was made.
    pub created_at: DateTime<Utc>,
}

spelled_enum! {
    /// Where a scenario is in its life.
    ScenarioStatus, "scenario status" {
        /// Its branch exists.
        Active = "ACTIVE",
        /// It was merged into its source.
        Applied = "APPLIED",
        /// It was thrown away.
        Discarded = "DISCARDED",
    }
}

/// A what-if branch that remembers where it began.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scenario {
    /// Its name, without `whatif-`.
    pub name: String,
    /// Its branch, `whatif-NAME`.
    pub branch: String,
    /// The branch that it began from, and is applied to.
    pub source: String,
    /// The head of the source when it began.
    pub source_commit: CommitId,
    /// Free text.
    pub description: String,
    /// Who made it.
    pub creator: String,
    /// Where it is in its life.
    pub status: ScenarioStatus,
    /// When it was made.
    pub created_at: DateTime<Utc>,
}

/// One move of a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefLogEntry {
    /// From when the branch pointed to the commit.
    pub time: DateTime<Utc>,
    /// The commit.
    pub commit: CommitId,
}
