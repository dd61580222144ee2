//! A branch that never rests still lets a slow reader in, and a slow writer land.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use onto_catalog::{Access, Catalog, Session};
use onto_core::{Hooks, Store, StoreOptions, World};
use onto_model::Result;
use onto_model::records::DEFAULT_TENANT;
use onto_storage::FileStore;

use crate::support::*;

/// A rival gives up after this many commits, so that starvation fails a test and does not hang it.
const PATIENCE: i64 = 20;

/// Lands a commit on `main` before each of a store's visits to its catalog.
#[derive(Clone)]
struct Rival {
    world: World,
    commits: Arc<AtomicI64>,
}

struct Overtaken(Arc<dyn Catalog>, Rival);

impl Hooks for Rival {
    fn catalog(&self, real: Arc<dyn Catalog>) -> Arc<dyn Catalog> {
        Arc::new(Overtaken(real, self.clone()))
    }

    fn files(&self, real: Arc<dyn FileStore>) -> Arc<dyn FileStore> {
        real
    }
}

impl Catalog for Overtaken {
    fn begin(&self, access: Access) -> Result<Box<dyn Session + '_>> {
        let number = self.1.commits.fetch_add(1, SeqCst) + 1;
        if number <= PATIENCE {
            put(&self.1.world, "main", 0..1, number);
        }
        self.0.begin(access)
    }

    fn copy_to(&self, path: &Path) -> Result<()> {
        self.0.copy_to(path)
    }

    fn reclaim_space(&self) -> Result<()> {
        self.0.reclaim_space()
    }
}

#[test]
fn a_reader_opens_a_branch_that_moves_between_any_two_of_its_steps() {
    let bank = Bank::new();
    let rival = Rival { world: bank.world.clone(), commits: Arc::default() };
    let store = Store::open(bank.folder.path(), StoreOptions { hooks: Some(Arc::new(rival.clone())), ..tiny() });
    let world = store.unwrap().world(DEFAULT_TENANT, WORLD).unwrap();
    let before = rival.commits.load(SeqCst);
    let snapshot = world.snapshot("main").unwrap();
    assert!(rival.commits.swap(PATIENCE, SeqCst) < PATIENCE, "the reader waited for the branch to rest");
    gc_everything(&bank.world);
    assert_eq!(try_rows(&snapshot).unwrap(), accounts(0..1, before + 1));
}

/// Makes a merge so slow that `overtake`, on another thread, lands during each of its tries unless it waits its turn.
fn tries_of_a_slow_merge(overtake: fn(&World, i64)) -> i64 {
    let (slow, tries) = (std::thread::current().id(), Arc::new(AtomicI64::new(0)));
    let (merging, (go, told)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let (counted, is_merging) = (tries.clone(), merging.clone());
    // A try reads the clock once, after it has read the head.
    let clock = move || {
        if is_merging.load(SeqCst) && std::thread::current().id() == slow {
            let (number, (done, landed)) = (counted.fetch_add(1, SeqCst), mpsc::channel::<()>());
            if number < PATIENCE {
                go.send((number, done)).unwrap();
                let _ = landed.recv_timeout(Duration::from_secs(if number == 0 { 60 } else { 1 }));
            }
        }
        chrono::Utc::now()
    };
    let bank = Bank::with(StoreOptions { clock: Some(Arc::new(clock)), ..tiny() });
    branch(&bank.world, "dev", "main");
    put(&bank.world, "dev", 100..101, 1);
    let world = bank.world.clone();
    let rival = std::thread::spawn(move || {
        while let Ok((number @ 0..PATIENCE, _done)) = told.recv_timeout(Duration::from_secs(60)) {
            overtake(&world, number);
            if rows(&world, "main").contains_key(&100) {
                break;
            }
        }
    });
    merging.store(true, SeqCst);
    merge(&bank.world, "dev", "main");
    assert!(tries.load(SeqCst) < PATIENCE, "the merge waited for the branch to rest");
    rival.join().unwrap();
    assert_eq!(rows(&bank.world, "main").len(), 3);
    tries.load(SeqCst)
}

#[test]
fn commits_that_land_alone_overtake_a_merge_only_once() {
    let tries = tries_of_a_slow_merge(|world, id| {
        let mut transaction = stage(world, "main", &accounts(id..id + 1, 1)).unwrap();
        // Reading its own writes keeps it out of any group.
        transaction.snapshot().unwrap();
        commit(transaction).unwrap();
    });
    assert_eq!(tries, 2);
}

#[test]
fn other_merges_overtake_a_merge_only_once() {
    let tries = tries_of_a_slow_merge(|world, id| {
        let name = format!("rival-{id}");
        branch(world, &name, "main");
        put(world, &name, id..id + 1, 1);
        merge(world, &name, "main");
    });
    assert_eq!(tries, 2);
}
