//! One record batch as bytes, and its size in memory.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::buffer::Buffer;
use arrow::ipc::MetadataVersion;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use onto_model::{Error, Result};

pub(crate) fn encode(batch: &RecordBatch) -> Result<Vec<u8>> {
    let options = IpcWriteOptions::try_new(8, false, MetadataVersion::V5)?;
    let mut writer = StreamWriter::try_new_with_options(Vec::new(), batch.schema_ref(), options)?;
    writer.write(batch)?;
    Ok(writer.into_inner()?)
}

pub(crate) fn decode(bytes: Vec<u8>) -> Result<RecordBatch> {
    StreamDecoder::new().decode(&mut Buffer::from_vec(bytes))?.ok_or_else(|| Error::internal("an empty Arrow stream"))
}

/// A batch of columns known by their place.
pub(crate) fn batch_of(columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    Ok(RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|column| ("", column, true)))?)
}

/// The bytes of its own rows, not those of the buffers that a slice shares.
pub(crate) fn size_of(batch: &RecordBatch) -> usize {
    let size = |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or(column.get_array_memory_size());
    batch.columns().iter().map(size).sum()
}
