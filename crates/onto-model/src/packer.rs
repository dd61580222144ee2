//! Building a column of short byte strings quickly.

use std::ops::Range;

use arrow::array::BinaryArray;
use arrow::buffer::OffsetBuffer;

use crate::{Error, Result};

/// Builds a [`BinaryArray`] row by row, each row from any number of pieces.
pub struct Packer {
    /// The rows so far, and what there is of the next.
    pub bytes: Vec<u8>,
    offsets: Vec<i32>,
}

impl Packer {
    const WINDOW: usize = 32;

    /// A packer with room for this many rows and bytes.
    pub fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity(bytes + Self::WINDOW), offsets }
    }

    /// Adds a piece of `source` to the row.
    #[inline(always)]
    pub fn copy(&mut self, source: &[u8], piece: Range<usize>) {
        // A copy of fixed size is a couple of instructions, where one of any size is a call.
        match source[piece.start..].first_chunk::<{ Self::WINDOW }>() {
            Some(window) if piece.len() <= Self::WINDOW => {
                let end = self.bytes.len() + piece.len();
                self.bytes.extend_from_slice(window);
                self.bytes.truncate(end);
            }
            _ => self.bytes.extend_from_slice(&source[piece]),
        }
    }

    /// Adds a row of `source` to the row, without its first `skipped` bytes.
    #[inline(always)]
    pub fn copy_row(&mut self, source: &BinaryArray, row: usize, skipped: usize) {
        let offsets = source.value_offsets();
        self.copy(source.value_data(), offsets[row] as usize + skipped..offsets[row + 1] as usize);
    }

    /// Ends the row.
    #[inline(always)]
    pub fn end_row(&mut self) {
        self.offsets.push(self.bytes.len() as i32);
    }

    /// The rows.
    pub fn finish(self) -> Result<BinaryArray> {
        i32::try_from(self.bytes.len()).map_err(|_| Error::invalid("more than 2 GiB of keys in one batch"))?;
        Ok(BinaryArray::try_new(OffsetBuffer::new(self.offsets.into()), self.bytes.into(), None)?)
    }
}

/// The bytes of an array's own rows, which a slice has fewer of than its buffer.
pub fn byte_length(values: &BinaryArray) -> usize {
    let offsets = values.value_offsets();
    (offsets[offsets.len() - 1] - offsets[0]) as usize
}
