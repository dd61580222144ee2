//! How a run ended.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use chrono::{DateTime, Utc};
use onto_core::Diff;
use onto_model::records::{RunMode, RunRecord, RunStatus};
use onto_model::{Commit, Error, Result, TypeChange};
use serde::{Deserialize, Serialize};

use crate::TransformSpec;
use crate::job::shortened;

/// One transform's part in a run.
#[derive(Clone, Serialize, Deserialize)]
pub struct TransformResult {
    /// The transform's name.
    pub transform: String,
    /// Its declared version.
    pub version: String,
    /// Its id in the history of runs.
    pub run_id: String,
    /// Whether it succeeded.
    pub status: RunStatus,
    /// The temporary branch, gone by now. Empty if nothing was computed.
    pub branch: String,
    /// The transform's own commit, if it changed anything and landed.
    pub commit: Option<Arc<Commit>>,
    /// What it changed or, in a dry run, would change.
    pub changes: Vec<TypeChange>,
    /// Why it failed, if it did.
    pub error: Option<Error>,
    /// How much it had to compute.
    pub mode: RunMode,
    /// Why it ran in that mode.
    pub reason: String,
    /// The `per` entities computed; without `per`, the distinct entities written to, changed or not.
    pub processed_count: u64,
    /// When its turn came.
    pub started_at: DateTime<Utc>,
    /// How long it took to plan, compute and validate.
    pub duration: Duration,
    /// What its code logged.
    pub output: String,
    /// In a dry run, the changes by cell.
    #[serde(skip)]
    pub diff: Option<Preview>,
}

/// What a dry run would have changed.
#[derive(Clone)]
pub enum Preview {
    /// The two states, compared when asked.
    States(Diff),
    /// What a server made of them.
    Received {
        /// The counts, as the service gives them.
        summary: serde_json::Value,
        /// A row for each cell.
        cells: Vec<RecordBatch>,
    },
}

impl TransformResult {
    pub(super) fn begin(spec: &TransformSpec, started_at: DateTime<Utc>) -> Self {
        Self {
            transform: spec.name.clone(),
            version: spec.version.clone(),
            run_id: uuid::Uuid::new_v4().to_string(),
            status: RunStatus::Running,
            branch: String::new(),
            commit: None,
            changes: Vec::new(),
            error: None,
            mode: RunMode::Full,
            reason: String::new(),
            processed_count: 0,
            started_at,
            duration: Duration::ZERO,
            output: String::new(),
            diff: None,
        }
    }

    pub(super) fn fail(&mut self, error: Error) {
        (self.status, self.error, self.commit, self.diff) = (RunStatus::Failed, Some(error), None, None);
        self.changes.clear();
    }

    /// Turns a failed run into its error.
    pub fn into_result(mut self) -> Result<Self> {
        self.error.take().map_or(Ok(self), Err)
    }

    /// Its entry in the history of runs on `target`.
    pub fn record(&self, target: &str) -> RunRecord {
        let total = |count: fn(&TypeChange) -> u64| self.changes.iter().map(count).sum();
        RunRecord {
            id: self.run_id.clone(),
            transform: self.transform.clone(),
            version: self.version.clone(),
            branch: target.to_owned(),
            status: self.status,
            mode: self.mode,
            reason: self.reason.clone(),
            processed_count: self.processed_count,
            added: total(|change| change.added),
            modified: total(|change| change.modified),
            deleted: total(|change| change.deleted),
            started_at: self.started_at,
            duration_seconds: self.duration.as_secs_f64(),
            error: self.error.as_ref().map(|error| shortened(error.message.clone())),
            output: self.output.clone(),
            commit: self.commit.as_ref().map(|commit| commit.id),
        }
    }
}

impl fmt::Debug for TransformResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TransformResult")
            .field("transform", &self.transform)
            .field("status", &self.status)
            .field("mode", &self.mode)
            .field("reason", &self.reason)
            .field("processed_count", &self.processed_count)
            .field("error", &self.error)
            .finish_non_exhaustive()
    }
}
