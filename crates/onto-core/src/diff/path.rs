//! Candidate keys from the commits between two states.
//!
//! Each commit lists what it changed from its first parent, and first parents make a tree.
//! So the path through that tree names every key that can differ.

use arrow::array::Array;
use onto_model::{EntityType, Keys, Result};
use onto_storage::distinct_keys;

use super::ChangedKeys;
use crate::Snapshot;

/// Reading one commit's keys takes about as long as comparing this many rows.
const ROWS_PER_COMMIT: u64 = 8;
const MOST_COMMITS: u64 = 10_000;

/// `None` if a commit on the path does not list its keys, or if following it would cost more than `budget` rows.
pub(super) fn keys_between(old: &Snapshot, new: &Snapshot, entity: &EntityType, budget: u64) -> Result<Option<Keys>> {
    let mut ends = [old, new].map(|side| (side, side.commit().clone()));
    let (mut found, mut commits, mut rows) = (Vec::new(), 0, 0);
    while ends[0].1.id != ends[1].1.id {
        let (side, commit) = &mut ends[usize::from(ends[1].1.generation > ends[0].1.generation)];
        let keys = ChangedKeys::load(side, commit.id)?.and_then(|changed| changed.of(entity));
        let (Some(keys), Some(parent)) = (keys, commit.parents.first()) else { return Ok(None) };
        commits += 1;
        rows += keys.len() as u64;
        if rows > budget || commits > (2 + budget / ROWS_PER_COMMIT).min(MOST_COMMITS) {
            return Ok(None);
        }
        found.push(keys);
        *commit = side.ancestor(*parent)?;
    }
    distinct_keys(&found).map(Some)
}
