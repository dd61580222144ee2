//! The two kinds of store, and all that differs between them: the catalog, the leases and the place of the files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use onto_catalog::{Catalog, PostgresAddress, PostgresCatalog, SqliteCatalog, StoreIdentity};
use onto_model::{Error, Result};
use onto_storage::{Bucket, BucketAddress, Cache, FileStore, LocalFiles};

use super::{CATALOG_FILE, StoreLocation, WORLDS_FOLDER, create_folder, failed, unless_gone, world_folder};
use crate::lease::{FileLeases, Leases};

/// Written when a store is made. Finding it shows that the keys work, and that this is the right bucket.
const MARKER: &str = "store";

pub(super) struct Backend {
    /// With an absolute path, or the bucket filled in.
    pub location: StoreLocation,
    pub catalog: Arc<dyn Catalog>,
    pub leases: Arc<dyn Leases>,
    pub home: Home,
}

/// Where the worlds' files are.
pub(super) enum Home {
    Folder(PathBuf),
    Bucket(Bucket),
}

impl Backend {
    pub fn open(location: &StoreLocation, create: bool, cache: &Cache) -> Result<Self> {
        match location {
            StoreLocation::Folder(path) => Self::in_folder(path, create),
            StoreLocation::Shared { catalog, files } => Self::shared(catalog, files.as_ref(), create, cache),
        }
    }

    fn in_folder(given: &Path, create: bool) -> Result<Self> {
        let path = std::path::absolute(given).map_err(failed("open the store", given))?;
        if !path.join(CATALOG_FILE).exists() {
            if !create {
                return Err(Error::not_found(format!("there is no store at {}", given.display()))
                    .with_hint("create a world to make one, or name another folder"));
            }
            create_folder(&path)?;
        }
        Ok(Self {
            location: StoreLocation::Folder(path.clone()),
            catalog: Arc::new(SqliteCatalog::open(&path.join(CATALOG_FILE))?),
            leases: Arc::new(FileLeases::new(&path)),
            home: Home::Folder(path),
        })
    }

    fn shared(address: &PostgresAddress, given: Option<&BucketAddress>, create: bool, cache: &Cache) -> Result<Self> {
        let catalog = Arc::new(PostgresCatalog::new(address)?);
        let identity = match (catalog.open()?, given.filter(|_| create)) {
            (Some(identity), _) => identity,
            (None, Some(files)) => create_shared(&catalog, &Bucket::new(files.clone(), cache))?,
            (None, None) => {
                return Err(Error::not_found(format!("there is no store at {address}")).with_hint(
                    "to make one, create a world and say where its files go, with files=\"s3://BUCKET/PREFIX\" or --files",
                ));
            }
        };
        let recorded = BucketAddress::parse(&identity.files)?;
        let files = given.map_or(recorded.clone(), |given| given.clone().or_settings_of(recorded.clone()));
        if files.place() != recorded.place() {
            let (recorded, given) = (recorded.place(), files.place());
            return Err(Error::invalid(format!("the store {address} keeps its files in {recorded}, not in {given}"))
                .with_hint("leave out the files, or move its worlds to a new store with `onto world copy`"));
        }
        let bucket = Bucket::new(files.clone(), cache).within(&identity.id);
        if bucket.get(MARKER, None)?.is_none() {
            return Err(Error::not_found(format!("the files of the store {address} are not at {}", bucket.url("")))
                .with_hint("check the endpoint, in AWS_ENDPOINT_URL or the URL of the files"));
        }
        let location = StoreLocation::Shared { catalog: address.clone(), files: Some(files) };
        Ok(Self { location, catalog: catalog.clone(), leases: catalog, home: Home::Bucket(bucket) })
    }
}

/// The bucket is tried first, so that a store is never made with one that does not work.
fn create_shared(catalog: &PostgresCatalog, files: &Bucket) -> Result<StoreIdentity> {
    let new = StoreIdentity { id: uuid::Uuid::new_v4().simple().to_string(), files: files.address().to_string() };
    let own = files.within(&new.id);
    // Some servers make a bucket on the first write, which would turn a slip of the keyboard into a store.
    own.get(MARKER, None)?;
    own.put(MARKER, Bytes::from_static(b"The files of one OntoWorld store. Its catalog is in PostgreSQL.\n"))?;
    let made = catalog.create(&new)?;
    if made != new {
        own.clear()?;
    }
    Ok(made)
}

impl Home {
    pub fn files(&self, world_id: &str) -> Arc<dyn FileStore> {
        match self {
            Self::Folder(path) => Arc::new(LocalFiles::new(world_folder(path, world_id))),
            Self::Bucket(bucket) => Arc::new(bucket.within(WORLDS_FOLDER).within(world_id)),
        }
    }

    /// Readies the place of a new world's files.
    pub fn make_room(&self, world_id: &str) -> Result<()> {
        match self {
            Self::Folder(path) => create_folder(&world_folder(path, world_id)),
            Self::Bucket(_) => Ok(()),
        }
    }

    /// Removes, for good, the place of a world's files with whatever is left in it.
    pub fn remove(&self, world_id: &str) -> Result<()> {
        match self {
            Self::Folder(path) => {
                let (folder, worlds) = (world_folder(path, world_id), path.join(WORLDS_FOLDER));
                unless_gone(fs::remove_dir_all(&folder)).map_err(failed("remove", &folder))?;
                unless_gone(LocalFiles::sync_folder(&worlds)).map(drop).map_err(failed("sync", &worlds))
            }
            Self::Bucket(bucket) => bucket.within(WORLDS_FOLDER).within(world_id).clear(),
        }
    }
}
