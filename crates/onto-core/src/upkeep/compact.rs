//! Compaction of a branch's head.

use onto_catalog::Access;
use onto_model::Result;
use onto_storage::{Table, TableState};

use crate::World;
use crate::publish::Staging;

/// Fewer layer entries than this cost a reader next to nothing.
const FEW_ROWS: u64 = 1024;
/// History keeps the old segments, so a fold is worth its copy only for about this share of a table's rows.
const WORTHWHILE_SHARE: u64 = 32;

impl World {
    /// Folds the layers at a branch's head into its segments. No commit is made, and no id changes.
    ///
    /// Returns false if there was nothing to do, or another process did it first. `gc` frees the old files.
    pub fn compact(&self, branch: &str) -> Result<bool> {
        self.compact_where(branch, |_| true)
    }

    /// Like [`Self::compact`], for only those types whose layers are large enough to repay the work.
    pub fn compact_if_worthwhile(&self, branch: &str) -> Result<bool> {
        self.compact_where(branch, |state| state.layer_rows() >= FEW_ROWS.max(state.rows / WORTHWHILE_SHARE))
    }

    fn compact_where(&self, branch: &str, wanted: impl Fn(&TableState) -> bool) -> Result<bool> {
        let (_files_stay, head) = (self.write_lease()?, self.pin_head(branch)?);
        let mut tables = head.manifest.tables.clone();
        for entity in &head.manifest.schema.types {
            if let Some(state) = tables.get_mut(&entity.id).filter(|state| wanted(state)) {
                *state = Table::open(self.objects().clone(), entity.clone(), state.clone()).compact()?.state().clone();
            }
        }
        if tables == head.manifest.tables {
            return Ok(false);
        }
        let mut staging = Staging::new(self, Some(head.manifest.clone()));
        let manifest = staging.add(&head.manifest.schema, &tables)?;

        // A suspended world may compact: it is how the space of deleted rows comes to be freed.
        let (tx, mut state) = self.write(Access::Write)?;
        if !tx.swap_manifest(self.number(), head.version(), manifest.id)? {
            return Ok(false);
        }
        state.storage_bytes += staging.insert(&tx, state.swept_before)?;
        self.settle(&tx, state)?;
        self.commit_manifest(tx, manifest.id).map(|()| true)
    }
}
