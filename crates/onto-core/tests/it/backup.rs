//! Backup and restore.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use onto_core::{LogOptions, NewRef};
use onto_model::ErrorKind::{AlreadyExists, Corrupt};
use onto_model::Monitor;
use onto_model::records::DEFAULT_TENANT;

use crate::support::*;

#[test]
fn a_backup_is_a_store_with_every_world_and_all_history() {
    let bank = Bank::new();
    let world = &bank.world;
    put(world, "main", 0..20, 1);
    world.create_release(NewRef::new("v1", "main")).unwrap();
    put(world, "main", 0..5, 2);
    put(&create_world(&bank.store, "other").unwrap(), "main", 0..30, 3);
    let run = world.create_run_branch("score", world.resolve("main").unwrap()).unwrap();
    let (log, head, quota) = (world.log("main", LogOptions::default()), rows(world, "main"), world.quota());

    let safe = tempfile::tempdir().unwrap();
    let copy = safe.path().join("nightly/1");
    bank.store.backup(&copy).unwrap();
    refused(bank.store.backup(&copy), AlreadyExists, "is not empty");
    drop((run, bank));

    let restored = open(&copy);
    restored.verify(&Monitor::default()).unwrap();
    assert_eq!((restored.log("main", LogOptions::default()), restored.quota()), (log, quota));
    assert_eq!((rows(&restored, "main"), rows(&restored, "v1")), (head, accounts(0..20, 1)));
    assert_eq!(branch_names(&restored), ["main"]);
    assert_eq!(rows(&restored.store().world(DEFAULT_TENANT, "other").unwrap(), "main"), accounts(0..30, 3));
    put(&restored, "main", 0..40, 4);
}

#[test]
fn a_backup_beside_a_writer_and_gc_holds_every_commit_acknowledged_before_it() {
    let bank = Bank::new();
    put(&bank.world, "main", 0..20, 0);
    let acknowledged = AtomicI64::new(0);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for round in 1..=10 * scale() as i64 {
                put(&bank.world, "main", 0..20, round);
                acknowledged.store(round, SeqCst);
                gc_everything(&bank.world);
            }
        });
        let store = bank.reopen().store().clone();
        loop {
            let (copy, before) = (tempfile::tempdir().unwrap(), acknowledged.load(SeqCst));
            store.backup(copy.path()).unwrap();
            let restored = open(copy.path());
            restored.verify(&Monitor::default()).unwrap();
            let seen = rows(&restored, "main");
            assert!(seen[&0] >= before && seen == accounts(0..20, seen[&0]));
            if writer.is_finished() {
                break;
            }
        }
    });
}

#[test]
fn a_backup_that_fails_leaves_nothing_that_looks_like_one() {
    let bank = Bank::new();
    put(&bank.world, "main", 0..20, 1);
    bank.world.gc(Default::default()).unwrap();
    std::fs::remove_file(bank.files().last().unwrap()).unwrap();
    let copy = tempfile::tempdir().unwrap();
    refused(bank.store.backup(copy.path()), Corrupt, "is missing");
    assert_eq!(std::fs::read_dir(copy.path()).unwrap().count(), 0);
}
