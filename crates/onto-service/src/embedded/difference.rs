//! A diff, as front ends see it.

use std::sync::Arc;

use onto_core::{Diff, Snapshot};
use onto_model::{Result, TypeChange};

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
