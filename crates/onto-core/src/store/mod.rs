//! A store: the catalog, the worlds' folders, and what a process keeps in memory about them.

mod backend;
mod backup;
mod clean_up;
mod copy;
mod copy_files;
mod lifecycle;
mod location;
mod options;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use backend::{Backend, Home};
use chrono::{DateTime, SubsecRound, Utc};
pub use location::StoreLocation;
use onto_catalog::{Access, Attempt, Catalog, Tx};
use onto_model::{Error, Result};
use onto_storage::{Bucket, Cache, FileStore, LocalFiles};
pub use options::{Clock, Hooks, StoreOptions};

use crate::lease::Leases;
use crate::publish::Lanes;
use crate::world::Decoded;

const CATALOG_FILE: &str = "catalog.sqlite";
const WORLDS_FOLDER: &str = "worlds";

/// Where worlds live. Many threads and processes may use one at once.
#[derive(Clone)]
pub struct Store(Arc<Parts>, Option<Arc<Attempt>>);

struct Parts {
    location: StoreLocation,
    home: Home,
    work_folder: PathBuf,
    options: StoreOptions,
    catalog: Arc<dyn Catalog>,
    leases: Arc<dyn Leases>,
    cache: Arc<Cache>,
    decoded: Decoded,
    lanes: Lanes,
}

impl Store {
    /// Opens the store in a folder, and cleans up after processes that died.
    pub fn open(path: impl AsRef<Path>, options: StoreOptions) -> Result<Self> {
        Self::open_at(&StoreLocation::Folder(path.as_ref().into()), options)
    }

    /// As [`Self::open`], for a store of either kind.
    pub fn open_at(location: &StoreLocation, options: StoreOptions) -> Result<Self> {
        let cache = Arc::new(Cache::new(options.tuning.cache_bytes()));
        let Backend { location, mut catalog, leases, home } = Backend::open(location, options.create, &cache)?;
        if let Some(hooks) = &options.hooks {
            catalog = hooks.catalog(catalog);
        }
        let work_folder = match &home {
            Home::Folder(path) => path.clone(),
            Home::Bucket(_) => std::env::temp_dir(),
        };
        let (decoded, lanes) = Default::default();
        let parts = Parts { location, home, work_folder, options, catalog, leases, cache, decoded, lanes };
        let store = Self(Arc::new(parts), None);
        store.try_to_clean_up();
        Ok(store)
    }

    /// Where it is, in a form that does not depend on the working directory.
    pub fn location(&self) -> &StoreLocation {
        &self.0.location
    }

    /// Where to spill to disk: the store's folder, or for a shared store the system's temporary one.
    pub fn work_folder(&self) -> &Path {
        &self.0.work_folder
    }

    /// The bucket that holds its files, if it is a shared store.
    pub fn bucket(&self) -> Option<&Bucket> {
        match &self.0.home {
            Home::Folder(_) => None,
            Home::Bucket(bucket) => Some(bucket),
        }
    }

    /// The options that it was opened with.
    pub fn options(&self) -> &StoreOptions {
        &self.0.options
    }

    /// The cache that all its worlds share.
    pub fn cache(&self) -> &Arc<Cache> {
        &self.0.cache
    }

    /// The time by the store's clock, in whole microseconds.
    pub fn now(&self) -> DateTime<Utc> {
        self.options().clock.as_ref().map_or_else(Utc::now, |clock| clock()).trunc_subsecs(6)
    }

    /// The try at a write that this handle was made for; see [`Self::once`].
    pub(crate) fn attempt(&self) -> Option<&Arc<Attempt>> {
        self.1.as_ref()
    }

    pub(crate) fn with_attempt(&self, attempt: Option<Arc<Attempt>>) -> Self {
        Self(self.0.clone(), attempt)
    }

    pub(crate) fn catalog(&self) -> &Arc<dyn Catalog> {
        &self.0.catalog
    }

    pub(crate) fn begin(&self, access: Access) -> Result<Tx<'_>> {
        Tx::begin(self.catalog().as_ref(), access)
    }

    pub(crate) fn leases(&self) -> &dyn Leases {
        self.0.leases.as_ref()
    }

    pub(crate) fn decoded(&self) -> &Decoded {
        &self.0.decoded
    }

    pub(crate) fn lanes(&self) -> &Lanes {
        &self.0.lanes
    }

    pub(crate) fn files(&self, world_id: &str) -> Arc<dyn FileStore> {
        let files = self.0.home.files(world_id);
        match &self.options().hooks {
            Some(hooks) => hooks.files(files),
            None => files,
        }
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Store").field(self.location()).finish()
    }
}

fn world_folder(store: &Path, world_id: &str) -> PathBuf {
    store.join(WORLDS_FOLDER).join(world_id)
}

/// Makes a folder and those above it, so that they survive a power cut.
fn create_folder(folder: &Path) -> Result<()> {
    let missing = folder.ancestors().take_while(|above| !above.exists()).count();
    fs::create_dir_all(folder).map_err(failed("create the folder", folder))?;
    // Even a folder that was there may be another process's, made a moment ago and not yet synced.
    let mut parents = folder.ancestors().skip(1).take(missing.max(1));
    parents.try_for_each(|parent| LocalFiles::sync_folder(parent).map_err(failed("sync", parent)))
}

/// Names the action and the path in an I/O error.
pub(crate) fn failed<'a>(action: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Error + 'a {
    move |cause| Error::from(cause).at(format!("cannot {action} {}", path.display()))
}

/// Takes a missing file or folder as an answer, not a failure.
pub(crate) fn unless_gone<T>(result: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
