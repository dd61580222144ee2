//! Garbage collection and compaction, alone and beside readers and writers.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use onto_core::{GcOptions, LogOptions, NewRef, Published, StoreOptions, World};
use onto_model::ErrorKind::{Conflict, NotFound};
use onto_model::records::GcReport;
use onto_model::{CommitInfo, Monitor, Result};
use onto_storage::Tuning;

use crate::support::*;

#[test]
fn without_a_retention_only_what_nothing_reaches_goes() {
    let bank = Bank::new();
    let world = &bank.world;
    (1..=3).for_each(|balance| drop(put(world, "main", 0..20, balance)));
    assert_eq!(world.gc(GcOptions::default()).unwrap().commits_removed, 0);
    let (files, stored) = (bank.files(), world.quota().unwrap().current_storage_bytes);
    branch(world, "dev", "main");
    let abandoned = put(world, "dev", 0..40, 9);
    world.delete_branch("dev").unwrap();
    let with_garbage = bank.files();

    let plan = world.gc(GcOptions { keep: None, dry_run: true }).unwrap();
    assert_eq!(bank.files(), with_garbage);
    assert_eq!(rows(world, &abandoned.id.to_string()), accounts(0..40, 9));
    let report = world.gc(GcOptions::default()).unwrap();
    assert_eq!(plan, GcReport { dry_run: true, ..report });
    assert_eq!((report.commits_removed, report.files_removed), (1, (with_garbage.len() - files.len()) as u64));
    assert_eq!((bank.files(), world.quota().unwrap().current_storage_bytes), (files, stored));

    refused(world.snapshot_at(abandoned.id), NotFound, "has no commit");
    assert_eq!(rows(&bank.reopen(), "main~2"), accounts(0..20, 1));
    assert_eq!(world.gc(GcOptions::default()).unwrap(), GcReport::default());
}

#[test]
fn data_held_only_by_a_release_a_scenario_a_run_or_a_reader_survives() {
    let bank = Bank::new();
    let world = &bank.world;
    let rewrite = |balance| put(world, "main", 0..20, balance).id;
    rewrite(1);
    world.create_release(NewRef::new("v1", "main")).unwrap();
    let origin = rewrite(2);
    world.create_scenario(NewRef::new("plan", "main")).unwrap();
    put(world, "whatif-plan", 0..20, 3);
    let run = world.create_run_branch("score", rewrite(4)).unwrap();
    let reader = bank.reopen().snapshot_at(rewrite(5)).unwrap();
    let unheld = rewrite(6);
    rewrite(7);

    let elsewhere = &bank.reopen();
    let plan = elsewhere.gc(GcOptions { dry_run: true, ..KEEP_NO_HISTORY }).unwrap();
    assert_eq!(plan, GcReport { dry_run: true, ..gc_everything(elsewhere) });
    assert!(plan.files_removed > 0);
    for (reference, balance) in [("v1", 1), (&origin.to_string(), 2), ("whatif-plan", 3), (run.name(), 4), ("main", 7)]
    {
        assert_eq!(rows(&bank.reopen(), reference), accounts(0..20, balance));
    }
    assert_eq!(try_rows(&reader).unwrap(), accounts(0..20, 5));
    refused(world.snapshot_at(unheld), NotFound, "pruned");
    assert_eq!(world.log("main", LogOptions::default()).unwrap().len(), 8);

    drop((run, reader));
    assert_eq!(gc_everything(elsewhere).commits_pruned, 2);
    assert_eq!(elsewhere.verify(&Monitor::default()).unwrap().files, bank.files().len() as u64);
}

#[test]
fn compaction_changes_no_id_and_spares_a_reader_and_a_writer_of_the_old_files() {
    let bank = Bank::new();
    let world = &bank.world;
    put(world, "main", 0..20, 1);
    let head = put(world, "main", 3..4, 2).id;
    let expected = rows(world, "main");
    let reader = bank.reopen().head("main").unwrap();
    let writer = stage(&bank.reopen(), "main", &accounts(50..51, 1)).unwrap();

    assert!(world.compact("main").unwrap());
    assert!(!world.compact("main").unwrap());
    gc_everything(world);
    assert_eq!((world.resolve("main").unwrap(), rows(world, "main")), (head, expected.clone()));
    assert_eq!(try_rows(&reader).unwrap(), expected);
    drop(reader);
    commit(writer).unwrap();
    gc_everything(world);
    assert_eq!(rows(&bank.reopen(), "main"), expected.into_iter().chain([(50, 1)]).collect());
    world.verify(&Monitor::default()).unwrap();
}

