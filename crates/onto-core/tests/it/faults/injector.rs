//! A catalog and files that count their steps, and fail at a chosen one.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use onto_catalog::{Access, Catalog, Cell, Row, Session, WorldNumber};
use onto_core::Hooks;
use onto_model::{Error, ObjectId, Result};
use onto_storage::{FileKind, FileStore, StoredFile};
use parking_lot::Mutex;

use crate::site::Site;

/// The name of the copy of the catalog as a power cut would leave it.
const SYNCED: &str = "synced";

/// One call on the catalog or the files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Query,
    Begin,
    Execute,
    SyncedCommit,
    UnsyncedCommit,
    ReadFile,
    PutFile,
    DeleteFile,
}

impl Step {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Query | Self::ReadFile)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The step fails, and does nothing.
    IoError,
    /// The step is done, and reports a failure.
    LostReply,
    /// From this step on, nothing can be written. Files can still be read and deleted.
    FullDisk,
    /// From this step on everything fails, and all that was written stays.
    Kill,
    /// As `Kill`, and the catalog goes back to its last synced transaction.
    PowerCut,
}

/// Where a fault strikes. Steps that write are counted apart, since the number of reads varies with the cache.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub fault: Fault,
    pub among_writes: bool,
    pub number: usize,
}

#[derive(Default)]
struct State {
    running: bool,
    steps: Vec<Step>,
    plan: Option<Plan>,
    struck: Option<Step>,
    deleted: Vec<(PathBuf, Vec<u8>)>,
}

#[derive(Clone, Default)]
pub struct Injector {
    state: Arc<Mutex<State>>,
    /// The store that will have a power cut.
    doomed: Option<Site>,
}

impl Injector {
    pub fn counting() -> Self {
        Self::default()
    }

    /// For a store that is closed, so that its catalog is one file.
    pub fn for_power_cut(site: &Site) -> Self {
        match site {
            Site::Folder(folder) => {
                fs::copy(folder.path().join("catalog.sqlite"), folder.path().join(SYNCED)).unwrap();
            }
            Site::Shared(shared) => shared.save_rows(SYNCED),
        }
        Self { doomed: Some(site.clone()), ..Self::default() }
    }

    fn keep_synced(&self, catalog: &dyn Catalog) -> Result<()> {
        match &self.doomed {
            Some(Site::Folder(folder)) => {
                fs::remove_file(folder.path().join(SYNCED))?;
                catalog.copy_to(&folder.path().join(SYNCED))?;
            }
            Some(Site::Shared(shared)) => shared.save_rows(SYNCED),
            None => {}
        }
        Ok(())
    }

    pub fn hooks(&self) -> Arc<dyn Hooks> {
        Arc::new(self.clone())
    }

    /// Counts steps from now on, and injects the planned fault.
    pub fn start(&self, plan: Option<Plan>) {
        *self.state.lock() = State { running: true, plan, ..State::default() };
    }

    pub fn stop(&self) -> Vec<Step> {
        let mut state = self.state.lock();
        state.running = false;
        state.steps.clone()
    }

    /// The step at which the fault began.
    pub fn struck(&self) -> Option<Step> {
        self.state.lock().struck
    }

    /// Undoes what was not synced in a store that is now closed: catalog transactions, and some deletions of files.
    pub fn lose_unsynced_writes(&self, random: &mut fastrand::Rng) {
        let store = match self.doomed.as_ref().unwrap() {
            Site::Folder(folder) => folder.path(),
            // S3 acknowledges a deletion only once it is durable.
            Site::Shared(shared) => return shared.restore_rows(SYNCED),
        };
        assert!(!store.join("catalog.sqlite-wal").exists(), "the store is still open");
        fs::rename(store.join(SYNCED), store.join("catalog.sqlite")).unwrap();
        for (path, bytes) in &self.state.lock().deleted {
            // A folder that is gone was removed with a sync.
            if random.bool() && path.parent().unwrap().exists() {
                fs::write(path, bytes).unwrap();
            }
        }
    }

    fn next(&self, step: Step) -> Option<Fault> {
        let mut state = self.state.lock();
        if !state.running {
            return None;
        }
        let earlier = state.steps.iter().filter(|earlier| earlier.writes() == step.writes()).count();
        state.steps.push(step);
        let Plan { fault, among_writes, number } = state.plan?;
        let begins = (step.writes(), earlier) == (among_writes, number);
        if begins {
            state.struck = Some(step);
        }
        let strikes = match fault {
            Fault::IoError | Fault::LostReply => begins,
            Fault::FullDisk => {
                state.struck.is_some() && step.writes() && !matches!(step, Step::Begin | Step::DeleteFile)
            }
            Fault::Kill | Fault::PowerCut => state.struck.is_some(),
        };
        strikes.then_some(fault)
    }

