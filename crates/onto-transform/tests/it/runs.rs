//! Which calls a run makes, what it lands, and what it costs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use onto_core::MAIN;
use onto_model::{ErrorKind, Value};
use onto_storage::Tuning;
use onto_transform::*;

use crate::shop::*;

#[test]
fn only_the_owners_of_a_changed_row_are_computed() {
    let (shop, transform) = (Shop::new(6, Tuning::tiny()), spending());
    assert_eq!(shop.run(&*transform).into_result().unwrap().mode, RunMode::Full);
    assert_eq!(transform.take_calls(), [vec![0], vec![1, 2, 3, 4, 5]]);

    edit(&shop.world, "Payment", &[("id", 8), ("customer_id", 1)]);
    let before = shop.world.head(MAIN).unwrap().commit().id;
    let commit = shop.run(&*transform).into_result().unwrap().commit.unwrap();
    assert_eq!(transform.take_calls(), [[1, 4]]);
    assert_eq!([shop.customer(1, "spent"), shop.customer(4, "spent")], [Value::Int(6), Value::Int(4)]);
    assert_eq!((shop.world.head(MAIN).unwrap().commit().id, commit.parents.clone()), (commit.id, vec![before]));

    assert_eq!(shop.run(&*transform).mode, RunMode::UpToDate);
    assert!(transform.take_calls().is_empty());
    assert_eq!(shop.world.branches().unwrap().len(), 1);
}

#[test]
fn workers_read_the_unpublished_result_of_the_step_before() {
    for tuning in [Tuning::default(), Tuning::tiny()] {
        let (shop, second) = (Shop::new(40, tuning), doubling());
        let transforms: [Arc<dyn Transform>; 2] = [second.clone(), spending()];
        let runner = shop.runner(RunOptions { workers: Some(2), shard_size: Some(3), ..RunOptions::default() });
        for result in runner.run_all(&transforms).unwrap() {
            assert_eq!(result.into_result().unwrap().processed_count, 40);
        }
        assert_eq!(*second.shipped_shards.lock(), 13);
        assert!((0..40).all(|id| shop.customer(id, "doubled") == Value::Int(4 * id)));

        (0..7).for_each(|id| edit(&shop.world, "Payment", &[("id", 10 * id), ("cents", 1000)]));
        runner.run_all(&transforms).unwrap();
        assert_eq!(*second.shipped_shards.lock(), 15);
        assert!((0..7).all(|n| shop.customer(5 * n, "doubled") == Value::Int(2000 + 10 * n)));
    }
}

#[test]
fn results_beyond_the_memory_budget_spill_and_come_back() {
    let shop = Shop::new(600, Tuning { memory_bytes: 16 * 1024, ..Tuning::default() });
    let transform = spending();
    shop.run(&*transform).into_result().unwrap();
    assert!((0..600).all(|id| shop.customer(id, "spent") == Value::Int(2 * id)));
}

/// Runs `spending` while somebody else makes one edit to customer 1.
fn race(on_conflict: OnConflict, entity: &'static str, values: [(&'static str, i64); 2]) -> (Shop, TransformResult) {
    let shop = Shop::new(3, Tuning::default());
    let (world, edited) = (shop.world.clone(), AtomicBool::new(false));
    let transform = Closure::new(TransformSpec { on_conflict, ..spending_spec() }, move |context| {
        if !edited.swap(true, Ordering::Relaxed) {
            edit(&world, entity, &values);
        }
        sum_payments(context)
    });
    let result = shop.run(&*transform);
    assert_eq!(shop.world.branches().unwrap().len(), 1);
    (shop, result)
}

