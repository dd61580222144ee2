//! Encoding data files and position delete files.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{Schema, SchemaRef};
use bytes::Bytes;
use iceberg::metadata_columns::{RESERVED_FIELD_ID_DELETE_FILE_PATH, RESERVED_FIELD_ID_DELETE_FILE_POS};
use onto_model::{PropertyId, PropertyType, Result};
use onto_storage::parquet_field;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::unwritable;

/// Rows encoded at a time. It is fixed, so that the same rows give the same bytes on every server.
pub(super) const BATCH_ROWS: usize = 8192;
/// A file is held in memory until it is whole, so one is ended at about this size.
const FILE_BYTES: usize = 64 << 20;

/// A file as a manifest lists it.
pub(super) struct Listed {
    pub address: String,
    pub bytes: u64,
    pub rows: u64,
}

/// One Parquet file on its way.
pub(super) struct Encoder {
    schema: SchemaRef,
    writer: ArrowWriter<Vec<u8>>,
    rows: u64,
}

impl Encoder {
    pub fn new(schema: &SchemaRef) -> Result<Self> {
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), options).map_err(unwritable)?;
        Ok(Self { schema: schema.clone(), writer, rows: 0 })
    }

    /// Adds columns that differ from the file's only in the names and ids of their fields.
    pub fn add(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let columns = columns.iter().zip(self.schema.fields()).map(|(values, field)| cast(values, field.data_type()));
        let batch = RecordBatch::try_new(self.schema.clone(), columns.collect::<Result<_, _>>()?)?;
        self.rows += batch.num_rows() as u64;
        self.writer.write(&batch).map_err(unwritable)
    }

    pub fn finish(self) -> Result<Bytes> {
        self.writer.into_inner().map(Bytes::from).map_err(unwritable)
    }

    fn is_full(&self) -> bool {
        self.writer.bytes_written() + self.writer.memory_size() >= FILE_BYTES
    }
}

/// Writes any number of rows as files of a bounded size. `save` stores one, and gives its address.
pub(super) fn write_files(
    schema: &SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    mut save: impl FnMut(Bytes) -> Result<String>,
) -> Result<Vec<Listed>> {
    let (mut batches, mut files) = (batches.fuse(), Vec::new());
    loop {
        let mut encoder = Encoder::new(schema)?;
        while !encoder.is_full()
            && let Some(batch) = batches.next()
        {
            encoder.add(batch?.columns())?;
        }
        if encoder.rows == 0 {
            return Ok(files);
        }
        let (rows, content) = (encoder.rows, encoder.finish()?);
        files.push(Listed { bytes: content.len() as u64, rows, address: save(content)? });
    }
}

/// A file that deletes these rows, which ascend, from the data file at `address`.
pub(super) fn position_deletes(address: &str, positions: &[u64]) -> Result<Bytes> {
    let field = |name, id: i32, kind| parquet_field(name, PropertyId(id.cast_unsigned()), kind, false);
    let mut encoder = Encoder::new(&Arc::new(Schema::new(vec![
        field("file_path", RESERVED_FIELD_ID_DELETE_FILE_PATH, &PropertyType::String),
        field("pos", RESERVED_FIELD_ID_DELETE_FILE_POS, &PropertyType::Int),
    ])))?;
    for positions in positions.chunks(BATCH_ROWS) {
        encoder.add(&[
            Arc::new(StringArray::from_iter_values(std::iter::repeat_n(address, positions.len()))),
            Arc::new(Int64Array::from_iter_values(positions.iter().map(|position| position.cast_signed()))),
        ])?;
    }
    encoder.finish()
}
