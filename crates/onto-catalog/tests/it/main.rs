//! The SQLite catalog, through its public interface.
#![allow(clippy::unwrap_used)]

use std::path::Path;

use onto_catalog::{Access, Catalog, FORMAT_VERSION, SqliteCatalog, Tx, close_idle_connections};
use onto_model::ErrorKind;

fn limit(catalog: &dyn Catalog) -> Option<u64> {
    Tx::begin(catalog, Access::Read).unwrap().world_limit("t").unwrap()
}

fn increment(catalog: &dyn Catalog, access: Access) {
    let tx = Tx::begin(catalog, access).unwrap();
    tx.set_world_limit("t", Some(tx.world_limit("t").unwrap().unwrap_or(0) + 1)).unwrap();
    tx.commit().unwrap();
}

fn refusal(path: &Path) -> onto_model::Error {
    SqliteCatalog::open(path).err().unwrap()
}

#[test]
fn a_dropped_transaction_leaves_nothing_and_was_never_visible() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = SqliteCatalog::open(&folder.path().join("c")).unwrap();
    let tx = Tx::begin(&catalog, Access::Write).unwrap();
    tx.set_world_limit("t", Some(1)).unwrap();
    assert_eq!(limit(&catalog), None);
    drop(tx);
    increment(&catalog, Access::Write);
    assert_eq!(limit(&catalog), Some(1));
}

#[test]
fn writers_that_create_the_catalog_at_once_lose_no_update() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("c");
    std::thread::scope(|scope| {
        for access in [Access::Write, Access::WriteUnsynced].repeat(3) {
            scope.spawn(move || {
                let catalog = SqliteCatalog::open(path).unwrap();
                (0..20).for_each(|_| increment(&catalog, access));
            });
        }
    });
    assert_eq!(limit(&SqliteCatalog::open(path).unwrap()), Some(120));
}

#[test]
fn the_catalog_works_after_its_idle_connections_are_closed() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = SqliteCatalog::open(&folder.path().join("c")).unwrap();
    increment(&catalog, Access::Write);
    let log = folder.path().join("c-wal");
    assert!(log.exists());
    close_idle_connections();
    assert!(!log.exists(), "the last connection to close removes the log");
    assert_eq!(limit(&catalog), Some(1));
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("c");
    drop(SqliteCatalog::open(&path).unwrap());
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", FORMAT_VERSION as i64 + 1).unwrap();
    let before = std::fs::read(&path).unwrap();
    assert!(refusal(&path).message.contains(&format!("format version {}", FORMAT_VERSION + 1)));
    assert_eq!(std::fs::read(&path).unwrap(), before);
}

#[test]
fn other_files_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (database, text) = (folder.path().join("database"), folder.path().join("text"));
    rusqlite::Connection::open(&database).unwrap().execute_batch("CREATE TABLE mine (a)").unwrap();
    assert!(refusal(&database).message.contains("not an OntoWorld catalog"));
    std::fs::write(&text, "notes ".repeat(200)).unwrap();
    assert_eq!(refusal(&text).kind, ErrorKind::Corrupt);
}
