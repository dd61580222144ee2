//! Runs' branches, run history, checkpoints and ticks.

use onto_core::{Publication, Published, World};
use onto_model::CommitId;
use onto_model::ErrorKind::Invalid;
use onto_model::records::{Checkpoint, RunMode, RunRecord, RunStatus};

use crate::support::*;

fn run(id: &str, transform: &str, status: RunStatus) -> RunRecord {
    RunRecord {
        id: id.into(),
        transform: transform.into(),
        version: "1".into(),
        branch: "main".into(),
        status,
        mode: RunMode::Full,
        reason: "first run".into(),
        processed_count: 3,
        added: 1,
        modified: 2,
        deleted: 0,
        started_at: time("2026-03-01T00:00:00Z"),
        duration_seconds: 0.25,
        error: None,
        output: "done\n".into(),
        commit: None,
    }
}

fn checkpoint(world: &World, fingerprint: &str, commit: CommitId) {
    let checkpoint = Checkpoint {
        transform: "score".into(),
        fingerprint: fingerprint.into(),
        declaration: String::new(),
        commit,
        run_id: "run".into(),
        created_at: world.now(),
    };
    let publication = Publication { checkpoints: vec![checkpoint], ..Publication::new("main", commit, Vec::new()) };
    assert_eq!(world.publish(publication).unwrap(), Published::Landed);
}

fn nearest(world: &World, fingerprint: Option<&str>, from: &str) -> Option<CommitId> {
    world.nearest_checkpoint("score", fingerprint, world.resolve(from).unwrap()).unwrap().map(|found| found.commit)
}

#[test]
fn a_runs_branch_lasts_as_long_as_its_run_and_takes_no_commits() {
    let bank = Bank::new();
    let branch = bank.world.create_run_branch("risk scoring", bank.world.resolve("main").unwrap()).unwrap();
    let suffix = branch.name().strip_prefix("wt-risk-scoring-").unwrap();
    assert!(suffix.len() == 8 && u32::from_str_radix(suffix, 16).is_ok());
    assert_eq!(branch_names(&bank.reopen()), ["main", branch.name()]);
    refused(try_put(&bank.world, branch.name(), &accounts(0..1, 1)), Invalid, "run in progress");
    drop(branch);
    assert_eq!(branch_names(&bank.world), ["main"]);
}

#[test]
fn what_a_dead_run_left_is_cleaned_up_on_opening() {
    let bank = Bank::new();
    let _branch = bank.world.create_run_branch("score", bank.world.resolve("main").unwrap()).unwrap();
    let scratch = bank.world.scratch_folder().unwrap();
    std::fs::write(scratch.path().join("shard"), "rows").unwrap();
    bank.world.record_run(&run("r1", "score", RunStatus::Running)).unwrap();
    assert_eq!(bank.reopen().run("r1").unwrap().unwrap().status, RunStatus::Running);
    assert!(scratch.path().exists());

    let killed = copy_store(bank.folder.path());
    let leases = killed.path().join("leases");
    std::fs::write(leases.join("notes.txt"), "not the store's").unwrap();
    let world = open(killed.path());
    assert_eq!(files_under(&leases), [leases.join("notes.txt")]);
    assert_eq!(branch_names(&world), ["main"]);
    assert_eq!(world.run("r1").unwrap().unwrap().status, RunStatus::Failed);
}

#[test]
fn history_lists_the_newest_runs_first() {
    let bank = Bank::new();
    let world = &bank.world;
    world.record_run(&run("r1", "score", RunStatus::Running)).unwrap();
    let [r1, r2, r3] = [("r1", "score"), ("r2", "train"), ("r3", "score")].map(|(id, transform)| {
        let run = run(id, transform, RunStatus::Success);
        world.record_run(&run).map(|()| run).unwrap()
    });
    assert_eq!(world.runs(None, 2).unwrap(), [r3.clone(), r2]);
    assert_eq!(world.runs(Some("score"), usize::MAX).unwrap(), [r3, r1]);
}

#[test]
fn the_nearest_checkpoint_is_an_ancestor_with_the_fingerprint() {
    let bank = Bank::new();
    let world = &bank.world;
    let first = put(world, "main", 0..1, 1).id;
    checkpoint(world, "old", first);
    branch(world, "dev", "main");
    put(world, "dev", 1..2, 1);
    let on_dev = put(world, "dev", 1..2, 2).id;
    checkpoint(world, "old", on_dev);
    let second = put(world, "main", 0..1, 2).id;
    checkpoint(world, "new", second);
    put(world, "main", 0..1, 3);

    assert_eq!(nearest(world, Some("old"), "main"), Some(first));
    assert_eq!(nearest(world, None, "main"), Some(second));
    assert_eq!(nearest(world, Some("old"), "dev"), Some(on_dev));
    assert_eq!(nearest(world, Some("new"), "dev"), None);
    merge(world, "dev", "main");
    assert_eq!(nearest(world, Some("old"), "main"), Some(on_dev));
    assert_eq!(world.latest_checkpoints().unwrap().iter().map(|last| last.commit).collect::<Vec<_>>(), [second]);
}

#[test]
fn gc_keeps_the_current_checkpoint_and_drops_those_before_it() {
    let bank = Bank::new();
    let world = &bank.world;
    let commits: Vec<_> = (1..=4).map(|balance| put(world, "main", 0..20, balance).id).collect();
    checkpoint(world, "old", commits[0]);
    checkpoint(world, "new", commits[1]);
    gc_everything(world);
    let world = &bank.reopen();
    assert_eq!((nearest(world, Some("old"), "main"), nearest(world, None, "main")), (None, Some(commits[1])));
    assert_eq!(rows(world, "main~2"), accounts(0..20, 2));
    assert!(!world.is_readable(commits[2]).unwrap());
}

#[test]
fn one_scheduler_of_several_gets_a_tick() {
    let bank = Bank::new();
    let [first, second] = ["2026-03-01T02:00:00Z", "2026-03-02T02:00:00Z"].map(time);
    let claim = |last, tick| bank.reopen().claim_tick("main", "score", last, tick).unwrap();
    for (last, tick) in [(None, first), (Some(first), second)] {
        let winners = std::thread::scope(|scope| {
            let schedulers: Vec<_> = (0..4).map(|_| scope.spawn(|| claim(last, tick))).collect();
            schedulers.into_iter().map(|scheduler| usize::from(scheduler.join().unwrap())).sum::<usize>()
        });
        assert_eq!((winners, bank.world.last_tick("main", "score").unwrap()), (1, Some(tick)));
    }
    assert!(!claim(Some(second), second) && !claim(Some(second), first));
    assert_eq!(bank.world.last_tick("dev", "score").unwrap(), None);
}
