//! Upkeep: `gc`, `verify` and compaction.

mod compact;
mod gc;
mod reach;
mod retention;
mod verify;

use std::fs::File;
use std::io;

pub use gc::GcOptions;
use onto_model::Result;

use crate::Store;
use crate::store::failed;

/// Keeps `gc` apart from another `gc`, and from work that reads all of history. Readers and writers never take it.
pub(crate) struct UpkeepLock(File);

impl UpkeepLock {
    /// For work that removes nothing.
    pub fn shared(store: &Store) -> Result<Self> {
        Self::take(store, File::lock_shared)
    }

    fn exclusive(store: &Store) -> Result<Self> {
        Self::take(store, File::lock)
    }

    fn take(store: &Store, lock: impl FnOnce(&File) -> io::Result<()>) -> Result<Self> {
        let path = store.path().join("upkeep.lock");
        let file = File::options().read(true).append(true).create(true).open(&path);
        file.and_then(|file| lock(&file).map(|()| Self(file))).map_err(failed("lock", &path))
    }
}

impl Drop for UpkeepLock {
    fn drop(&mut self) {
        // Closing would not free the lock while a child of `fork` shares the file.
        let _ = self.0.unlock();
    }
}
