//! A store: the catalog, the worlds' folders, and what a process keeps in memory about them.

mod backup;
mod clean_up;
mod lifecycle;
mod options;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, SubsecRound, Utc};
use onto_catalog::{Access, Catalog, SqliteCatalog, Tx};
use onto_model::{Error, Result};
use onto_storage::{Cache, FileStore, LocalFiles};
pub use options::{Clock, Hooks, StoreOptions};

use crate::lease::Leases;
use crate::world::Decoded;

const CATALOG_FILE: &str = "catalog.sqlite";
const WORLDS_FOLDER: &str = "worlds";
const LEASES_FOLDER: &str = "leases";

/// Where worlds live. Many threads and processes may use one at once.
#[derive(Clone)]
pub struct Store(Arc<Parts>);

struct Parts {
    path: PathBuf,
    options: StoreOptions,
    catalog: Arc<dyn Catalog>,
    leases: Leases,
    cache: Arc<Cache>,
    decoded: Decoded,
}

impl Store {
    /// Opens the store in a folder, and cleans up after processes that died.
    pub fn open(path: impl AsRef<Path>, options: StoreOptions) -> Result<Self> {
        let given = path.as_ref();
        let path = std::path::absolute(given).map_err(failed("open the store", given))?;
        if !path.join(CATALOG_FILE).exists() {
            if !options.create {
                return Err(Error::not_found(format!("there is no store at {}", given.display()))
                    .with_hint("create a world to make one, or name another folder"));
            }
            create_folder(&path)?;
        }
        let mut catalog: Arc<dyn Catalog> = Arc::new(SqliteCatalog::open(&path.join(CATALOG_FILE))?);
        if let Some(hooks) = &options.hooks {
            catalog = hooks.catalog(catalog);
        }
        let store = Self(Arc::new(Parts {
            leases: Leases::new(path.join(LEASES_FOLDER)),
            cache: Arc::new(Cache::new(options.tuning.cache_bytes())),
            decoded: Decoded::default(),
            path,
            options,
            catalog,
        }));
        store.try_to_clean_up();
        Ok(store)
    }

    /// The store's folder, as an absolute path.
    pub fn path(&self) -> &Path {
        &self.0.path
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

    pub(crate) fn catalog(&self) -> &Arc<dyn Catalog> {
        &self.0.catalog
    }

    pub(crate) fn begin(&self, access: Access) -> Result<Tx<'_>> {
        Tx::begin(self.catalog().as_ref(), access)
    }

    pub(crate) fn leases(&self) -> &Leases {
        &self.0.leases
    }

    pub(crate) fn decoded(&self) -> &Decoded {
        &self.0.decoded
    }

    pub(crate) fn files(&self, world_id: &str) -> Arc<dyn FileStore> {
        let files = Arc::new(LocalFiles::new(world_folder(self.path(), world_id)));
        match &self.options().hooks {
            Some(hooks) => hooks.files(files),
            None => files,
        }
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Store").field(&self.path()).finish()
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
