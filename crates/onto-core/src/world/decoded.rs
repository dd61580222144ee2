//! What a process remembers of the catalog. All of it is immutable, or only a guess, so nothing is ever invalidated.

use std::sync::Arc;

use onto_catalog::{Version, WorldNumber};
use onto_model::{Commit, CommitId, ObjectId, Schema};
use onto_storage::TableState;
use quick_cache::sync::Cache;

use crate::manifest::Manifest;

pub(crate) struct Decoded {
    pub commits: Cache<(WorldNumber, CommitId), Arc<Commit>>,
    pub manifests: Cache<ObjectId, Arc<Manifest>>,
    pub schemas: Cache<ObjectId, Arc<Schema>>,
    pub states: Cache<ObjectId, TableState>,
    /// What a name or a commit id last stood for, by a hash of the world and the name.
    pub guesses: Cache<u64, Version>,
}

impl Default for Decoded {
    fn default() -> Self {
        Self {
            commits: Cache::new(16_384),
            manifests: Cache::new(256),
            schemas: Cache::new(64),
            states: Cache::new(2048),
            guesses: Cache::new(1024),
        }
    }
}

impl Decoded {
    pub fn remember(&self, manifest: &Arc<Manifest>) {
        self.schemas.insert(manifest.listing.schema, manifest.schema.clone());
        self.manifests.insert(manifest.id, manifest.clone());
    }
}
