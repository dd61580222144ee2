//! The bytes of a file, as the Parquet reader asks for them, after their checksums have matched.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use onto_model::{Error, Result};
use parking_lot::Mutex;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::{BLOCK_BYTES, ParquetRef};
use crate::{FileKind, Objects};

#[derive(Clone)]
pub(super) struct CheckedBytes(Arc<Shared>);

struct Shared {
    objects: Objects,
    file: ParquetRef,
    checksums: Bytes,
    /// Reads run on to this offset, since the pages up to it are all wanted.
    read_ahead: std::ops::Range<u64>,
    /// The offset and content of the last read.
    window: Mutex<(u64, Bytes)>,
    /// Parquet turns errors into text, so the real one waits here.
    failure: Mutex<Option<Error>>,
}

impl CheckedBytes {
    pub(super) fn new(
        objects: &Objects,
        file: &ParquetRef,
        checksums: Bytes,
        read_ahead: std::ops::Range<u64>,
    ) -> Self {
        let (objects, file) = (objects.clone(), file.clone());
        Self(Arc::new(Shared {
            objects,
            file,
            checksums,
            read_ahead,
            window: Mutex::default(),
            failure: Mutex::default(),
        }))
    }

    /// A reader of the page index and footer alone.
    pub(super) fn tail(objects: &Objects, file: &ParquetRef) -> Result<Self> {
        let tail = objects.read_part(&file.object, file.tail..file.object.bytes)?;
        if onto_model::Digest::of(&tail) != file.tail_hash {
            return Err(objects.damaged(&file.object, FileKind::Parquet, "its footer does not match its hash"));
        }
        let reader = Self::new(objects, file, Bytes::new(), 0..0);
        *reader.0.window.lock() = (file.tail, tail);
        Ok(reader)
    }

    /// The error behind a failure of the Parquet reader.
    pub(super) fn explain(&self, cause: impl std::fmt::Display) -> Error {
        let Shared { objects, file, failure, .. } = &*self.0;
        failure.lock().take().unwrap_or_else(|| objects.damaged(&file.object, FileKind::Parquet, cause))
    }

    fn read(&self, start: u64, end: u64) -> Result<Bytes> {
        const BLOCK: u64 = BLOCK_BYTES as u64;
        let Shared { objects, file, checksums, read_ahead, window, .. } = &*self.0;
        let damaged = |why: String| objects.damaged(&file.object, FileKind::Parquet, why);
        let mut window = window.lock();
        if start < window.0 || end > window.0 + window.1.len() as u64 {
            if end > file.tail {
                return Err(damaged(format!("a page at byte {start} lies outside its data")));
            }
            let wanted = if read_ahead.contains(&start) { end.max(read_ahead.end) } else { end };
            let (from, to) = (start / BLOCK * BLOCK, wanted.next_multiple_of(BLOCK).min(file.tail));
            let bytes = objects.read_part(&file.object, from..to)?;
            for (block, data) in (from / BLOCK..).zip(bytes.chunks(BLOCK_BYTES)) {
                let at = 4 * block as usize;
                if checksums.get(at..at + 4) != Some(&crc32fast::hash(data).to_be_bytes()) {
                    return Err(damaged(format!("the block at byte {} does not match its checksum", block * BLOCK)));
                }
            }
            *window = (from, bytes);
        }
        Ok(window.1.slice((start - window.0) as usize..(end - window.0) as usize))
    }
}

impl Length for CheckedBytes {
    fn len(&self) -> u64 {
        self.0.file.object.bytes
    }
}

impl ChunkReader for CheckedBytes {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let end = if start < self.0.file.tail { self.0.file.tail } else { self.len() };
        self.get_bytes(start, end.saturating_sub(start) as usize).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.read(start, start + length as u64).map_err(|error| {
            let message = error.to_string();
            *self.0.failure.lock() = Some(error);
            ParquetError::General(message)
        })
    }
}
