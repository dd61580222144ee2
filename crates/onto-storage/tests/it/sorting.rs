use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch};
use onto_storage::{Sorter, Tuning};

#[test]
fn a_sort_that_spills_equals_the_standard_one() {
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        // A shared start, long ties and zero bytes are what an abbreviated key could get wrong.
        let mut key = || [vec![7; rng.usize(3..5) * 6], (0..rng.usize(..4)).map(|_| rng.u8(..3)).collect()].concat();
        let mut keys: Vec<Vec<u8>> = (0..900).map(|_| key()).collect();
        keys[..seed as usize * 45].sort();
        let mut sorter = Sorter::new(&Tuning { batch_rows: 25, ..Tuning::tiny() });
        for part in keys.chunks(13) {
            let column = Arc::new(BinaryArray::from_iter_values(part));
            sorter.push(RecordBatch::try_from_iter([("key", column as _)]).unwrap()).unwrap();
        }
        let batches: Vec<_> = sorter.finish().unwrap().map(Result::unwrap).collect();
        let sorted: Vec<_> =
            batches.iter().flat_map(|batch| batch.column(0).as_binary::<i32>().iter().flatten()).collect();
        keys.sort();
        assert_eq!(sorted, keys, "seed {seed}");
    }
}
