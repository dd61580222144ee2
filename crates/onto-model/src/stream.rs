//! Rows on their way into a world.

use arrow::array::{RecordBatch, UInt64Array};
use serde::{Deserialize, Serialize};

use crate::Result;

/// Rows, and for error messages the line of the source that each came from. Without lines, rows count from 1.
#[derive(Debug, Clone)]
pub struct SourceBatch {
    /// Columns named for properties.
    pub batch: RecordBatch,
    /// One for each row.
    pub lines: Option<UInt64Array>,
}

impl From<RecordBatch> for SourceBatch {
    fn from(batch: RecordBatch) -> Self {
        Self { batch, lines: None }
    }
}

/// Batches that all have the same columns.
pub type BatchStream = Box<dyn Iterator<Item = Result<SourceBatch>> + Send>;

/// What a table of rows does to a type. Properties that it has no column for are left alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WriteMode {
    /// Add new keys and update the others.
    #[default]
    Upsert,
    /// Add; a key that exists is an error.
    Insert,
    /// Update; a key that does not exist is an error.
    Update,
    /// Delete the keys that exist.
    Delete,
    /// Upsert, and delete every key that is not in the table.
    Replace,
}

/// A batch in parts of `rows` rows, the last of them shorter. Nothing is copied.
pub fn slices(batch: RecordBatch, rows: usize) -> impl Iterator<Item = RecordBatch> {
    (0..batch.num_rows()).step_by(rows).map(move |start| batch.slice(start, rows.min(batch.num_rows() - start)))
}
