//! Commits that arrive together: they share syncs, and each still ends as it would have alone.

use std::sync::{Arc, Barrier};

use onto_core::{LogOptions, Store, Transaction};
use onto_model::records::{DEFAULT_TENANT, Resource};
use onto_model::{Commit, CommitInfo, ErrorKind, Result, Value};

use crate::support::*;

const WRITERS: i64 = 12;
const ROUNDS: i64 = 8;

/// Commits every transaction at the same moment, each from a thread of its own.
fn at_once(transactions: impl IntoIterator<Item = Transaction>) -> Vec<Result<Option<Arc<Commit>>>> {
    let transactions: Vec<_> = transactions.into_iter().collect();
    let start = Barrier::new(transactions.len());
    std::thread::scope(|scope| {
        let commit = |(number, transaction): (usize, Transaction)| {
            let start = &start;
            scope.spawn(move || {
                start.wait();
                transaction.commit(CommitInfo::new(format!("writer {number}"), "Edit"))
            })
        };
        let threads: Vec<_> = transactions.into_iter().enumerate().map(commit).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn adding(store: &Store, branch: &str, id: i64, balance: i64) -> Transaction {
    stage(&store.world(DEFAULT_TENANT, WORLD).unwrap(), branch, &accounts(id..id + 1, balance)).unwrap()
}

#[test]
fn commits_to_one_branch_share_syncs_and_each_keeps_its_own_commit() {
    let bank = Bank::new();
    for round in 0..ROUNDS {
        let ids = round * WRITERS..(round + 1) * WRITERS;
        let results = at_once(ids.clone().map(|id| adding(&bank.store, "main", id, 7)));
        for (number, (id, result)) in ids.zip(results).enumerate() {
            let commit = result.unwrap().unwrap();
            assert_eq!(commit.author, format!("writer {number}"));
            let mut expected = rows(&bank.world, &commit.parents[0].to_string());
            assert_eq!(expected.insert(id, 7), None);
            assert_eq!(rows(&bank.world, &commit.id.to_string()), expected);
        }
    }
    let world = bank.reopen();
    assert_eq!(rows(&world, "main"), accounts(0..ROUNDS * WRITERS, 7));
    assert_eq!(world.log("main", LogOptions::default()).unwrap().len() as i64, 2 + ROUNDS * WRITERS);
    assert_eq!(world.ref_log("main").unwrap().len() as i64, 2 + ROUNDS * WRITERS);
    world.verify(&Default::default()).unwrap();
    let stats = bank.store.commit_stats();
    assert_eq!(stats.commits as i64, 1 + ROUNDS * WRITERS);
    assert!(stats.syncs < stats.commits, "{stats:?}");
}

#[test]
fn a_refused_commit_undoes_nothing_of_those_that_share_its_sync() {
    let bank = Bank::new();
    let names: Vec<_> = (0..WRITERS).map(|number| format!("b{number}")).collect();
    names.iter().for_each(|name| branch(&bank.world, name, "main"));
    let mut round = 0;
    // Whether two writers meet is up to the scheduler, so go on until some have.
    while round < ROUNDS || bank.store.commit_stats().syncs == bank.store.commit_stats().commits {
        assert!(round < 500, "no two commits ever shared a sync");
        // Each key is used by two writers, and the second fails after writing its rows.
        let handle = |number: usize| bank.store.once(&["ada"], &format!("{round}-{}", number / 2), b"add").unwrap();
        let results = at_once(names.iter().enumerate().map(|(number, name)| adding(&handle(number), name, round, 1)));
        for pair in results.chunks(2) {
            let refusals: Vec<_> = pair.iter().filter_map(|result| Some(result.as_ref().err()?.kind)).collect();
            assert_eq!(refusals, [ErrorKind::AlreadyExists]);
        }
        let world = bank.reopen();
        for (number, (name, result)) in names.iter().zip(results).enumerate() {
            assert_eq!(rows(&world, name).contains_key(&round), result.is_ok());
            if let Ok(commit) = result {
                assert_eq!(handle(number).receipt().unwrap().unwrap().commit, commit.map(|commit| commit.id));
            }
        }
        round += 1;
    }
    bank.reopen().verify(&Default::default()).unwrap();
}

#[test]
fn of_rivals_for_one_cell_exactly_one_lands() {
    let bank = Bank::new();
    put(&bank.world, "main", 0..1, 0);
    for round in 0..ROUNDS {
        let results = at_once((0..WRITERS).map(|writer| {
            let mut transaction = adding(&bank.store, "main", 1 + round * WRITERS + writer, 1);
            let balance = transaction.get("Account", &[0.into()]).unwrap().unwrap().pop().unwrap().1;
            assert_eq!(balance, Value::from(round));
            transaction.update("Account", &[0.into()], vec![("balance".into(), (round + 1).into())]).unwrap();
            transaction
        }));
        let conflicts = results.iter().filter(|result| result.as_ref().is_err_and(|e| e.kind == ErrorKind::Conflict));
        assert_eq!(conflicts.count() as i64, WRITERS - 1);
        assert_eq!(rows(&bank.world, "main").len() as i64, round + 2);
    }
}

#[test]
fn only_one_commit_crosses_a_quota() {
    for limit in 1..ROUNDS as u64 {
        let bank = Bank::new();
        bank.world.update_quota(|quota| quota.set(Resource::Entities, Some(limit))).unwrap();
        let results = at_once((0..WRITERS).map(|id| adding(&bank.store, "main", id, 1)));
        assert!(results.iter().all(|result| result.as_ref().err().is_none_or(|error| error.kind == ErrorKind::Quota)));
        assert_eq!(results.iter().flatten().count() as u64, limit + 1);
        assert_eq!(rows(&bank.world, "main").len() as u64, limit + 1);
    }
}

#[test]
fn tries_with_one_key_land_once_on_one_branch() {
    let bank = Bank::new();
    for round in 0..ROUNDS {
        let handle = || bank.store.once(&["ada"], &round.to_string(), b"add").unwrap();
        let results = at_once((0..WRITERS).map(|writer| adding(&handle(), "main", round * WRITERS + writer, 1)));
        let landed: Vec<_> = results.into_iter().flatten().flatten().map(|commit| Some(commit.id)).collect();
        assert_eq!(landed, [handle().receipt().unwrap().unwrap().commit]);
        assert_eq!(rows(&bank.world, "main").len() as i64, round + 1);
    }
    refused(bank.store.once(&["ada"], "0", b"other").unwrap().receipt(), ErrorKind::Invalid, "another request");
    assert_eq!(bank.store.once(&["bob"], "0", b"other").unwrap().receipt().unwrap(), None);
}

#[test]
fn a_key_is_forgotten_after_a_day() {
    let (bank, clock) = Bank::at("2026-01-01T00:00:00Z");
    let handle = bank.store.once(&["ada"], "key", b"add").unwrap();
    commit(adding(&handle, "main", 1, 1)).unwrap();
    for (now, kept) in [("2026-01-01T23:59:00Z", true), ("2026-01-02T00:01:00Z", false)] {
        clock.set(now);
        bank.store.expire_receipts().unwrap();
        assert_eq!(handle.receipt().unwrap().is_some(), kept);
    }
}
