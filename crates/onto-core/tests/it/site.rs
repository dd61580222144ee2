//! Where a test's store is: in a folder, or in real PostgreSQL and S3.
//!
//! `tests/with_servers.py` starts those two, and names them in `ONTO_TEST_POSTGRES` and `ONTO_TEST_FILES`.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use onto_catalog::{Access, Catalog, Cell, PostgresCatalog, SqliteCatalog};
use onto_core::{Store, StoreLocation, StoreOptions};
use onto_storage::Bucket;
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::support::{copy_store, files_under};

const TABLES: [&str; 7] = ["worlds", "refs", "commits", "objects", "scenarios", "runs", "checkpoints"];

#[derive(Clone)]
pub enum Site {
    Folder(Arc<TempDir>),
    Shared(Arc<Shared>),
}

pub struct Shared {
    location: StoreLocation,
    catalog: Arc<PostgresCatalog>,
    worlds: Bucket,
    first_files: Mutex<Option<BTreeMap<String, Bytes>>>,
}

impl Site {
    pub fn folder() -> Self {
        Self::Folder(Arc::new(TempDir::new().unwrap()))
    }

    /// Whether the servers are there. If not, it says so past the capture of the test's output.
    pub fn can_share() -> bool {
        let can = std::env::var_os("ONTO_TEST_POSTGRES").is_some();
        if !can {
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            let notice = format!("SKIPPED {test}: it needs PostgreSQL and S3, from tests/with_servers.py\n");
            std::io::stderr().write_all(notice.as_bytes()).unwrap();
        }
        can
    }

    pub fn shared() -> Self {
        let variable = |name| std::env::var(name).expect(name);
        let url = format!("{}?schema=core_{:x}", variable("ONTO_TEST_POSTGRES"), fastrand::u64(..));
        let location = StoreLocation::parse(&url, Some(&variable("ONTO_TEST_FILES"))).unwrap();
        let worlds = Store::open_at(&location, StoreOptions::default()).unwrap().bucket().unwrap().within("worlds");
        let StoreLocation::Shared { catalog, .. } = &location else { panic!("{location} is not shared") };
        let catalog = Arc::new(PostgresCatalog::new(catalog).unwrap());
        Self::Shared(Arc::new(Shared { location, catalog, worlds, first_files: Mutex::default() }))
    }

    /// The store as a new process sees it.
    pub fn open(&self, options: StoreOptions) -> onto_model::Result<Store> {
        match self {
            Self::Folder(folder) => Store::open(folder.path(), options),
            Self::Shared(shared) => Store::open_at(&shared.location, options),
        }
    }

    pub fn catalog(&self) -> Arc<dyn Catalog> {
        match self {
            Self::Folder(folder) => Arc::new(SqliteCatalog::open(&folder.path().join("catalog.sqlite")).unwrap()),
            Self::Shared(shared) => shared.catalog.clone(),
        }
    }

    /// How many files the worlds have, published or not.
    pub fn file_count(&self) -> usize {
        match self {
            Self::Folder(folder) => files_under(&folder.path().join("worlds")).len(),
            Self::Shared(shared) => shared.worlds.list().unwrap().len(),
        }
    }

    /// The closed store as it was at the first call. A folder is copied; a shared store is put back in place.
    pub fn fresh(&self) -> Self {
        match self {
            Self::Folder(folder) => Self::Folder(Arc::new(copy_store(folder.path()))),
            Self::Shared(shared) => {
                shared.go_back();
                self.clone()
            }
        }
    }
}

impl Shared {
    fn go_back(&self) {
        let present: Vec<String> = self.worlds.list().unwrap().into_iter().map(|entry| entry.key).collect();
        let mut first_files = self.first_files.lock();
        let Some(files) = &*first_files else {
            let read = |key: String| (key.clone(), self.worlds.get(&key, None).unwrap().unwrap());
            *first_files = Some(present.into_iter().map(read).collect());
            return self.save_rows("first");
        };
        self.restore_rows("first");
        for (key, bytes) in files.iter().filter(|(key, _)| !present.contains(key)) {
            self.worlds.put(key, bytes.clone()).unwrap();
        }
        self.worlds.delete(&present.into_iter().filter(|key| !files.contains_key(key)).collect::<Vec<_>>()).unwrap();
    }

    /// Keeps the catalog's rows under a name.
    pub fn save_rows(&self, name: &str) {
        let session = self.catalog.begin(Access::Write).unwrap();
        session.execute("CREATE TABLE IF NOT EXISTS saved (label TEXT, home TEXT, fields JSONB)", &[]).unwrap();
        session.execute("DELETE FROM saved WHERE label = ?1", &[Cell::Text(name)]).unwrap();
        for table in TABLES {
            let sql = format!("INSERT INTO saved SELECT ?1, '{table}', to_jsonb(t) FROM {table} t");
            session.execute(&sql, &[Cell::Text(name)]).unwrap();
        }
        session.commit().unwrap();
    }

    pub fn restore_rows(&self, name: &str) {
        let session = self.catalog.begin(Access::Write).unwrap();
        for table in TABLES {
            session.execute(&format!("DELETE FROM {table}"), &[]).unwrap();
            let sql = format!(
                "INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT t.*
                FROM saved, jsonb_populate_record(NULL::{table}, fields) t WHERE label = ?1 AND home = '{table}'"
            );
            session.execute(&sql, &[Cell::Text(name)]).unwrap();
        }
        session.commit().unwrap();
    }
}
