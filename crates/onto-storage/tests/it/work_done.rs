use onto_model::{PropertyType, Value, value};
use onto_storage::{IoStats, Op, Table, Tuning};

use crate::support::*;

const ROWS: i64 = 40_000;

fn loaded() -> (tempfile::TempDir, Table, u64) {
    let tuning = Tuning { page_rows: 256, batch_rows: 2048, segment_rows: 8192, ..Tuning::default() };
    let (folder, empty) = table(tuning, &[ID], Some(GROUP));
    let table = write(&empty, &numbered(ROWS), &Default::default());
    let size = stats(&table).bytes_written;
    (folder, uncached(&table), size)
}

fn stats(table: &Table) -> IoStats {
    table.objects().cache().stats()
}

#[test]
fn small_work_costs_a_few_pages() {
    let (_folder, table, _) = loaded();
    let edit = (Op::Update, Row::from([(ID, "thing-777".into()), (SCORE, Value::Float(-1.0))]));
    let edited = write(&table, &[edit], &Default::default());
    let changed: usize = edited.changes_since(&table, None, None).unwrap().map(|batch| batch.unwrap().len()).sum();
    let group = edited.find(GROUP, &value::to_array([&"group-5".into()], &PropertyType::String).unwrap()).unwrap();
    assert_eq!((changed, read(&group).unwrap().len()), (1, 10));
    assert!(stats(&table).bytes_written < 1000, "{:?}", stats(&table));
    assert!(stats(&table).pages_decoded <= 12, "{:?}", stats(&table));
}

#[test]
fn writing_the_same_rows_again_stores_nothing() {
    let (_folder, table, _) = loaded();
    assert_eq!(write(&table, &numbered(ROWS), &Default::default()).state(), table.state());
    assert_eq!(stats(&table).bytes_written, 0);
}

#[test]
fn a_bulk_write_to_one_property_shares_the_others() {
    let (_folder, table, size) = loaded();
    let score = |(_, row): (Op, Row)| (Op::Update, Row::from([(ID, row[&ID].clone()), (SCORE, Value::Float(0.5))]));
    let scored = write(&table, &numbered(ROWS).into_iter().map(score).collect::<Vec<_>>(), &Default::default());
    assert!(stats(&table).bytes_written * 10 < size, "{:?} of {size}", stats(&table));
    assert!(read_chunks(&scored.scan().unwrap()).unwrap().iter().all(|row| row[&SCORE] == Value::Float(0.5)));
}

#[test]
fn the_cache_keeps_within_its_budget() {
    let tuning = Tuning { memory_bytes: 400_000, page_rows: 64, ..Tuning::default() };
    let (_folder, empty) = table(tuning, &[ID], None);
    let table = write(&empty, &numbered(ROWS / 2), &Default::default());
    for chunk in table.scan().unwrap() {
        (0..chunk.len()).step_by(64).for_each(|row| drop(chunk.record(row).unwrap()));
    }
    assert!((1..=100_000).contains(&stats(&table).cached_bytes), "{:?}", stats(&table));
}
