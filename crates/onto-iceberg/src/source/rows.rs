//! Scanning a table, one data file at a time, into this workspace's Arrow.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchIterator, RecordBatchReader, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow_iceberg::writer::StreamWriter;
use futures::{StreamExt, TryStreamExt, stream};
use iceberg::arrow::schema_to_arrow_schema;
use iceberg::metadata_columns::{RESERVED_COL_NAME_FILE, is_metadata_column_name};
use iceberg::scan::FileScanTask;
use iceberg::spec::{NestedFieldRef, PrimitiveType, Type};
use iceberg::table::Table;
use onto_io::IcebergSource;
use onto_model::{Error, Result};
use tokio::runtime::Runtime;
use uuid::Uuid;

use super::{explain, fit};

const BATCH_ROWS: usize = 8192;

/// The rows of the table's current snapshot.
pub(super) fn stream(
    runtime: Runtime,
    table: Table,
    source: &IcebergSource,
) -> Result<Box<dyn RecordBatchReader + Send>> {
    let columns: Arc<[_]> = chosen_columns(&table, source.columns.as_deref())?.into();
    let schema = arrow_schema(&columns)?;
    let (name, wanted) = (source.to_string(), schema.clone());
    let tasks =
        stream::once(plan(table.clone(), columns.clone())).map_ok(|tasks| stream::iter(tasks).map(Ok::<_, Error>));
    let files = tasks.try_flatten().and_then(move |task| {
        let (table, columns, schema) = (table.clone(), columns.clone(), wanted.clone());
        async move {
            fit::check(table.file_io(), &task, &columns).await?;
            let reader = table.reader_builder().with_batch_size(BATCH_ROWS).build();
            let batches = reader.read(stream::iter([Ok(task)]).boxed()).map_err(explain)?.stream();
            Ok(batches.map(move |batch| {
                let batch = batch.map_err(explain)?;
                let batch = batch.project(&Vec::from_iter(0..columns.len())).map_err(uncarried)?;
                let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref()).map_err(uncarried)?;
                writer.write(&batch).map_err(uncarried)?;
                decode(&writer.into_inner().map_err(uncarried)?, &columns, &schema)
            }))
        }
    });
    let mut batches = files.try_flatten().boxed();
    let batches = std::iter::from_fn(move || runtime.block_on(batches.next()));
    let batches = batches.map(move |batch| batch.map_err(|error| error.at(&name).into()));
    Ok(Box::new(RecordBatchIterator::new(batches, schema)))
}

fn chosen_columns(table: &Table, names: Option<&[String]>) -> Result<Vec<NestedFieldRef>> {
    let metadata = table.metadata();
    let schema = match metadata.current_snapshot() {
        Some(snapshot) => snapshot.schema(metadata).map_err(explain)?,
        None => metadata.current_schema().clone(),
    };
    let all = schema.as_struct().fields();
    if let Some(name) = names.into_iter().flatten().find(|name| all.iter().all(|column| column.name != **name)) {
        return Err(Error::unknown("column", name, all.iter().map(|column| &column.name)));
    }
    let chosen = all.iter().filter(|column| names.is_none_or(|names| names.contains(&column.name)));
    let checked = chosen.map(|column| match is_metadata_column_name(&column.name) {
        true => Err(Error::invalid(format!("its column {} has a name that Iceberg reserves", column.name))
            .with_hint("rename it, or leave it out with `columns`")),
        false => Ok(column.clone()),
    });
    checked.collect()
}

/// Every file is known before any is read, so that a delete manifest that fails cannot go unnoticed.
async fn plan(table: Table, columns: Arc<[NestedFieldRef]>) -> Result<Vec<FileScanTask>> {
    fit::check_deletes(&table).await?;
    // The library takes a file's columns by their place if their number and types match. One more makes it use ids.
    let names = columns.iter().map(|column| column.name.as_str()).chain([RESERVED_COL_NAME_FILE]);
    let scan = table.scan().select(names).build().map_err(explain)?;
    let mut tasks: Vec<_> = scan.plan_files().await.map_err(explain)?.try_collect().await.map_err(explain)?;
    // The same order on every run, so that an error's row number means something.
    tasks.sort_by_cached_key(|task| (task.data_sequence_number(), task.data_file_path().to_owned()));
    Ok(tasks)
}

fn arrow_schema(columns: &[NestedFieldRef]) -> Result<SchemaRef> {
    let schema = iceberg::spec::Schema::builder().with_fields(columns.to_vec()).build().map_err(explain)?;
    let writer = StreamWriter::try_new(Vec::new(), &schema_to_arrow_schema(&schema).map_err(explain)?);
    let encoded = writer.and_then(StreamWriter::into_inner).map_err(uncarried)?;
    let carried = StreamReader::try_new(encoded.as_slice(), None)?.schema();
    let fields = carried.fields().iter().zip(columns).map(|(field, column)| {
        Field::new(field.name(), if is_uuid(column) { DataType::Utf8 } else { field.data_type().clone() }, true)
    });
    Ok(Arc::new(Schema::new(fields.collect::<Vec<_>>())))
}

fn decode(encoded: &[u8], columns: &[NestedFieldRef], schema: &SchemaRef) -> Result<RecordBatch> {
    let batch = StreamReader::try_new(encoded, None)?.next().ok_or_else(|| uncarried("a batch is missing"))??;
    let arrays = batch.columns().iter().zip(columns).zip(schema.fields()).map(|((values, column), field)| {
        let Some(ids) = values.as_fixed_size_binary_opt().filter(|_| is_uuid(column)) else {
            return cast(values, field.data_type());
        };
        let texts = ids.iter().map(|id| Some(Uuid::from_slice(id?).ok()?.to_string()));
        Ok(Arc::new(StringArray::from_iter(texts)) as ArrayRef)
    });
    Ok(RecordBatch::try_new(schema.clone(), arrays.collect::<Result<_, _>>()?)?)
}

fn is_uuid(column: &NestedFieldRef) -> bool {
    *column.field_type == Type::Primitive(PrimitiveType::Uuid)
}

fn uncarried(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("cannot pass on its rows: {cause}"))
}
