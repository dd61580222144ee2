//! The chunks of a load, set aside until it is whole, so that a slow client keeps no worker waiting.

use std::io::{Read, Seek, Write};
use std::sync::Arc;

use onto_model::{Error, Result};
use onto_proto::v1;
use prost::Message;
use tempfile::SpooledTempFile;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// More than this goes to a temporary file.
const IN_MEMORY_BYTES: usize = 4 << 20;

/// The bytes that all of a server's spools may take together. Clones share them.
#[derive(Clone)]
pub(in crate::grpc) struct Space {
    free: Arc<Semaphore>,
    limit: usize,
}

impl Space {
    pub fn new(limit: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS))), limit }
    }

    fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        let taken = u32::try_from(bytes).ok().and_then(|bytes| self.free.clone().try_acquire_many_owned(bytes).ok());
        taken.ok_or_else(|| {
            Error::quota(format!("the loads on their way to the server have reached its limit of {} bytes", self.limit))
                .with_hint("load fewer rows at a time, or ask the operator to raise --max-loading")
        })
    }
}

pub(super) struct Spool {
    space: Space,
    /// A failure frees the chunks at once, and is reported when they are read.
    stored: Result<Stored>,
}

struct Stored {
    file: SpooledTempFile,
    chunks: u64,
    taken: Option<OwnedSemaphorePermit>,
}

impl Spool {
    pub fn new(space: Space) -> Self {
        Self { space, stored: Ok(Stored { file: SpooledTempFile::new(IN_MEMORY_BYTES), chunks: 0, taken: None }) }
    }

    pub fn push(&mut self, chunk: &v1::LoadChunk) {
        if let Ok(stored) = &mut self.stored
            && let Err(error) = stored.push(chunk, &self.space)
        {
            self.stored = Err(error);
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.space.clone());
    }

    /// Gives the chunks and leaves it empty. Their space is free once they are dropped.
    pub fn take_chunks(&mut self) -> Result<impl Iterator<Item = Result<v1::LoadChunk>> + Send + use<>> {
        let empty = Self::new(self.space.clone());
        let mut stored = std::mem::replace(self, empty).stored?;
        stored.file.rewind()?;
        Ok((0..stored.chunks).map(move |_| stored.read()))
    }
}

impl Stored {
    fn push(&mut self, chunk: &v1::LoadChunk, space: &Space) -> Result<()> {
        let bytes = chunk.encode_to_vec();
        let more = space.take(size_of::<usize>() + bytes.len())?;
        match &mut self.taken {
            Some(taken) => taken.merge(more),
            None => self.taken = Some(more),
        }
        let written = self.file.write_all(&bytes.len().to_le_bytes()).and_then(|()| self.file.write_all(&bytes));
        self.chunks += 1;
        written.map_err(|cause| Error::from(cause).at("the server's temporary folder"))
    }

    fn read(&mut self) -> Result<v1::LoadChunk> {
        let mut length = [0; size_of::<usize>()];
        self.file.read_exact(&mut length)?;
        let mut bytes = vec![0; usize::from_le_bytes(length)];
        self.file.read_exact(&mut bytes)?;
        v1::LoadChunk::decode(bytes::Bytes::from(bytes))
            .map_err(|cause| Error::io(format!("the server's temporary file is damaged: {cause}")))
    }
}
