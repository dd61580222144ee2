//! Writing one Parquet file.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, RecordBatch, UInt32Array};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Schema};
use onto_model::{Digest, Error, PropertyId, PropertyType, Result, key};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Encoding};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::{BLOCK_BYTES, CHECKSUMS, FENCES, ParquetRef};
use crate::{FileKind, Objects, Tuning, distinct_keys, parquet_field};

/// A column's name, field id and values.
pub(crate) type Column<'a> = (&'a str, u32, ArrayRef);

/// Writes a durable file. With `sort_keys`, its pages can be searched.
pub(crate) fn write(
    objects: &Objects,
    columns: Vec<Column>,
    page_rows: usize,
    sort_keys: Option<&BinaryArray>,
) -> Result<ParquetRef> {
    let fields = columns.iter().map(|(name, id, values)| {
        let kind = PropertyType::of_arrow(values.data_type());
        let kind = kind.ok_or_else(|| Error::internal(format!("{name} is of no property's type")))?;
        Ok(parquet_field(name, PropertyId(*id), &kind, values.null_count() > 0))
    });
    let schema = Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
    let values = columns.iter().zip(schema.fields()).map(|(column, field)| cast(&column.2, field.data_type()));
    let batch = RecordBatch::try_new(schema.clone(), values.collect::<Result<_, _>>()?)?;
    let properties = properties(&batch, page_rows, objects.tuning())?;
    let fences = sort_keys.map(|keys| {
        (0..batch.num_rows()).step_by(page_rows).map(|row| hex::encode(keys.value(row))).collect::<Vec<_>>().join(",")
    });
    let (bytes, tail) = encode(&batch, properties, fences).map_err(|cause| Error::internal(cause.to_string()))?;
    let object = objects.put_file(FileKind::Parquet, &bytes)?;
    Ok(ParquetRef { object, tail: tail as u64, tail_hash: Digest::of(&bytes[tail..]) })
}

fn encode(
    batch: &RecordBatch,
    properties: WriterProperties,
    fences: Option<String>,
) -> Result<(Vec<u8>, usize), ParquetError> {
    let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options)?;
    writer.write(batch)?;
    writer.flush()?;
    writer.sync()?;
    let tail = writer.inner().len();
    let sums = writer.inner().chunks(BLOCK_BYTES).flat_map(|block| crc32fast::hash(block).to_be_bytes());
    let sums = hex::encode(sums.collect::<Vec<_>>());
    writer.append_key_value_metadata(KeyValue::new(CHECKSUMS.into(), sums));
    if let Some(fences) = fences {
        writer.append_key_value_metadata(KeyValue::new(FENCES.into(), fences));
    }
    Ok((writer.into_inner()?, tail))
}

fn properties(batch: &RecordBatch, page_rows: usize, tuning: &Tuning) -> Result<WriterProperties> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_max_row_group_row_count(Some(tuning.batch_rows.next_multiple_of(page_rows)))
        .set_write_batch_size(page_rows)
        .set_data_page_row_count_limit(page_rows)
        .set_dictionary_enabled(false)
        // Every read of one page decodes the dictionary too, so it must stay small.
        .set_dictionary_page_size_limit(16 << 10);
    for (field, values) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let path = || field.name().as_str().into();
        match values.data_type() {
            DataType::Utf8 | DataType::Binary => {
                properties = properties.set_column_encoding(path(), Encoding::DELTA_BYTE_ARRAY);
            }
            DataType::Int64 | DataType::Date32 | DataType::Timestamp(..) => {
                properties = properties.set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED);
            }
            DataType::Float64 | DataType::Decimal128(..) => {}
            _ => continue,
        }
        properties = properties.set_column_dictionary_enabled(path(), has_few_values(values)?);
    }
    Ok(properties.build())
}

fn has_few_values(values: &ArrayRef) -> Result<bool> {
    const SAMPLE: usize = 1024;
    let rows = (0..values.len() as u32).step_by(values.len().div_ceil(SAMPLE).max(1));
    let sample = take(values, &UInt32Array::from_iter_values(rows), None)?;
    let given = sample.len() - sample.null_count();
    Ok(arrow::array::Array::len(&distinct_keys(&[key::encode(&[sample])?])?) * 4 <= given)
}
