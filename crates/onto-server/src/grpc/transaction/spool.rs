//! The chunks of a load, set aside until it is whole, so that a slow client keeps no worker waiting.

use std::io::{Read, Seek, Write};

use onto_model::{Error, Result};
use onto_proto::v1;
use prost::Message;
use tempfile::SpooledTempFile;

/// More than this goes to a temporary file.
const IN_MEMORY_BYTES: usize = 4 << 20;

pub(super) struct Spool {
    /// The first failure to write, which is reported when the chunks are read.
    file: std::io::Result<SpooledTempFile>,
    chunks: u64,
}

impl Default for Spool {
    fn default() -> Self {
        Self { file: Ok(SpooledTempFile::new(IN_MEMORY_BYTES)), chunks: 0 }
    }
}

impl Spool {
    pub fn push(&mut self, chunk: &v1::LoadChunk) {
        let Ok(file) = &mut self.file else { return };
        let bytes = chunk.encode_to_vec();
        match file.write_all(&bytes.len().to_le_bytes()).and_then(|()| file.write_all(&bytes)) {
            Ok(()) => self.chunks += 1,
            Err(cause) => self.file = Err(cause),
        }
    }

    pub fn into_chunks(self) -> Result<impl Iterator<Item = Result<v1::LoadChunk>> + Send> {
        let mut file = self.file.map_err(|cause| Error::from(cause).at("the server's temporary folder"))?;
        file.rewind()?;
        Ok((0..self.chunks).map(move |_| {
            let mut length = [0; size_of::<usize>()];
            file.read_exact(&mut length)?;
            let mut bytes = vec![0; usize::from_le_bytes(length)];
            file.read_exact(&mut bytes)?;
            v1::LoadChunk::decode(bytes::Bytes::from(bytes))
                .map_err(|cause| Error::io(format!("the server's temporary file is damaged: {cause}")))
        }))
    }
}
