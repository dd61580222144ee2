use onto_model::{ErrorKind, Keys};
use onto_storage::Tuning;

use crate::support::*;

#[test]
fn a_flipped_bit_anywhere_gives_the_right_rows_or_names_the_file() {
    let (folder, empty) = table(Tuning { inline_bytes: 0, ..Tuning::tiny() }, &[ID], Some(GROUP));
    let edits = numbered(20);
    let table = write(&write(&empty, &edits[..18], &Default::default()), &edits[18..], &Default::default());
    let keys = Keys::from_iter_values(edits.iter().map(|(_, row)| key_of(table.entity(), row)));
    let look_up = || read(&uncached(&table).get(&keys)?);
    let right = look_up().unwrap();
    let mut refusals = 0;
    for path in std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()) {
        let whole = std::fs::read(&path).unwrap();
        for at in (0..whole.len()).step_by(97) {
            let mut damaged = whole.clone();
            damaged[at] ^= 4;
            std::fs::write(&path, damaged).unwrap();
            let errors = [look_up().map(|rows| assert_eq!(rows, right)).err(), Some(table.verify().unwrap_err())];
            for error in errors.into_iter().flatten() {
                assert_eq!(error.kind, ErrorKind::Corrupt);
                assert!(error.message.contains(path.to_str().unwrap()), "{error}");
                refusals += 1;
            }
        }
        std::fs::write(&path, whole).unwrap();
    }
    assert!(refusals > 100, "{refusals}");
}
