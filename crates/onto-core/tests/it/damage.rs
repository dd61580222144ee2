//! Damaged files and catalog rows give an error that names them, never wrong rows.

use std::fs;

use onto_catalog::{Access, Catalog, Cell, SqliteCatalog};
use onto_core::World;
use onto_model::ErrorKind::Corrupt;
use onto_model::{Error, Monitor};

use crate::support::*;

/// A bank with segments, column files and layers, and the accounts at `main~2`, `main~1` and `main`.
fn bank_with_history() -> (Bank, Vec<Accounts>) {
    let bank = Bank::new();
    let states = [(0..12, 1), (0..12, 2), (3..5, 3)].map(|(ids, balance)| {
        put(&bank.world, "main", ids, balance);
        rows(&bank.world, "main")
    });
    gc_unpublished(&bank.world);
    (bank, states.into())
}

fn gc_unpublished(world: &World) {
    world.gc(Default::default()).unwrap();
}

/// The errors of reading each state. A read that succeeds must be right.
fn read_all(world: &World, states: &[Accounts]) -> Vec<Error> {
    let read = |(back, expected): (usize, &Accounts)| {
        let seen = world.snapshot(&format!("main~{back}")).and_then(|snapshot| try_rows(&snapshot));
        seen.map(|seen| assert_eq!(&seen, expected)).err()
    };
    states.iter().rev().enumerate().filter_map(read).collect()
}

#[test]
fn a_file_that_is_altered_cut_short_or_missing_is_named() {
    let (bank, states) = bank_with_history();
    let mut random = fastrand::Rng::with_seed(1);
    let mut failed_reads = 0;
    assert_eq!(bank.world.verify(&Monitor::default()).unwrap().files, bank.files().len() as u64);
    for file in bank.files() {
        let (whole, name) = (fs::read(&file).unwrap(), file.file_name().unwrap().to_str().unwrap());
        let flip = |_| {
            let mut bytes = whole.clone();
            bytes[random.usize(..whole.len())] ^= 1 << random.u8(..8);
            Some(bytes)
        };
        for damaged in (0..6 * scale()).map(flip).chain([Some(whole[..whole.len() / 2].to_vec()), None]) {
            damaged.map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes)).unwrap();
            for error in read_all(&bank.reopen(), &states) {
                refused::<()>(Err(error), Corrupt, name);
                failed_reads += 1;
            }
            // This handle has everything cached, and must not trust it.
            refused(bank.world.verify(&Monitor::default()), Corrupt, name);
        }
        fs::write(&file, whole).unwrap();
    }
    assert!(failed_reads > 0);
    bank.world.verify(&Monitor::default()).unwrap();
}

#[test]
fn an_altered_row_of_the_catalog_is_found_and_gc_removes_nothing_because_of_it() {
    let (bank, states) = bank_with_history();
    let catalog = SqliteCatalog::open(&bank.folder.path().join("catalog.sqlite")).unwrap();
    let session = catalog.begin(Access::Read).unwrap();
    let mut objects = Vec::new();
    let mut collect = |row: &dyn onto_catalog::Row| match (row.cell(0)?, row.cell(1)?) {
        (Cell::Integer(number), Cell::Blob(content)) => {
            objects.push((number, content.to_vec()));
            Ok(())
        }
        other => panic!("{other:?}"),
    };
    session.query("SELECT number, content FROM objects WHERE content IS NOT NULL", &[], &mut collect).unwrap();
    let change = |sql: &str, parameters: &[Cell<'_>]| {
        let session = catalog.begin(Access::WriteUnsynced).unwrap();
        assert!(session.execute(sql, parameters).unwrap() > 0);
        session.commit().unwrap();
    };
    let store = |number, content: &[u8]| {
        change("UPDATE objects SET content = ?2 WHERE number = ?1", &[Cell::Integer(number), Cell::Blob(content)]);
    };

    let files = bank.files();
    assert!(objects.len() > 8);
    for (number, whole) in objects {
        let mut damaged = whole.clone();
        damaged[whole.len() * 3 / 4] ^= 1;
        store(number, &damaged);
        for error in read_all(&bank.reopen(), &states) {
            refused::<()>(Err(error), Corrupt, "in the catalog");
        }
        refused(bank.world.verify(&Monitor::default()), Corrupt, "in the catalog");
        assert!(bank.reopen().gc(Default::default()).err().is_none_or(|error| error.kind == Corrupt));
        assert_eq!(bank.files(), files);
        store(number, &whole);
    }
    bank.world.verify(&Monitor::default()).unwrap();

    change("UPDATE commits SET record = replace(record, 'Edit accounts', 'Edit nothing')", &[]);
    refused(bank.world.verify(&Monitor::default()), Corrupt, "does not match its id");
    refused(bank.reopen().snapshot("main"), Corrupt, "does not match its id");
}