    fn run<T>(&self, step: Step, work: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.next(step) {
            None => work(),
            Some(Fault::LostReply) => work().and(Err(injected(Fault::LostReply))),
            Some(fault) => Err(injected(fault)),
        }
    }
}

fn injected(fault: Fault) -> Error {
    Error::io(format!("injected {fault:?}"))
}

impl Hooks for Injector {
    fn catalog(&self, real: Arc<dyn Catalog>) -> Arc<dyn Catalog> {
        Arc::new(Faulty { real, injector: self.clone() })
    }

    fn files(&self, real: Arc<dyn FileStore>) -> Arc<dyn FileStore> {
        Arc::new(Faulty { real, injector: self.clone() })
    }
}

struct Faulty<T: ?Sized> {
    real: Arc<T>,
    injector: Injector,
}

impl FileStore for Faulty<dyn FileStore> {
    fn put(&self, id: ObjectId, kind: FileKind, bytes: &[u8]) -> Result<()> {
        let Some(fault) = self.injector.next(Step::PutFile) else { return self.real.put(id, kind, bytes) };
        let left = if fault == Fault::LostReply { bytes } else { &bytes[..bytes.len() / 2] };
        self.real.put(id, kind, left).and(Err(injected(fault)))
    }

    fn read(&self, id: ObjectId, kind: FileKind, range: Range<u64>) -> Result<Bytes> {
        self.injector.run(Step::ReadFile, || self.real.read(id, kind, range))
    }

    fn block_bytes(&self) -> Option<u64> {
        self.real.block_bytes()
    }

    fn list(&self) -> Result<Vec<StoredFile>> {
        self.injector.run(Step::ReadFile, || self.real.list())
    }

    fn delete(&self, id: ObjectId, kind: FileKind) -> Result<()> {
        self.injector.run(Step::DeleteFile, || {
            let path = PathBuf::from(self.locate(id, kind));
            self.injector.state.lock().deleted.extend(fs::read(&path).map(|bytes| (path, bytes)));
            self.real.delete(id, kind)
        })
    }

    fn locate(&self, id: ObjectId, kind: FileKind) -> String {
        self.real.locate(id, kind)
    }
}

impl Faulty<dyn Catalog> {
    fn session<'a>(
        &'a self,
        access: Access,
        begin: impl FnOnce() -> Result<Box<dyn Session + 'a>>,
    ) -> Result<Box<dyn Session + 'a>> {
        let real = if access == Access::Read { begin() } else { self.injector.run(Step::Begin, begin) };
        Ok(Box::new(FaultySession { real: real?, access, catalog: self }))
    }
}

impl Catalog for Faulty<dyn Catalog> {
    fn begin(&self, access: Access) -> Result<Box<dyn Session + '_>> {
        self.session(access, || self.real.begin(access))
    }

    fn begin_in(&self, world: WorldNumber, access: Access) -> Result<Box<dyn Session + '_>> {
        self.session(access, || self.real.begin_in(world, access))
    }

    fn copy_to(&self, path: &Path) -> Result<()> {
        self.injector.run(Step::Execute, || self.real.copy_to(path))
    }

    fn reclaim_space(&self) -> Result<()> {
        self.injector.run(Step::Execute, || self.real.reclaim_space())
    }
}

struct FaultySession<'a> {
    real: Box<dyn Session + 'a>,
    access: Access,
    catalog: &'a Faulty<dyn Catalog>,
}

impl Session for FaultySession<'_> {
    fn execute(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<u64> {
        self.catalog.injector.run(Step::Execute, || self.real.execute(sql, parameters))
    }

    fn query(&self, sql: &str, parameters: &[Cell<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        let step = if sql.starts_with("SELECT") { Step::Query } else { Step::Execute };
        self.catalog.injector.run(step, || self.real.query(sql, parameters, each))
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let Self { real, access, catalog } = *self;
        if access == Access::WriteUnsynced {
            return catalog.injector.run(Step::UnsyncedCommit, || real.commit());
        }
        catalog.injector.run(Step::SyncedCommit, || {
            real.commit()?;
            catalog.injector.keep_synced(catalog.real.as_ref())
        })
    }
}
