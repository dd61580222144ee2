//! The history of transform runs, and their checkpoints.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::CommitId;

spelled_enum! {
    /// How a run ended.
    RunStatus, "run status" {
        /// It has not ended.
        Running = "RUNNING",
        /// It landed, or had nothing to do.
        Success = "SUCCESS",
        /// It landed nothing.
        Failed = "FAILED",
    }
}

spelled_enum! {
    /// How much a run computed.
    RunMode, "run mode" {
        /// Everything.
        Full = "full",
        /// What changed since its checkpoint.
        Incremental = "incremental",
        /// Nothing, since nothing that it reads or writes changed.
        UpToDate = "up_to_date",
    }
}

/// One run of one transform.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    /// Unique in the world. Recording a run with the same id again replaces its record.
    pub id: String,
    /// The transform's name.
    pub transform: String,
    /// The transform's declared version.
    pub version: String,
    /// The branch that it lands on.
    pub branch: String,
    /// How it ended.
    pub status: RunStatus,
    /// How much it computed.
    pub mode: RunMode,
    /// Why it ran in that mode.
    pub reason: String,
    /// The entities that it computed.
    pub processed_count: u64,
    /// The entities that it added.
    pub added: u64,
    /// The entities that it modified.
    pub modified: u64,
    /// The entities that it deleted.
    pub deleted: u64,
    /// When it began.
    pub started_at: DateTime<Utc>,
    /// How long it took.
    pub duration_seconds: f64,
    /// Why it failed.
    pub error: Option<String>,
    /// What its code printed.
    pub output: String,
    /// The commit that it made, if it changed anything.
    pub commit: Option<CommitId>,
}

/// A commit at which a transform's outputs matched its inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The transform's name.
    pub transform: String,
    /// Identifies the code and schema that it ran with. Opaque to the catalog.
    pub fingerprint: String,
    /// What the transform declared that it reads and writes. Opaque to the catalog.
    pub declaration: String,
    /// The run's own commit, or its input commit if it changed nothing.
    pub commit: CommitId,
    /// The run that recorded it.
    pub run_id: String,
    /// When it was recorded.
    pub created_at: DateTime<Utc>,
}
