//! Reading distant files in large blocks, so that neighbouring pages and columns share a request.

use std::ops::Range;

use bytes::Bytes;
use onto_model::Result;

use crate::cache::Part;
use crate::{FileKind, ObjectRef, Objects};

/// Gives a range of a Parquet file from cached blocks, with at most one request for those that are missing.
pub(crate) fn read(objects: &Objects, file: &ObjectRef, range: Range<u64>, block_bytes: u64) -> Result<Bytes> {
    // The cache must have room for a block of each of several columns.
    let size = block_bytes.min(objects.tuning().cache_bytes() as u64 / 32);
    let first = range.start / size;
    let cached = |number| objects.cache().get::<Bytes>(file.id, Part::Block { number }).map(|block| (*block).clone());
    let mut blocks: Vec<Option<Bytes>> = (first..range.end.div_ceil(size)).map(cached).collect();

    if let (Some(from), Some(to)) = (blocks.iter().position(Option::is_none), blocks.iter().rposition(Option::is_none))
    {
        let span = (first + from as u64) * size..((first + to as u64 + 1) * size).min(file.bytes);
        let fetched = objects.fetch(file.id, FileKind::Parquet, span)?;
        let missing = (first..).zip(&mut blocks).skip(from);
        for ((number, slot), block) in missing.zip(fetched.chunks(size as usize)) {
            // A copy, so that evicting a block frees it.
            let block = slot.insert(Bytes::copy_from_slice(block)).clone();
            let bytes = block.len();
            objects.cache().insert(file.id, Part::Block { number }, block, bytes);
        }
    }

    let blocks: Vec<Bytes> = blocks.into_iter().flatten().collect();
    let whole = if let [only] = blocks.as_slice() { only.clone() } else { blocks.concat().into() };
    let within = (range.start - first * size) as usize..(range.end - first * size) as usize;
    match whole.get(within.clone()) {
        Some(_) => Ok(whole.slice(within)),
        None => Err(objects.damaged(file, FileKind::Parquet, "it is cut short")),
    }
}
