//! Leases: how a process tells `gc` what it is using, without touching the catalog.
//!
//! A process writes its claims into a file that it keeps locked. Nothing is synced, since a claim need not outlive its
//! process, and the system frees the lock however the process ends.

mod claim;
mod holder;

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use claim::Claim;
pub(crate) use holder::Holder;
use holder::Slot;
use onto_model::Result;
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::store::{failed, unless_gone};

/// Keeps data from `gc` until its last clone is dropped. The default keeps nothing.
#[derive(Clone, Default)]
pub struct Lease {
    _slot: Option<Arc<Slot>>,
}

/// The leases of every process that uses one store.
pub(crate) struct Leases {
    folder: PathBuf,
    /// Made on first use, so that opening a store writes nothing.
    own: Mutex<Option<Arc<Holder>>>,
}

impl Leases {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, own: Mutex::default() }
    }

    /// Announces a claim. Every `gc` that reads the claims from now on sees it.
    pub fn claim(&self, claim: Claim) -> Result<Lease> {
        match self.own_holder().and_then(|holder| holder.claim(claim)) {
            Ok(slot) => Ok(Lease { _slot: Some(Arc::new(slot)) }),
            // A full disk must not stop a reader. Objects never change, so at worst it finds one gone and fails.
            Err(cause) if matches!(claim, Claim::Reading { .. }) && is_unwritable(&cause) => Ok(Lease::default()),
            Err(cause) => Err(self.cannot_lease(cause)),
        }
    }

    /// The holder that lives as long as this process has the store open.
    pub fn process_holder(&self) -> Result<Arc<Holder>> {
        self.own_holder().map_err(|cause| self.cannot_lease(cause))
    }

    /// A holder for one piece of work, which counts as dead once dropped.
    pub fn new_holder(&self) -> Result<Holder> {
        Holder::create(&self.folder).map_err(|cause| self.cannot_lease(cause))
    }

    /// A folder that goes when it is dropped, or after this process has died.
    pub fn scratch_folder(&self) -> Result<TempDir> {
        let prefix = format!("{}.", self.process_holder()?.name());
        TempDir::with_prefix_in(prefix, &self.folder).map_err(failed("make a folder in", &self.folder))
    }

    fn own_holder(&self) -> io::Result<Arc<Holder>> {
        let mut own = self.own.lock();
        match own.as_ref().filter(|holder| holder.is_of_this_process()) {
            Some(holder) => Ok(holder.clone()),
            None => Ok(own.insert(Arc::new(Holder::create(&self.folder)?)).clone()),
        }
    }

    /// Starts a new file if someone removed this process's, which made its claims invisible.
    pub fn replace_if_lost(&self) {
        self.own.lock().take_if(|holder| !holder.exists());
    }

    /// Whether the holder of this name is still at work.
    pub fn is_alive(&self, name: &str) -> Result<bool> {
        Ok(matches!(self.probe(name)?, Some((_, true))))
    }

    /// The claims of every live holder.
    pub fn claims(&self) -> Result<Vec<Claim>> {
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

    /// Removes the files and scratch folders of dead holders.
    pub fn remove_dead(&self) -> Result<()> {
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
        Ok(names.filter(|name| Holder::is_name(holder_of(name))).collect())
    }

    fn cannot_lease(&self, cause: io::Error) -> onto_model::Error {
        failed("take a lease in", &self.folder)(cause)
    }
}

fn holder_of(entry: &str) -> &str {
    entry.split_once('.').map_or(entry, |(holder, _)| holder)
}

fn is_unwritable(cause: &io::Error) -> bool {
    use ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(cause.kind(), StorageFull | QuotaExceeded | ReadOnlyFilesystem | PermissionDenied)
}
