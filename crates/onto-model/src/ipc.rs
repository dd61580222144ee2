//! A table as an Arrow IPC stream.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, RecordBatch, make_array};
use arrow::buffer::Buffer;
use arrow::compute::kernels::length::length;
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, UInt64Type};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::root_as_message;
use arrow::ipc::writer::StreamWriter;

use crate::{Error, Result};

const CONTINUATION: [u8; 4] = [0xff; 4];
/// A column of nulls takes no bytes, so only this bounds its length.
const FREE_VALUES: u64 = 1 << 20;
/// Dictionaries, views and runs store a value once for any number of rows, and each row later gets a copy.
const MOST_UNPACKED_BYTES: u64 = 1 << 30;

/// A whole stream of one batch.
pub fn encode(batch: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
    writer.write(&without_unused_text(batch)?)?;
    Ok(writer.into_inner()?)
}

/// A slice of views would otherwise carry all the text of the array that it was cut from.
fn without_unused_text(batch: &RecordBatch) -> Result<RecordBatch> {
    if batch.num_columns() == 0 {
        return Ok(batch.clone());
    }
    let columns = batch.columns().iter().map(|column| -> ArrayRef {
        match column.data_type() {
            DataType::Utf8View => Arc::new(column.as_string_view().gc()),
            DataType::BinaryView => Arc::new(column.as_binary_view().gc()),
            _ => column.clone(),
        }
    });
    Ok(RecordBatch::try_new(batch.schema(), columns.collect())?)
}

/// The table in a whole stream, which anybody may have written.
pub fn decode(stream: Buffer) -> Result<RecordBatch> {
    // Arrow's reader validates the arrays that it builds, but panics on some faults in their description.
    let read = catch_unwind(AssertUnwindSafe(|| check_sizes(&stream).and_then(|()| read(stream.clone()))));
    let batch = read.unwrap_or_else(|_| Err(Error::invalid("its parts do not fit together")))?;
    let columns: Vec<_> = batch.columns().iter().map(Array::to_data).collect();
    if unpacked_bytes(&columns)? > MOST_UNPACKED_BYTES {
        return Err(Error::invalid(format!("its repeated values come to more than {MOST_UNPACKED_BYTES} bytes")));
    }
    Ok(batch)
}

/// The bytes that shared values would take if each row had its own: exact for text, and otherwise an upper bound.
fn unpacked_bytes(arrays: &[ArrayData]) -> Result<u64> {
    arrays.iter().try_fold(0u64, |total, data| {
        let stored = || data.child_data().iter().map(|child| child.get_buffer_memory_size() as u64).sum::<u64>();
        let bytes = match data.data_type() {
            DataType::Dictionary(_, values) if values.is_primitive() => 0,
            DataType::Dictionary(_, values) if values.is_string() || values.is_binary() => text_bytes(data)?,
            DataType::Utf8View | DataType::BinaryView => text_bytes(data)?,
            DataType::Dictionary(..)
            | DataType::RunEndEncoded(..)
            | DataType::ListView(_)
            | DataType::LargeListView(_) => {
                unpacked_bytes(data.child_data())?.saturating_add(stored()).saturating_mul(data.len() as u64)
            }
            _ => unpacked_bytes(data.child_data())?,
        };
        Ok(total.saturating_add(bytes))
    })
}

fn text_bytes(data: &ArrayData) -> Result<u64> {
    let lengths = cast(&length(&make_array(data.clone()))?, &DataType::UInt64)?;
    Ok(lengths.as_primitive::<UInt64Type>().iter().flatten().fold(0, u64::saturating_add))
}

fn read(mut rest: Buffer) -> Result<RecordBatch> {
    let (mut decoder, mut batches) = (StreamDecoder::new(), Vec::new());
    while let Some(batch) = decoder.decode(&mut rest)? {
        batches.push(batch);
    }
    decoder.finish()?;
    match batches.as_slice() {
        [only] => Ok(only.clone()),
        _ => Ok(concat_batches(&decoder.schema().ok_or_else(|| Error::invalid("it has no schema"))?, &batches)?),
    }
}

/// Refuses a stream that claims far more memory than it takes, before any is set aside.
fn check_sizes(stream: &[u8]) -> Result<()> {
    let cut_short = || Error::invalid("it is cut short");
    let (mut rest, mut values) = (stream, 0u64);
    while !rest.is_empty() {
        let framed = rest.strip_prefix(&CONTINUATION).unwrap_or(rest);
        let (size, framed) = framed.split_first_chunk().ok_or_else(cut_short)?;
        let (header, body) = framed.split_at_checked(u32::from_le_bytes(*size) as usize).ok_or_else(cut_short)?;
        if header.is_empty() {
            break;
        }
        let message = root_as_message(header).map_err(|_| Error::invalid("a message's header is damaged"))?;
        let batch = message.header_as_record_batch().or_else(|| message.header_as_dictionary_batch()?.data());
        if let Some(batch) = batch {
            if batch.compression().is_some() {
                return Err(Error::invalid("it is compressed"));
            }
            let lengths = batch.nodes().into_iter().flatten().map(|node| node.length());
            let longest = lengths.chain([batch.length()]).map(i64::cast_unsigned).max();
            values = values.saturating_add(longest.unwrap_or_default());
        }
        rest = usize::try_from(message.bodyLength()).ok().and_then(|end| body.get(end..)).ok_or_else(cut_short)?;
    }
    if values > FREE_VALUES + 8 * stream.len() as u64 {
        return Err(Error::invalid(format!("its {} bytes claim to hold {values} values", stream.len())));
    }
    Ok(())
}
