//! Branches, releases, scenarios, and the text of refs.

use onto_core::{NewRef, Publication, Published};
use onto_model::ErrorKind::{AlreadyExists, Conflict, Invalid, NotFound};
use onto_model::records::ScenarioStatus;

use crate::support::*;

#[test]
fn a_name_that_could_mean_something_else_is_refused() {
    let bank = Bank::new();
    let world = &bank.world;
    let create = |name: &str| world.create_branch(NewRef::new(name, "main"));
    world.create_release(NewRef::new("v1", "main")).unwrap();
    branch(world, "dev", "main");

    refused(create("v1"), AlreadyExists, "a release named 'v1'");
    refused(create("DEV"), AlreadyExists, "a branch named 'dev'");
    refused(world.create_release(NewRef::new("Dev", "main")), AlreadyExists, "a branch named 'dev'");
    let id = world.resolve("main").unwrap().to_string();
    for name in ["HEAD", "head", &id, &id[..8], "DEADBEEF", "", "a~1", "a@b", "a b", "a\u{1b}[0m", "-x"] {
        refused(create(name), Invalid, "cannot name a branch");
        refused(world.create_release(NewRef::new(name, "main")), Invalid, "cannot name a release");
    }
    for name in ["feature/x", "2026", "cafe", "计划", "it's;--", "../up"] {
        assert_eq!(create(name).unwrap().head, world.resolve(name).unwrap());
    }
}

#[test]
fn every_kind_of_ref_finds_its_commit() {
    let bank = Bank::new();
    let world = &bank.world;
    let commits: Vec<_> = (1..=3).map(|balance| put(world, "main", 0..1, balance).id).collect();
    world.create_release(NewRef::new("v1", "main~1")).unwrap();
    let id = commits[1].to_string();

    let second = ["main~1", "main~", "v1", "v1~0", &id, &id[..6], &id[..12].to_uppercase()];
    let first = ["main~2", "main~~", "main~1~1", "v1~1", &format!("{id}~1")];
    for (references, expected) in [(&second[..], 2), (&first[..], 1)] {
        for reference in references {
            assert_eq!(rows(world, reference), accounts(0..1, expected), "{reference}");
        }
    }
    assert_eq!(refused(world.resolve("main~9"), NotFound, "main~9").hint.unwrap(), "the history goes back to ~4");
    assert_eq!(refused(world.snapshot("MAIN"), NotFound, "MAIN").hint.unwrap(), "did you mean 'main'?");
    refused(world.snapshot(&"0".repeat(64)), NotFound, "commit");
    for reference in ["", "~1", "main~x", "main~-1", "main@", "main@soon", "main~99999999999999999999"] {
        refused(world.snapshot(reference), Invalid, "is not a ref");
    }
}

#[test]
fn a_release_never_moves_and_its_name_is_never_used_again() {
    let bank = Bank::new();
    let world = &bank.world;
    put(world, "main", 0..1, 1);
    let release = world.create_release(NewRef { description: "Audit".into(), ..NewRef::new("v1", "main") }).unwrap();
    put(world, "main", 0..1, 2);
    assert_eq!(rows(world, "v1"), accounts(0..1, 1));
    assert_eq!(bank.reopen().releases().unwrap(), [release]);
    refused(try_put(world, "v1", &accounts(0..1, 3)), Invalid, "never moves");
    refused(world.delete_branch("v1"), Invalid, "never moves");

    world.delete_release("v1").unwrap();
    gc_everything(world);
    refused(world.snapshot("v1"), NotFound, "v1");
    refused(world.create_release(NewRef::new("v1", "main")), AlreadyExists, "never used again");
    refused(world.create_branch(NewRef::new("V1", "main")), AlreadyExists, "never used again");
}

#[test]
fn any_branch_but_main_can_be_deleted_and_made_again() {
    let bank = Bank::new();
    let world = &bank.world;
    refused(world.delete_branch("main"), Invalid, "cannot be deleted");
    branch(world, "dev", "main");
    put(world, "dev", 0..1, 1);
    let late = stage(world, "dev", &accounts(1..2, 1)).unwrap();
    bank.reopen().delete_branch("dev").unwrap();
    refused(world.snapshot("dev"), NotFound, "dev");
    refused(commit(late), NotFound, "dev");
    branch(world, "dev", "main");
    assert_eq!(rows(world, "dev"), Accounts::new());
    assert_eq!(world.ref_log("dev").unwrap().len(), 1);
}

#[test]
fn a_scenario_remembers_its_origin_and_how_it_ended() {
    let bank = Bank::new();
    let world = &bank.world;
    let origin = put(world, "main", 0..1, 1).id;
    for name in ["a", "b", "whatif-c"] {
        world.create_scenario(NewRef::new(name, "main")).unwrap();
    }
    let head = put(world, "main", 0..1, 2).id;
    assert_eq!(branch_names(world), ["main", "whatif-a", "whatif-b", "whatif-c"]);
    assert_eq!(world.scenario("whatif-a").unwrap().source_commit, origin);

    world.discard_scenario("a").unwrap();
    world.delete_branch("whatif-b").unwrap();
    let apply = |seen| {
        let applied_scenario = Some(("c".to_owned(), seen));
        world.publish(Publication { applied_scenario, ..Publication::new("main", head, Vec::new()) })
    };
    let edited = put(world, "whatif-c", 0..1, 2).id;
    refused(apply(origin), Conflict, "changed while it was being applied");
    assert_eq!(apply(edited).unwrap(), Published::Landed);

    let statuses: Vec<_> = world.scenarios().unwrap().iter().map(|scenario| scenario.status).collect();
    assert_eq!(statuses, [ScenarioStatus::Discarded, ScenarioStatus::Discarded, ScenarioStatus::Applied]);
    assert_eq!(branch_names(world), ["main"]);
    refused(world.discard_scenario("c"), Invalid, "already applied");
    assert_eq!(world.create_scenario(NewRef::new("c", "main")).unwrap().source_commit, head);
}
