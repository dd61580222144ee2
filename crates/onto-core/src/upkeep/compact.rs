//! Compaction of a branch's head.

use onto_catalog::Access;
use onto_model::Result;
use onto_storage::Table;

use crate::World;
use crate::publish::Staging;

impl World {
    /// Folds the layers at a branch's head into its segments. No commit is made, and no id changes.
    ///
    /// Returns false if there was nothing to do, or another process did it first. `gc` frees the old files.
    pub fn compact(&self, branch: &str) -> Result<bool> {
        let (_files_stay, head) = (self.write_lease()?, self.pin_head(branch)?);
        let mut tables = head.manifest.tables.clone();
        for entity in &head.manifest.schema.types {
            if let Some(state) = tables.get_mut(&entity.id) {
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
