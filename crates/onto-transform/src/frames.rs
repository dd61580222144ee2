//! What passes between processes: length-prefixed frames of bytes, JSON and Arrow IPC.
//!
//! A reader may be given anything, since a server's clients write some of these.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use onto_model::{Error, Keys, Result, ipc};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Default)]
pub(crate) struct Frames(pub Vec<u8>);

impl Frames {
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend((bytes.len() as u64).to_le_bytes());
        self.0.extend_from_slice(bytes);
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.bytes(&serde_json::to_vec(value).map_err(|cause| Error::internal(cause.to_string()))?);
        Ok(())
    }

    pub fn batch(&mut self, batch: &RecordBatch) -> Result<()> {
        self.bytes(&ipc::encode(batch)?);
        Ok(())
    }

    pub fn column(&mut self, column: ArrayRef) -> Result<()> {
        self.batch(&RecordBatch::try_from_iter([("column", column)])?)
    }

    pub fn keys(&mut self, keys: &Keys) -> Result<()> {
        self.column(Arc::new(keys.clone()))
    }
}

pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// JSON takes several times its size once parsed.
    const JSON_LIMIT: usize = 32 << 20;

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let (length, rest) = self.0.split_first_chunk().ok_or_else(malformed)?;
        let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| malformed())?;
        let (frame, rest) = rest.split_at_checked(length).ok_or_else(malformed)?;
        self.0 = rest;
        Ok(frame)
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        let text = Some(self.bytes()?).filter(|text| text.len() <= Self::JSON_LIMIT).ok_or_else(malformed)?;
        serde_json::from_slice(text).map_err(|cause| malformed().with_hint(cause.to_string()))
    }

    pub fn batch(&mut self) -> Result<RecordBatch> {
        ipc::decode(self.bytes()?.into()).map_err(|cause| malformed().with_hint(cause.message))
    }

    pub fn column(&mut self) -> Result<ArrayRef> {
        self.batch()?.columns().first().cloned().ok_or_else(malformed)
    }

    pub fn keys(&mut self) -> Result<Keys> {
        self.column()?.as_binary_opt().filter(|keys| keys.null_count() == 0).cloned().ok_or_else(malformed)
    }
}

pub(crate) fn malformed() -> Error {
    Error::invalid("a message between a run and the process that computes it is malformed")
        .with_hint("both must be of the same version of OntoWorld")
}
