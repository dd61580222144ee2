//! A small world of accounts, and plain ways to write and read it.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use chrono::{DateTime, Utc};
use onto_core::{GcOptions, NewRef, Snapshot, Store, StoreOptions, Transaction, World};
use onto_model::merge::MergeOptions;
use onto_model::records::{DEFAULT_TENANT, GcReport, NewWorld};
use onto_model::schema::SchemaDefinition;
use onto_model::{Commit, CommitInfo, Error, ErrorKind, Result};
use onto_storage::Tuning;
use tempfile::TempDir;

/// Each account's balance, by id.
pub type Accounts = BTreeMap<i64, i64>;

pub const SCHEMA: &str = "[entity.Account.properties]\nid = 'int'\nbalance = 'int'";
pub const WORLD: &str = "bank";

pub fn scale() -> u64 {
    std::env::var("ONTO_TEST_SCALE").map_or(1, |text| text.parse().expect("ONTO_TEST_SCALE is a whole number"))
}

pub fn tiny() -> StoreOptions {
    StoreOptions { tuning: Tuning::tiny(), ..StoreOptions::default() }
}

/// A store in a folder of its own, with one world that has the type `Account`.
pub struct Bank {
    pub world: World,
    pub store: Store,
    pub folder: TempDir,
}

impl Bank {
    pub fn new() -> Self {
        Self::with(tiny())
    }

    pub fn with(options: StoreOptions) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(folder.path(), options).unwrap();
        Self { world: create_world(&store, WORLD).unwrap(), store, folder }
    }

    /// A bank whose clock stands at `start` until it is set.
    pub fn at(start: &str) -> (Self, TestClock) {
        let clock = TestClock::default();
        clock.set(start);
        let micros = clock.0.clone();
        let now = move || DateTime::from_timestamp_micros(micros.load(SeqCst)).unwrap();
        (Self::with(StoreOptions { clock: Some(Arc::new(now)), ..tiny() }), clock)
    }

    /// The world as another process sees it: with no cache, connection or lease in common.
    pub fn reopen(&self) -> World {
        open(self.folder.path())
    }

    pub fn files(&self) -> Vec<PathBuf> {
        files_under(&self.folder.path().join("worlds"))
    }
}

#[derive(Default)]
pub struct TestClock(Arc<AtomicI64>);

impl TestClock {
    pub fn set(&self, text: &str) {
        self.0.store(time(text).timestamp_micros(), SeqCst);
    }
}

pub fn time(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

pub fn open(folder: &Path) -> World {
    Store::open(folder, tiny()).unwrap().world(DEFAULT_TENANT, WORLD).unwrap()
}

pub fn create_world(store: &Store, name: &str) -> Result<World> {
    let world = store.create_world(NewWorld::named(name))?;
    let mut transaction = Transaction::begin(&world, "main")?;
    transaction.apply_schema(&SchemaDefinition::from_toml(SCHEMA)?, false)?;
    commit(transaction).map(|_| world)
}

pub fn accounts(ids: Range<i64>, balance: i64) -> Accounts {
    ids.map(|id| (id, balance)).collect()
}

/// A transaction that has written these accounts.
pub fn stage(world: &World, branch: &str, accounts: &Accounts) -> Result<Transaction> {
    let mut transaction = Transaction::begin(world, branch)?;
    for (id, balance) in accounts {
        transaction.upsert("Account", vec![("id".into(), (*id).into()), ("balance".into(), (*balance).into())])?;
    }
    Ok(transaction)
}

pub fn commit(transaction: Transaction) -> Result<Arc<Commit>> {
    Ok(transaction.commit(CommitInfo::new("test", "Edit accounts"))?.expect("the write changes something"))
}

pub fn try_put(world: &World, branch: &str, accounts: &Accounts) -> Result<Arc<Commit>> {
    commit(stage(world, branch, accounts)?)
}

pub fn put(world: &World, branch: &str, ids: Range<i64>, balance: i64) -> Arc<Commit> {
    try_put(world, branch, &accounts(ids, balance)).unwrap()
}

pub fn delete(world: &World, branch: &str, ids: Range<i64>) -> Arc<Commit> {
    let mut transaction = Transaction::begin(world, branch).unwrap();
    for id in ids {
        transaction.delete("Account", &[id.into()]).unwrap();
    }
    commit(transaction).unwrap()
}

pub fn branch(world: &World, name: &str, source: &str) {
    world.create_branch(NewRef::new(name, source)).unwrap();
}

pub fn try_merge(world: &World, source: &str, target: &str) -> Result<Option<Arc<Commit>>> {
    let outcome = world.merge(source, target, &MergeOptions::default())?;
    assert_eq!(outcome.conflicts, []);
    Ok(outcome.commit)
}

pub fn merge(world: &World, source: &str, target: &str) -> Arc<Commit> {
    try_merge(world, source, target).unwrap().expect("there is something to merge")
}

pub fn try_rows(snapshot: &Snapshot) -> Result<Accounts> {
    let table = snapshot.table("Account")?;
    let mut accounts = Accounts::new();
    for chunk in table.scan()? {
        let batch = chunk.batch(&table.entity().property_ids())?;
        let [ids, balances] = [0, 1].map(|column| batch.column(column).as_primitive::<Int64Type>());
        for (id, balance) in ids.iter().zip(balances) {
            assert_eq!(accounts.insert(id.unwrap(), balance.unwrap()), None);
        }
    }
    Ok(accounts)
}

pub fn rows(world: &World, reference: &str) -> Accounts {
    try_rows(&world.snapshot(reference).unwrap()).unwrap()
}

pub fn branch_names(world: &World) -> Vec<String> {
    world.branches().unwrap().into_iter().map(|branch| branch.name).collect()
}

pub const KEEP_NO_HISTORY: GcOptions = GcOptions { keep: Some(Duration::ZERO), dry_run: false };

pub fn gc_everything(world: &World) -> GcReport {
    world.gc(KEEP_NO_HISTORY).unwrap()
}

/// The error of a call that must fail with this kind and say this.
#[track_caller]
pub fn refused<T>(result: Result<T>, kind: ErrorKind, says: &str) -> Error {
    let Err(error) = result else { panic!("expected an error that says {says:?}") };
    assert!(error.kind == kind && error.message.contains(says), "expected {kind:?} saying {says:?}, got {error:?}");
    error
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// Copies a store that is at rest. No lock comes along, so the copy is what a kill would have left.
pub fn copy_store(from: &Path) -> TempDir {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            if from.is_dir() {
                copy(&from, &to);
            } else {
                fs::copy(from, to).unwrap();
            }
        }
    }
    let folder = TempDir::new().unwrap();
    copy(from, folder.path());
    folder
}