/// Writes the files of a commit, runs `meanwhile` and then `gc` elsewhere, and only then publishes.
fn publish_after_gc(bank: &Bank, meanwhile: impl FnOnce()) -> Result<Published> {
    let world = &bank.world;
    let transaction = stage(world, "main", &accounts(0..30, 1))?;
    let prepared = transaction.prepare(CommitInfo::default())?.unwrap();
    assert_ne!(bank.files().len(), 0);
    meanwhile();
    gc_everything(&bank.reopen());
    world.publish(prepared.publication("main"))
}

#[test]
fn files_that_are_written_but_not_yet_published_survive() {
    let bank = Bank::new();
    assert_eq!(publish_after_gc(&bank, || ()).unwrap(), Published::Landed);
    assert_eq!(rows(&bank.reopen(), "main"), accounts(0..30, 1));
}

#[test]
fn a_writer_that_lost_its_lease_publishes_nothing_and_can_try_again() {
    // With the list of segments in the catalog, publishing reads no file, so only the check itself can object.
    let bank = Bank::with(StoreOptions { tuning: Tuning { inline_bytes: 1 << 20, ..Tuning::tiny() }, ..tiny() });
    let lose_leases = || std::fs::remove_dir_all(bank.folder.path().join("leases")).unwrap();
    refused(publish_after_gc(&bank, lose_leases), Conflict, "gc may have removed");
    assert_eq!(rows(&bank.world, "main"), Accounts::new());
    assert_eq!(publish_after_gc(&bank, || ()).unwrap(), Published::Landed);
    bank.world.verify(&Monitor::default()).unwrap();
}

#[test]
fn gc_and_compaction_run_beside_readers_and_writers() {
    let bank = Bank::new();
    put(&bank.world, "main", 0..20, 0);
    let (writing, reads, removed) = (AtomicBool::new(true), AtomicU64::new(0), AtomicU64::new(0));
    let rounds = 15 * scale() as i64;
    let read = |world: &World| {
        // Each commit gives the first twenty accounts one balance, so a mix would show.
        let seen = rows(world, "main");
        assert!((0..20).all(|id| seen[&id] == seen[&0]), "{seen:?}");
        reads.fetch_add(1, SeqCst);
    };
    let collect = |world: &World| {
        removed.fetch_add(gc_everything(world).files_removed, SeqCst);
    };
    let compact = |world: &World| {
        world.compact("main").unwrap();
    };
    std::thread::scope(|scope| {
        for job in [&read as &(dyn Fn(&World) + Sync), &collect, &compact] {
            scope.spawn(|| {
                let world = bank.reopen();
                while writing.load(SeqCst) {
                    job(&world);
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
            });
        }
        let bulk = scope.spawn(|| (1..=rounds).for_each(|round| drop(put(&bank.world, "main", 0..20, round))));
        let merges = scope.spawn(|| {
            let world = &bank.reopen();
            for id in 100..100 + rounds {
                branch(world, "work", "main");
                put(world, "work", id..id + 1, 1);
                merge(world, "work", "main");
                world.delete_branch("work").unwrap();
            }
        });
        let outcomes = [bulk.join(), merges.join()];
        writing.store(false, SeqCst);
        assert!(outcomes.iter().all(std::result::Result::is_ok));
    });
    let expected = accounts(0..20, rounds).into_iter().chain(accounts(100..100 + rounds, 1)).collect();
    assert_eq!(rows(&bank.reopen(), "main"), expected);
    bank.world.verify(&Monitor::default()).unwrap();
    let (reads, removed) = (reads.into_inner(), removed.into_inner());
    println!("gc beside others: {} writes, {reads} reads, {removed} files removed", 2 * rounds);
    assert!(reads > 0 && removed > 0);
}
