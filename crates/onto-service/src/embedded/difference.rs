//! A diff, as front ends see it.

use std::sync::Arc;

use arrow::array::RecordBatch;
use onto_core::{Diff, Snapshot};
use onto_model::{Error, Result, TypeChange};
use onto_transform::Preview;

use crate::{Batches, DiffSummary, Difference};

pub(super) struct EmbeddedDifference {
    diff: Diff,
    summary: DiffSummary,
}

impl EmbeddedDifference {
    pub fn between(old: &Snapshot, new: &Snapshot) -> Result<Arc<dyn Difference>> {
        Self::of(Diff::between(old, new)?)
    }

    pub fn of(diff: Diff) -> Result<Arc<dyn Difference>> {
        // People compare by name: two branches that applied the same schema do not differ by that.
        let diff = Diff::between(diff.old(), &diff.new().united_with(diff.old()))?;
        let changes = diff.summary()?;
        let total = |count: fn(&TypeChange) -> u64| changes.iter().map(count).sum();
        let summary = DiffSummary {
            from: diff.old().commit().id,
            to: diff.new().commit().id,
            added: total(|change| change.added),
            modified: total(|change| change.modified),
            deleted: total(|change| change.deleted),
            schema_changes: diff.schema_changes(),
            changes,
        };
        Ok(Arc::new(Self { diff, summary }))
    }
}

impl Difference for EmbeddedDifference {
    fn summary(&self) -> &DiffSummary {
        &self.summary
    }

    fn cells(&self) -> Result<Batches> {
        Ok(Batches::new(Diff::cell_schema(), self.diff.cells()))
    }
}

/// The difference that a dry run would make, wherever it ran.
pub fn of_preview(preview: &Preview) -> Result<Arc<dyn Difference>> {
    match preview.clone() {
        Preview::States(diff) => EmbeddedDifference::of(diff),
        Preview::Received { summary, cells } => {
            let summary = serde_json::from_value(summary).map_err(|cause| Error::internal(cause.to_string()))?;
            Ok(Arc::new(Received { summary, cells }))
        }
    }
}

struct Received {
    summary: DiffSummary,
    cells: Vec<RecordBatch>,
}

impl Difference for Received {
    fn summary(&self) -> &DiffSummary {
        &self.summary
    }

    fn cells(&self) -> Result<Batches> {
        Ok(Batches::new(Diff::cell_schema(), self.cells.clone().into_iter().map(Ok)))
    }
}
