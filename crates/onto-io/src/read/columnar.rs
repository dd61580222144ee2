//! Parquet and Arrow, whose columns already have types.

use std::fmt::Display;
use std::io::BufReader;
use std::sync::Arc;

use arrow::array::RecordBatchReader;
use arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use arrow::error::ArrowError;
use arrow::ipc::reader::{FileReader, StreamReader};
use onto_model::{Error, PropertyType, Result, slices};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type as PhysicalType;

use super::input::Input;
use crate::limits;
use crate::table::{BATCH_BYTES, BATCH_ROWS, Header, RawBatch, Rows, Sink, Table};

/// A caller's stream, which is read on the caller's thread.
pub(crate) fn of_stream(reader: Box<dyn RecordBatchReader + Send>, name: &str) -> Result<Table> {
    let headers = headers(&reader.schema(), name)?;
    let mut rows_before = 0;
    let batches = reader.flat_map(|batch| match batch {
        // A data frame may come as one huge batch, which a cast would copy whole.
        Ok(batch) => slices(batch, BATCH_ROWS).map(Ok).collect(),
        Err(cause) => vec![Err(Error::from(cause))],
    });
    let rows = Rows::Once(Box::new(batches.map(move |batch| Ok(RawBatch::of_arrow(&batch?, &mut rows_before)))));
    Ok(Table {
        name: name.into(),
        unit: "row",
        headers,
        has_semicolons: false,
        found_header: None,
        left_out: None,
        rows,
    })
}

pub(super) fn open_parquet(input: Input) -> Result<Table> {
    let metadata = ArrowReaderMetadata::load(&input.file()?, ArrowReaderOptions::new());
    let metadata = metadata.and_then(with_int96_as_micros).map_err(|cause| damaged(&input, "Parquet", cause))?;
    let groups = metadata.metadata().row_groups().iter();
    let row_bytes = groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).max().unwrap_or(0);
    let batch_rows = (BATCH_BYTES / usize::try_from(row_bytes).unwrap_or(0).max(1)).clamp(1, BATCH_ROWS);
    let (name, headers) = (input.name.clone(), headers(metadata.schema(), &input.name)?);
    let scan = move |sink: Sink<'_>| {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(input.file()?, metadata.clone());
        let reader = builder.with_batch_size(batch_rows).build().map_err(|cause| damaged(&input, "Parquet", cause))?;
        pour(reader, sink, |cause| damaged(&input, "Parquet", cause))
    };
    Ok(Table::new(name, headers, Arc::new(scan)))
}

/// In nanoseconds, the default, an old-style timestamp after 2262 wraps round without an error.
fn with_int96_as_micros(metadata: ArrowReaderMetadata) -> parquet::errors::Result<ArrowReaderMetadata> {
    let stored = metadata.parquet_schema().root_schema().get_fields();
    let fields = metadata.schema().fields().iter().zip(stored).map(|(field, stored)| {
        match stored.is_primitive() && stored.get_physical_type() == PhysicalType::INT96 {
            true => Arc::new(Field::clone(field).with_data_type(DataType::Timestamp(TimeUnit::Microsecond, None))),
            false => field.clone(),
        }
    });
    let schema = Schema::new(fields.collect::<Vec<_>>());
    if schema.fields() == metadata.schema().fields() {
        return Ok(metadata);
    }
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), ArrowReaderOptions::new().with_schema(schema.into()))
}

pub(super) fn open_arrow(input: Input) -> Result<Table> {
    let (name, headers) = (input.name.clone(), headers(&arrow_reader(&input)?.schema(), &input.name)?);
    let scan = move |sink: Sink<'_>| pour(arrow_reader(&input)?, sink, |cause| damaged(&input, "Arrow", cause));
    Ok(Table::new(name, headers, Arc::new(scan)))
}

fn arrow_reader(input: &Input) -> Result<Box<dyn RecordBatchReader>> {
    let file = BufReader::new(input.file()?);
    let reader: Result<Box<dyn RecordBatchReader>, _> = match input.start.as_slice() {
        [0xff, 0xff, 0xff, 0xff, ..] => StreamReader::try_new(file, None).map(|reader| Box::new(reader) as _),
        _ => FileReader::try_new(file, None).map(|reader| Box::new(reader) as _),
    };
    reader.map_err(|cause| damaged(input, "Arrow", cause))
}

fn pour(reader: impl RecordBatchReader, sink: Sink<'_>, explain: impl Fn(ArrowError) -> Error) -> Result<()> {
    let mut rows_before = 0;
    for batch in reader {
        slices(batch.map_err(&explain)?, BATCH_ROWS)
            .try_for_each(|slice| sink(RawBatch::of_arrow(&slice, &mut rows_before)))?;
    }
    Ok(())
}

fn headers(schema: &Schema, name: &str) -> Result<Vec<Header>> {
    limits::check_columns(schema.fields().len()).map_err(|error| error.at(name))?;
    let headers = schema.fields().iter().map(|field| {
        limits::check_depth(field.data_type()).map_err(|error| error.at(format!("{name}, column {}", field.name())))?;
        Ok(Header { name: field.name().clone(), kind: PropertyType::of_field(field) })
    });
    headers.collect()
}

fn damaged(input: &Input, format: &str, cause: impl Display) -> Error {
    Error::invalid(format!("{} cannot be read as {format}: {cause}", input.name))
        .with_hint("check that the file is whole, or name its real format with --format")
}
