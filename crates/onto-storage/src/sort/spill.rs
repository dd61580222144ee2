//! Blocks of sorted rows, in memory or in one nameless temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use arrow::array::RecordBatch;
use onto_model::{Error, Result};

use crate::ipc;

pub(super) enum Block {
    Held(RecordBatch),
    Spilled { offset: u64, length: usize },
}

#[derive(Default)]
pub(super) struct Spill(Option<File>);

impl Spill {
    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<Block> {
        let bytes = ipc::encode(batch)?;
        self.with_file(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes).map(|()| Block::Spilled { offset, length: bytes.len() })
        })
    }

    pub(super) fn read(&mut self, block: Block) -> Result<RecordBatch> {
        match block {
            Block::Held(batch) => Ok(batch),
            Block::Spilled { offset, length } => ipc::decode(self.with_file(|file| {
                let mut bytes = Vec::with_capacity(length);
                file.seek(SeekFrom::Start(offset))?;
                file.take(length as u64).read_to_end(&mut bytes).map(|_| bytes)
            })?),
        }
    }

    fn with_file<T>(&mut self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let file = self.0.take().map_or_else(tempfile::tempfile, Ok);
        file.and_then(|file| work(self.0.insert(file))).map_err(|cause| {
            Error::from(cause)
                .at(format!("cannot sort in {}", std::env::temp_dir().display()))
                .with_hint("free some space there, or set TMPDIR to another folder")
        })
    }
}
