//! Quotas, suspension and resumption.

use onto_core::{NewRef, World};
use onto_model::ErrorKind::Quota;
use onto_model::Result;
use onto_model::records::{Resource, Suspension, WorldStatus};

use crate::support::*;

fn limit(world: &World, resource: Resource, limit: u64) {
    world.update_quota(|limits| limits.set(resource, Some(limit))).unwrap();
}

fn suspension(world: &World) -> Option<Suspension> {
    let info = world.info().unwrap();
    assert_eq!(info.status, if info.suspension.is_some() { WorldStatus::Suspended } else { WorldStatus::Active });
    info.suspension
}

#[test]
fn the_write_that_crosses_lands_and_suspends_and_deleting_resumes() {
    let bank = Bank::new();
    let world = &bank.world;
    limit(world, Resource::Entities, 10);
    put(world, "main", 0..10, 1);
    assert_eq!(suspension(world), None);
    put(world, "main", 10..13, 1);
    assert_eq!(suspension(world), Some(Suspension::Quota));

    assert_eq!(rows(world, "main"), accounts(0..13, 1));
    refused(try_put(world, "main", &accounts(0..1, 2)), Quota, "quota of entities is 10, and it has 13");
    refused(world.create_branch(NewRef::new("dev", "main")), Quota, "suspended");
    world.resume().unwrap();
    delete(world, "main", 0..2);
    assert_eq!(suspension(world), Some(Suspension::Quota));
    delete(world, "main", 2..3);
    assert_eq!(suspension(world), None);
}

#[test]
fn a_write_larger_than_the_whole_quota_is_refused_and_counts_for_nothing() {
    for (resource, size) in [(Resource::Entities, 29), (Resource::StorageBytes, 3000)] {
        let bank = Bank::new();
        limit(&bank.world, resource, size);
        let before = bank.world.quota().unwrap();
        refused(try_put(&bank.world, "main", &accounts(0..30, 1)), Quota, &format!("whole quota is {size}"));
        assert_eq!((bank.world.quota().unwrap(), suspension(&bank.world)), (before, None));
        assert_eq!(rows(&bank.world, "main"), Accounts::new());
    }
}

#[test]
fn deleting_is_never_too_large_but_does_not_excuse_other_writes() {
    let bank = Bank::new();
    put(&bank.world, "main", 0..30, 1);
    limit(&bank.world, Resource::StorageBytes, 10);
    let mut mixed = stage(&bank.world, "main", &accounts(1..30, 2)).unwrap();
    mixed.delete("Account", &[0.into()]).unwrap();
    refused(commit(mixed), Quota, "whole quota is 10");
    delete(&bank.world, "main", 0..15);
}

#[test]
fn entities_are_those_of_the_largest_branch() {
    let bank = Bank::new();
    let world = &bank.world;
    put(world, "main", 0..5, 1);
    branch(world, "dev", "main");
    put(world, "dev", 5..8, 1);
    assert_eq!(world.quota().unwrap().current_entities, 8);
    limit(world, Resource::Entities, 6);
    delete(world, "main", 0..1);
    assert_eq!(suspension(world), Some(Suspension::Quota));
    world.delete_branch("dev").unwrap();
    assert_eq!((world.quota().unwrap().current_entities, suspension(world)), (4, None));
}

#[test]
fn releases_and_scenarios_count_and_runs_do_not() {
    let bank = Bank::new();
    let world = &bank.world;
    limit(world, Resource::Branches, 1);
    limit(world, Resource::Releases, 1);
    let _run = world.create_run_branch("score", world.resolve("main").unwrap()).unwrap();
    world.create_release(NewRef::new("v1", "main")).unwrap();
    assert_eq!((world.quota().unwrap().current_branches, suspension(world)), (1, None));

    world.create_release(NewRef::new("v2", "main")).unwrap();
    assert_eq!(suspension(world), Some(Suspension::Quota));
    world.delete_release("v1").unwrap();
    world.create_scenario(NewRef::new("plan", "main")).unwrap();
    assert_eq!(suspension(world), Some(Suspension::Quota));
    world.discard_scenario("plan").unwrap();
    assert_eq!(suspension(world), None);
}

#[test]
fn storage_counts_shared_data_once_and_gc_gives_it_back() {
    let bank = Bank::new();
    let world = &bank.world;
    let used = || world.quota().unwrap().current_storage_bytes;
    let empty = used();
    put(world, "main", 0..40, 1);
    let loaded = used();
    world.gc(Default::default()).unwrap();
    let on_disk: u64 = bank.files().iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(on_disk > 0 && loaded > empty + on_disk && loaded < on_disk * 2, "{loaded} counted, {on_disk} on disk");
    branch(world, "dev", "main");
    assert_eq!(used(), loaded);

    limit(world, Resource::StorageBytes, loaded + 1);
    put(world, "dev", 0..1, 2);
    assert_eq!(suspension(world), Some(Suspension::Quota));
    world.delete_branch("dev").unwrap();
    assert_eq!(suspension(world), Some(Suspension::Quota));
    world.gc(Default::default()).unwrap();
    assert_eq!((used(), suspension(world)), (loaded, None));
}

#[test]
fn only_a_person_resumes_what_a_person_suspended() {
    let bank = Bank::new();
    let world = &bank.world;
    put(world, "main", 0..3, 1);
    world.suspend().unwrap();
    refused(try_put(world, "main", &accounts(3..4, 1)), Quota, "suspended by hand");
    delete(world, "main", 0..1);
    limit(world, Resource::Entities, u64::MAX);
    gc_everything(world);
    assert_eq!(suspension(world), Some(Suspension::Manual));
    world.resume().unwrap();
    put(world, "main", 3..4, 1);
}

/// How many writes land when four writers, each with its own connection, go on until they are refused.
fn race(bank: &Bank, write: impl Fn(&World, i64) -> Result<()> + Sync) -> usize {
    let until_refused = |writer: i64| {
        let world = bank.reopen();
        let outcomes = (0..50).map(|turn| write(&world, writer * 100 + turn));
        outcomes
            .take_while(|outcome| outcome.as_ref().inspect_err(|error| assert_eq!(error.kind, Quota)).is_ok())
            .count()
    };
    std::thread::scope(|scope| {
        let writers: Vec<_> = (0..4).map(|writer| scope.spawn(move || until_refused(writer))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).sum()
    })
}

#[test]
fn exactly_one_of_many_concurrent_writes_crosses_a_quota() {
    let bank = Bank::new();
    limit(&bank.world, Resource::Entities, 20);
    assert_eq!(race(&bank, |world, id| try_put(world, "main", &accounts(id..id + 1, 1)).map(drop)), 21);
    assert_eq!((rows(&bank.world, "main").len(), bank.world.quota().unwrap().current_entities), (21, 21));

    let bank = Bank::new();
    limit(&bank.world, Resource::Branches, 20);
    assert_eq!(race(&bank, |world, id| world.create_branch(NewRef::new(format!("b{id}"), "main")).map(drop)), 20);
    assert_eq!((branch_names(&bank.world).len(), bank.world.quota().unwrap().current_branches), (21, 21));
}
