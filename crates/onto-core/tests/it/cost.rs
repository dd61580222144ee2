//! The work that small operations ask of the catalog, and that it does not grow with a world's age.

use onto_core::{StoreOptions, World};

use crate::faults::{Injector, Step};
use crate::support::*;

/// The statements and the synced transactions of a read at a head, a read at a time, a branch and a commit.
fn work(world: &World, injector: &Injector, round: i64, early: &str) -> [(usize, usize); 4] {
    let measure = |operation: &dyn Fn()| {
        injector.start(None);
        operation();
        let steps = injector.stop();
        (steps.len(), steps.iter().filter(|step| **step == Step::SyncedCommit).count())
    };
    [
        measure(&|| drop(world.snapshot("main").unwrap())),
        measure(&|| drop(world.snapshot(early).unwrap())),
        measure(&|| branch(world, &format!("probe{round}"), "main")),
        measure(&|| drop(put(world, "main", 0..1, -round))),
    ]
}

#[test]
fn reads_sync_nothing_and_a_branch_or_a_commit_syncs_once_at_any_age() {
    let injector = Injector::counting();
    let bank = Bank::with(StoreOptions { hooks: Some(injector.hooks()), ..StoreOptions::default() });
    let world = &bank.world;
    let early = format!("main@{}", put(world, "main", 0..1, 0).time.to_rfc3339());
    put(world, "main", 0..1, 1);
    let young = work(world, &injector, 1, &early);
    assert_eq!(young[0], (1, 0));
    assert_eq!(young.map(|(_, syncs)| syncs), [0, 0, 1, 1]);

    for round in 2..100 {
        put(world, "main", 0..1, round);
        branch(world, &format!("b{round}"), "main");
    }
    assert_eq!(work(world, &injector, 2, &early), young);
}

#[test]
fn a_one_row_commit_adds_under_16_kb_with_the_log() {
    let bank = Bank::with(StoreOptions::default());
    put(&bank.world, "main", 0..2000, 0);
    let size = || files_under(bank.folder.path()).iter().map(|file| file.metadata().unwrap().len()).sum::<u64>();
    let growth = (1..=60).map(|round| {
        let before = size();
        put(&bank.world, "main", round * 31..round * 31 + 1, round);
        size() - before
    });
    let mut growth: Vec<u64> = growth.collect();
    println!("bytes added by one-row commits: {growth:?}");
    assert!(growth[0] < 16_000);
    // A commit that splits pages of an index writes more.
    growth.sort_unstable();
    assert!(growth[growth.len() / 2] < 16_000);
}
