//! Reading a branch as it was at a time.

use std::time::Duration;

use onto_core::GcOptions;
use onto_model::ErrorKind::NotFound;

use crate::support::*;

#[test]
fn offsets_and_fractions_count() {
    let (bank, clock) = Bank::at("2026-03-01T00:00:00Z");
    for (balance, time) in [(1, "2026-03-01T15:00:01Z"), (2, "2026-03-01T15:00:01.5Z"), (3, "2026-03-01T15:00:02Z")] {
        clock.set(time);
        put(&bank.world, "main", 0..1, balance);
    }
    for (time, balance) in [
        ("2026-03-01T10:00:01.5-05:00", 2),
        ("2026-03-01T10:00:01.499999-05:00", 1),
        ("2026-03-01T10:00:01.499999999-05:00", 1),
        ("2026-03-01 20:30:01.7+05:30", 2),
        ("2026-03-01T15:00:01", 1),
        ("2026-03-02", 3),
        ("2026-03-02~1", 2),
    ] {
        assert_eq!(rows(&bank.world, &format!("main@{time}")), accounts(0..1, balance), "{time}");
    }
}

#[test]
fn each_commit_is_found_at_its_own_time_even_if_the_clock_stops_or_goes_back() {
    let (bank, clock) = Bank::at("2026-03-01T00:00:00Z");
    let mut commits = Vec::new();
    for (balance, time) in (0..).zip(["2026-03-02T00:00:00Z", "2026-03-02T00:00:00Z", "2026-01-01T00:00:00Z"]) {
        clock.set(time);
        commits.push(put(&bank.world, "main", 0..1, balance));
    }
    assert!(commits.is_sorted_by(|earlier, later| earlier.time < later.time));
    for commit in &commits {
        assert_eq!(bank.world.resolve(&format!("main@{}", commit.time.to_rfc3339())).unwrap(), commit.id);
    }
    let log: Vec<_> = bank.world.ref_log("main").unwrap().iter().take(3).rev().map(|entry| entry.commit).collect();
    assert_eq!(log, commits.iter().map(|commit| commit.id).collect::<Vec<_>>());
}

#[test]
fn merged_work_does_not_show_earlier_and_a_branch_follows_its_source() {
    let (bank, clock) = Bank::at("2026-03-01T00:00:00Z");
    let world = &bank.world;
    let on_day = |day: u32| clock.set(&format!("2026-03-{day:02}T00:00:00Z"));
    let ids_on =
        |name: &str, day: u32| rows(world, &format!("{name}@2026-03-{day:02}T12:00:00Z")).into_keys().collect();
    on_day(2);
    put(world, "main", 0..1, 0);
    branch(world, "dev", "main");
    on_day(3);
    put(world, "dev", 1..2, 0);
    on_day(4);
    put(world, "main", 2..3, 0);
    on_day(5);
    merge(world, "dev", "main");
    branch(world, "fix", "dev");
    world.delete_branch("dev").unwrap();
    on_day(6);
    put(world, "fix", 3..4, 0);

    let seen = |name| (1..=6).map(|day| ids_on(name, day)).collect::<Vec<Vec<i64>>>();
    assert_eq!(seen("main"), [&[][..], &[0], &[0], &[0, 2], &[0, 1, 2], &[0, 1, 2]]);
    assert_eq!(seen("fix"), [&[][..], &[0], &[0, 1], &[0, 1], &[0, 1], &[0, 1, 3]]);
}

#[test]
fn two_branches_that_make_the_same_commit_each_keep_their_past() {
    let (bank, _) = Bank::at("2026-03-01T00:00:00Z");
    let world = &bank.world;
    put(world, "main", 0..1, 1);
    branch(world, "dev", "main");
    let shared = put(world, "dev", 0..1, 2);
    assert_eq!(put(world, "main", 0..1, 2).id, shared.id);
    put(world, "main", 0..1, 3);
    assert_eq!(world.resolve(&format!("main@{}", shared.time.to_rfc3339())).unwrap(), shared.id);
}

#[test]
fn a_time_that_cannot_be_read_gives_the_earliest_that_can() {
    let (bank, clock) = Bank::at("2026-03-01T00:00:00Z");
    let world = &bank.world;
    for day in [2, 4, 6, 8] {
        clock.set(&format!("2026-03-0{day}T00:00:00Z"));
        put(world, "main", 0..1, day);
    }
    refused(world.snapshot("main@2026-02-01"), NotFound, "the earliest time is 2026-03-01T00:00:00.000000Z");

    // Three days back is the 5th, when the commit of the 4th was current.
    world.gc(GcOptions { keep: Some(Duration::from_hours(72)), dry_run: false }).unwrap();
    assert_eq!(rows(world, "main@2026-03-05"), accounts(0..1, 4));
    for reference in ["main@2026-03-03", "main@2026-02-01"] {
        let error = refused(world.snapshot(reference), NotFound, "the earliest time is 2026-03-04T00:00:00.000000Z");
        assert_eq!(rows(world, error.hint.unwrap().strip_prefix("try ").unwrap()), accounts(0..1, 4));
    }
    refused(world.snapshot("main~3"), NotFound, "pruned");
}
