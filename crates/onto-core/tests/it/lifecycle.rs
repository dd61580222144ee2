//! Worlds from creation to deletion.

use std::fs;

use onto_core::{NewRef, Store, StoreOptions};
use onto_model::ErrorKind::{AlreadyExists, Invalid, Io, NotFound, Quota};
use onto_model::records::{DEFAULT_TENANT, NewWorld, WorldStatus};

use crate::support::*;

fn of(tenant: &str, name: &str) -> NewWorld {
    NewWorld { tenant: tenant.into(), ..NewWorld::named(name) }
}

#[test]
fn a_new_world_is_active_and_keeps_its_record() {
    let bank = Bank::new();
    let new = NewWorld { description: "Ledger".into(), creator: "ada".into(), ..of("acme", "客户 data") };
    let id = bank.store.create_world(new).unwrap().id().to_owned();

    let world = bank.reopen().store().world_by_id(&id).unwrap();
    let info = world.info().unwrap();
    assert_eq!([&info.name, &info.description, &info.tenant, &info.creator], ["客户 data", "Ledger", "acme", "ada"]);
    assert_eq!(info.status, WorldStatus::Active);
    assert_eq!(branch_names(&world), ["main"]);
    assert_eq!(world.head("main").unwrap().commit().parents, []);
}

#[test]
fn names_belong_to_a_tenant() {
    let bank = Bank::new();
    refused(bank.store.create_world(NewWorld::named("BANK")), AlreadyExists, "'bank'");
    refused(bank.store.world("acme", WORLD), NotFound, "no world named 'bank'");
    let other = bank.store.create_world(of("acme", WORLD)).unwrap();
    refused(other.snapshot_at(put(&bank.world, "main", 0..1, 1).id), NotFound, "has no commit");
    assert_eq!(bank.store.worlds(None).unwrap().len(), 2);
    assert_eq!(bank.store.worlds(Some("acme")).unwrap(), [other.info().unwrap()]);

    let mistyped = refused(bank.store.world(DEFAULT_TENANT, "bnak"), NotFound, "bnak");
    assert_eq!(mistyped.hint.unwrap(), "did you mean 'bank'?");
    for name in ["", "a/b", " a", "a\nb", &"x".repeat(201)] {
        refused(bank.store.create_world(NewWorld::named(name)), Invalid, "cannot name a world");
    }
}

#[test]
fn deleting_frees_the_files_and_the_name_and_spares_other_worlds() {
    let bank = Bank::new();
    let other = create_world(&bank.store, "other").unwrap();
    put(&other, "main", 0..30, 7);
    let others_files = bank.files();
    put(&bank.world, "main", 0..30, 1);
    assert!(bank.files().len() > others_files.len());

    bank.store.delete_world(DEFAULT_TENANT, WORLD).unwrap();
    assert_eq!(bank.files(), others_files);
    assert_eq!(bank.world.info().unwrap().status, WorldStatus::Deleted);
    assert_eq!(rows(&other, "main"), accounts(0..30, 7));

    // A handle on the old world never reaches the new one of its name.
    assert_eq!(rows(&create_world(&bank.store, WORLD).unwrap(), "main"), Accounts::new());
    refused(bank.world.snapshot("main"), NotFound, "was deleted");
    refused(bank.world.create_branch(NewRef::new("dev", "main")), NotFound, "was deleted");
    refused(bank.store.world_by_id(bank.world.id()), NotFound, "was deleted");
}

#[test]
fn a_tenants_limit_is_exact_under_concurrent_creators() {
    let bank = Bank::new();
    bank.store.set_world_limit("acme", Some(3)).unwrap();
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let bank = &bank;
        let create = |n| scope.spawn(move || bank.reopen().store().create_world(of("acme", &format!("w{n}"))));
        (0..6).map(create).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let (made, denied): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
    assert_eq!(made.len(), 3);
    denied.into_iter().for_each(|outcome| drop(refused(outcome, Quota, "limit of 3 worlds")));

    bank.store.delete_world("acme", made[0].as_ref().unwrap().name()).unwrap();
    bank.store.create_world(of("acme", "again")).unwrap();
}

#[test]
fn opening_a_clean_store_writes_nothing() {
    let Bank { world, store, folder } = Bank::new();
    put(&world, "main", 0..20, 1);
    drop((world, store));
    let contents = || files_under(folder.path()).into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect();
    let before: Vec<_> = contents();

    let world = open(folder.path());
    assert_eq!(fs::metadata(folder.path().join("catalog.sqlite-wal")).unwrap().len(), 0);
    assert_eq!(files_under(&folder.path().join("leases")).len(), 0);
    drop(world);
    assert!(contents() == before);
}

#[test]
fn a_missing_store_is_made_only_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a/b");
    refused(Store::open(&path, StoreOptions { create: false, ..tiny() }), NotFound, "no store at");
    assert!(!folder.path().join("a").exists());
    assert_eq!(Store::open(&path, tiny()).unwrap().worlds(None).unwrap(), []);

    let file = folder.path().join("notes.txt");
    fs::write(&file, "mine").unwrap();
    refused(Store::open(&file, tiny()), Io, "notes.txt");
}

#[test]
fn ids_are_never_allotted_twice() {
    let bank = Bank::new();
    let first = bank.world.allot_ids(3).unwrap();
    refused(bank.world.allot_ids(u32::MAX), Quota, "used up its ids");
    assert_eq!(bank.reopen().allot_ids(1).unwrap(), first + 3);
}
