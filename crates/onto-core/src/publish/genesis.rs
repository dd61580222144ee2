//! A world's first commit.

use std::collections::BTreeMap;
use std::sync::Arc;

use onto_catalog::{Access, NewCommitRow, RefRow, RefType, WorldState};
use onto_model::records::{BranchKind, WorldInfo, WorldStatus};
use onto_model::{Commit, Error, Result, Schema};

use super::Staging;
use crate::world::Pinned;
use crate::{Lease, MAIN, NewRef, World};

impl World {
    /// Ends creation: publishes an empty commit and `main`, and makes the world active.
    pub(crate) fn activate(&self, info: &WorldInfo) -> Result<()> {
        let schema = Arc::new(Schema::default());
        let commit = Commit {
            author: info.creator.clone(),
            time: info.created_at,
            message: format!("Create world {}", info.name),
            schema_digest: schema.digest(),
            ..Commit::default()
        };
        let mut staging = Staging::new(self, None);
        let manifest = staging.add(&schema, &BTreeMap::new())?;
        let first = Pinned { commit: Arc::new(commit.sealed()), manifest, lease: Lease::default() };
        let new = NewRef { creator: info.creator.clone(), ..NewRef::new(MAIN, "") };
        let main = self.describe_ref(&new, RefType::Branch(BranchKind::Branch), &first);

        let tx = self.store().begin(Access::Write)?;
        let state = tx.world_state(self.number())?;
        if state.status != WorldStatus::Creating {
            return Err(Error::conflict(format!("world '{}' was deleted while it was being created", self.name())));
        }
        let storage_bytes = staging.insert(&tx, state.swept_before)?;
        let row = NewCommitRow { commit: &first.commit, manifest: first.manifest.id, branch: None, changed_keys: None };
        tx.insert_commit(self.number(), &row)?;
        self.insert_ref(&tx, &RefRow { source: None, created_at: info.created_at, ..main })?;
        tx.set_world_state(self.number(), &WorldState { storage_bytes, ..state })?;
        tx.set_world_status(self.number(), WorldStatus::Active, None)?;
        self.store().record_attempt(&tx, Some(first.commit.id))?;
        tx.commit()
    }
}
