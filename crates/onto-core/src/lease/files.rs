//! Leases among the processes of one machine, which never touch the catalog.
//!
//! A process writes its claims into a file that it keeps locked. Nothing is synced, since a claim need not outlive its
//! process, and the system frees the lock however the process ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use onto_model::Result;
use parking_lot::Mutex;
use tempfile::TempDir;

use super::holder::HolderFile;
use super::{Claim, Guard, Holder, Lease, Leases};
use crate::store::{failed, unless_gone};

/// The leases of a store in a folder.
pub(crate) struct FileLeases {
    folder: PathBuf,
    upkeep_lock: PathBuf,
    /// Made on first use, so that opening a store writes nothing.
    own: Mutex<Option<Arc<HolderFile>>>,
}

impl Leases for FileLeases {
    fn claim(&self, claim: Claim) -> Result<Lease> {
        match self.own_holder().and_then(|holder| holder.claim(claim)) {
            Ok(slot) => Ok(Lease::keeping(slot)),
            // A full disk must not stop a reader. Objects never change, so at worst it finds one gone and fails.
            Err(cause) if matches!(claim, Claim::Reading { .. }) && is_unwritable(&cause) => Ok(Lease::default()),
            Err(cause) => Err(self.cannot_lease(cause)),
        }
    }

    fn process_holder(&self) -> Result<String> {
        self.own_holder().map(|file| file.name().into()).map_err(|cause| self.cannot_lease(cause))
    }

    fn new_holder(&self) -> Result<Holder> {
        let file = HolderFile::create(&self.folder).map_err(|cause| self.cannot_lease(cause))?;
        Ok(Holder::new(file.name().into(), file))
    }

    fn scratch_folder(&self) -> Result<TempDir> {
        let prefix = format!("{}.", self.process_holder()?);
        TempDir::with_prefix_in(prefix, &self.folder).map_err(failed("make a folder in", &self.folder))
    }

    fn replace_if_lost(&self) {
        self.own.lock().take_if(|holder| !holder.exists());
    }

    fn is_alive(&self, name: &str) -> Result<bool> {
        Ok(matches!(self.probe(name)?, Some((_, true))))
    }

    fn claims(&self) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for name in self.entries()?.iter().filter(|name| holder_of(name) == *name) {
            if let Some((mut file, true)) = self.probe(name)? {
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes).map_err(failed("read the leases in", &self.folder))?;
                claims.extend(bytes.as_chunks().0.iter().filter_map(Claim::decode));
            }
        }
        Ok(claims)
    }

    fn remove_dead(&self) -> Result<()> {
        for name in self.entries()? {
            // The probe's lock is held while the file goes, so a holder that is just starting sees that it went.
            let probe = self.probe(holder_of(&name))?;
            if !matches!(probe, Some((_, true))) {
                let path = self.folder.join(&name);
                let removed = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
                unless_gone(removed).map_err(failed("remove", &path))?;
            }
        }
        Ok(())
    }

    fn lock_upkeep(&self, exclusive: bool) -> Result<Guard> {
        let file = File::options().read(true).append(true).create(true).open(&self.upkeep_lock);
        let locked = file.and_then(|file| if exclusive { file.lock() } else { file.lock_shared() }.map(|()| file));
        Ok(Box::new(Locked(locked.map_err(failed("lock", &self.upkeep_lock))?)))
    }

    fn now(&self) -> Result<DateTime<Utc>> {
        Ok(Utc::now())
    }
}

impl FileLeases {
    pub fn new(store: &Path) -> Self {
        Self { folder: store.join("leases"), upkeep_lock: store.join("upkeep.lock"), own: Mutex::default() }
    }

    fn own_holder(&self) -> io::Result<Arc<HolderFile>> {
        let mut own = self.own.lock();
        match own.as_ref().filter(|holder| holder.is_of_this_process()) {
            Some(holder) => Ok(holder.clone()),
            None => Ok(own.insert(Arc::new(HolderFile::create(&self.folder)?)).clone()),
        }
    }

    /// A holder's file, and whether the holder has it locked.
    fn probe(&self, name: &str) -> Result<Option<(File, bool)>> {
        let path = self.folder.join(name);
        let Some(file) = unless_gone(File::open(&path)).map_err(failed("read", &path))? else { return Ok(None) };
        match file.try_lock_shared() {
            Ok(()) => Ok(Some((file, false))),
            Err(TryLockError::WouldBlock) => Ok(Some((file, true))),
            Err(TryLockError::Error(cause)) => Err(failed("lock", &path)(cause)),
        }
    }

    /// The names in the folder that a holder made. Anything else there is not the store's to remove.
    fn entries(&self) -> Result<Vec<String>> {
        let failed = failed("list", &self.folder);
        let entries = unless_gone(fs::read_dir(&self.folder)).map_err(&failed)?.into_iter().flatten();
        let names: Vec<_> = entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>().map_err(&failed)?;
        let names = names.into_iter().filter_map(|name| name.into_string().ok());
        Ok(names.filter(|name| HolderFile::is_name(holder_of(name))).collect())
    }

    fn cannot_lease(&self, cause: io::Error) -> onto_model::Error {
        failed("take a lease in", &self.folder)(cause)
    }
}

struct Locked(File);

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing would not free the lock while a child of `fork` shares the file.
        let _ = self.0.unlock();
    }
}

fn holder_of(entry: &str) -> &str {
    entry.split_once('.').map_or(entry, |(holder, _)| holder)
}

fn is_unwritable(cause: &io::Error) -> bool {
    use ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(cause.kind(), StorageFull | QuotaExceeded | ReadOnlyFilesystem | PermissionDenied)
}