#[test]
fn each_conflict_mode_settles_a_moved_target_in_its_own_way() {
    let other_cell = [("id", 1), ("doubled", 7)];
    let (shop, merged) = race(OnConflict::PropertyLevel, "Customer", other_cell);
    assert_eq!(merged.error, None);
    assert_eq!([shop.customer(1, "spent"), shop.customer(1, "doubled")], [Value::Int(2), Value::Int(7)]);

    let (shop, rejected) = race(OnConflict::Reject, "Customer", other_cell);
    assert_eq!(rejected.error.map(|error| error.kind), Some(ErrorKind::Conflict));
    assert_eq!(shop.customer(2, "spent"), Value::Null);

    let (_, same_cell) = race(OnConflict::PropertyLevel, "Customer", [("id", 1), ("spent", 7)]);
    assert!(same_cell.error.unwrap().message.contains("spent of Customer 1"));

    let input = [("id", 2), ("cents", 50)];
    let (shop, stale) = race(OnConflict::Reject, "Payment", input);
    assert_eq!((stale.error, shop.customer(1, "spent")), (None, Value::Int(2)));
    assert_eq!(shop.run(&*spending()).processed_count, 1);

    let (shop, retried) = race(OnConflict::Retry, "Payment", input);
    assert_eq!((retried.error, shop.customer(1, "spent")), (None, Value::Int(51)));
    assert_eq!(shop.world.runs(None, 10).unwrap().len(), 1);
}

#[test]
fn several_writes_to_one_key_fold_in_order() {
    let shop = Shop::new(3, Tuning::default());
    let spec = TransformSpec::new("edits").output(Output::new("out", "Customer").properties(&["spent", "doubled"]));
    let transform = Closure::new(spec, |context| {
        context.update("out", &[1.into()], record(&[("spent", 1), ("doubled", 1)]))?;
        context.create("out", record(&[("id", 8), ("spent", 8)]))?;
        assert!(context.update("out", &[2.into()], [("doubled", 5.into()), ("spent", "text".into())]).is_err());
        context.update("out", &[1.into()], record(&[("spent", 2)]))?;
        context.create("out", record(&[("id", 9)]))?;
        context.update("out", &[8.into()], record(&[("doubled", 16)]))?;
        context.delete("out", &[9.into()])
    });
    assert_eq!(shop.run(&*transform).into_result().unwrap().processed_count, 3);
    let both = |id| [shop.customer(id, "spent"), shop.customer(id, "doubled")];
    assert_eq!([both(1), both(8)], [[2, 1], [8, 16]].map(|pair| pair.map(Value::Int)));
    assert_eq!(both(2), [Value::Null, Value::Null]);
    assert_eq!(shop.world.head(MAIN).unwrap().get("Customer", &[9.into()]).unwrap(), None);
}

#[test]
fn deleting_most_of_a_type_that_it_does_not_own_is_refused() {
    let shop = Shop::new(4, Tuning::default());
    let spec = TransformSpec { max_change_ratio: Some(0.5), ..TransformSpec::new("purge") }
        .input(Input::new("payments", "Payment"))
        .output(Output::new("out", "Payment").properties(&[]));
    let purge = |count: i64| {
        let compute = move |context: &Context| (0..count).try_for_each(|id| context.delete("out", &[id.into()]));
        shop.run(&*Closure::new(spec.clone(), compute)).error
    };
    assert!(purge(5).unwrap().message.contains("5 of the 8 Payment"));
    assert_eq!(purge(4), None);
}

#[test]
fn an_incremental_run_reads_no_more_in_a_larger_world() {
    let pages_decoded = |customers: i64| {
        let shop = Shop::new(customers, Tuning { page_rows: 8, min_fold_rows: 64, ..Tuning::default() });
        let transform = spending();
        shop.run(&*transform).into_result().unwrap();
        edit(&shop.world, "Payment", &[("id", 100), ("cents", 1)]);
        let cold = shop.reopen();
        let result = Runner::new(&cold, MAIN, RunOptions::default()).run(&*transform).unwrap();
        assert_eq!((result.error, result.processed_count), (None, 1));
        cold.store().cache().stats().pages_decoded
    };
    let (small, large) = (pages_decoded(200), pages_decoded(3_200));
    assert!(small > 0 && large < 2 * small, "{small} pages, then {large}");
}
