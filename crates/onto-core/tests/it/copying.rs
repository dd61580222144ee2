//! A copy of a world, with something else happening at each of its steps.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use onto_core::{Store, World};
use onto_model::{ErrorKind, Monitor, Observer, Result};
use tempfile::TempDir;

use crate::support::*;

/// Acts at one of the moments at which a copy looks whether it is cancelled.
struct Interruption<F> {
    step: usize,
    steps: AtomicUsize,
    act: F,
}

impl<F: Fn() + Send + Sync> Observer for Interruption<F> {
    fn check(&self) -> Result<()> {
        if self.steps.fetch_add(1, SeqCst) == self.step {
            (self.act)();
        }
        Ok(())
    }
}

/// `None` if the copy has fewer steps.
fn copy_with(from: &World, to: &Store, step: usize, act: impl Fn() + Send + Sync + 'static) -> Option<Result<World>> {
    let interruption = Arc::new(Interruption { step, steps: AtomicUsize::new(0), act });
    let copied = from.copy_to(to, None, &Monitor::new(interruption.clone()));
    (interruption.steps.load(SeqCst) > step).then_some(copied)
}

/// A bank with files, layers and a second branch.
fn source() -> Bank {
    let bank = Bank::new();
    branch(&bank.world, "dev", "main");
    put(&bank.world, "dev", 0..2, 2);
    put(&bank.world, "main", 0..10, 1);
    put(&bank.world, "main", 0..1, 3);
    bank
}

#[test]
fn a_copy_that_loses_its_lock_to_gc_is_whole_or_absent() {
    let drop_a_branch: fn(&World) = |world| world.delete_branch("dev").unwrap();
    let replace_a_manifest: fn(&World) = |world| assert!(world.compact("main").unwrap());
    let original = source();
    let expected = ["main", "dev"].map(|name| rows(&original.world, name));
    for make_garbage in [drop_a_branch, replace_a_manifest] {
        let mut refusals = 0;
        for step in 0..10 {
            let (from, to) = (copy_store(original.folder.path()), TempDir::new().unwrap());
            let (path, store) = (from.path().to_owned(), Store::open(to.path(), tiny()).unwrap());
            let collect = move || {
                std::fs::remove_file(path.join("upkeep.lock")).unwrap();
                let world = open(&path);
                make_garbage(&world);
                world.gc(Default::default()).unwrap();
            };
            match copy_with(&open(from.path()), &store, step, collect).unwrap() {
                Ok(_) => {
                    let copy = open(to.path());
                    copy.verify(&Monitor::default()).unwrap();
                    assert_eq!(["main", "dev"].map(|name| rows(&copy, name)), expected);
                }
                Err(error) => {
                    assert_eq!(error.kind, ErrorKind::Conflict, "{error:?}");
                    assert!(
                        store.worlds(None).unwrap().is_empty() && files_under(&to.path().join("worlds")).is_empty()
                    );
                    refusals += 1;
                }
            }
        }
        assert!(refusals > 0);
    }
}

#[test]
fn a_backup_leaves_out_a_copy_that_is_still_arriving() {
    let original = source();
    for step in 0..10 {
        let (to, backup) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let store = Store::open(to.path(), tiny()).unwrap();
        let (path, saved) = (backup.path().to_owned(), store.clone());
        copy_with(&original.world, &store, step, move || saved.backup(&path).unwrap()).unwrap().unwrap();
        assert!(Store::open(backup.path(), tiny()).unwrap().worlds(None).unwrap().is_empty());
    }
}
