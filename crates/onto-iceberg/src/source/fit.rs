//! Refusing the files that the `iceberg` crate would read wrongly.
//!
//! It gives null for a column whose stored type it does not expect, matches the fields of a struct by their place,
//! and takes the columns of a file with no ids by their place too. It also misses the deletes of a partition whose
//! type has changed, and the default of a nested column.

use arrow::datatypes::{DataType, Field, TimeUnit};
use iceberg::io::FileIO;
use iceberg::scan::FileScanTask;
use iceberg::spec::{
    DataContentType, DataFileFormat, ManifestContentType, NestedField, NestedFieldRef, PartitionField, PrimitiveType,
    TableMetadata, Type,
};
use iceberg::table::Table;
use onto_model::{Error, Result};
use parquet::arrow::{PARQUET_FIELD_ID_META_KEY, parquet_to_arrow_schema};
use parquet::basic::Type as PhysicalType;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader};
use parquet::schema::types::SchemaDescPtr;

use super::explain;

const REWRITE: &str = "have the table's own engine rewrite its files, as Spark's rewrite_data_files does";

/// Checks that each delete file of the current snapshot will be matched with its data files.
pub(super) async fn check_deletes(table: &Table) -> Result<()> {
    let metadata = table.metadata();
    let Some(snapshot) = metadata.current_snapshot() else { return Ok(()) };
    for manifest in table.manifest_list_reader(snapshot).load().await.map_err(explain)?.entries() {
        if manifest.content == ManifestContentType::Deletes
            && (manifest.has_added_files() || manifest.has_existing_files())
            && let Some(spec) = metadata.partition_spec_by_id(manifest.partition_spec_id)
            && let Some(field) = spec.fields().iter().find(|field| has_changed_type(metadata, field))
        {
            let why = format!("it has delete files, and the type of its partition field {} has changed", field.name);
            return Err(Error::invalid(why).with_hint(REWRITE));
        }
    }
    Ok(())
}

/// Checks that one data file, with its deletes, gives these columns as they are.
pub(super) async fn check(files: &FileIO, task: &FileScanTask, columns: &[NestedFieldRef]) -> Result<()> {
    let refuse = |why: String| Error::invalid(format!("{} {why}", task.data_file_path())).with_hint(REWRITE);
    let refuse_column = |column: &NestedField, why: &str| {
        Error::invalid(format!("the column {} cannot be read: {} {why}", column.name, task.data_file_path()))
            .with_hint(format!("leave it out with `columns`, or {REWRITE}"))
    };
    if task.data_file_format() != DataFileFormat::Parquet {
        return Err(refuse(format!("is {}, and only Parquet is read", task.data_file_format())));
    }
    if task.deletes().iter().any(|file| file.file_type == DataContentType::EqualityDeletes) {
        return Err(refuse("has equality deletes, which are not supported".into()));
    }
    let stored = stored_schema(files, task).await.map_err(|error| error.at(task.data_file_path()))?;
    let schema = parquet_to_arrow_schema(&stored, None).map_err(|cause| refuse(format!("cannot be read: {cause}")))?;
    let has_ids = schema.fields().first().is_some_and(|field| id_of(field).is_some());
    let mapping = task.name_mapping().map(|mapping| mapping.fields());
    if !has_ids && mapping.is_none() {
        return Err(refuse("has no field ids, and the table has no name mapping".into()));
    }
    let mut absent: Vec<_> = columns.iter().collect();
    for (field, raw) in schema.fields().iter().zip(stored.root_schema().get_fields()) {
        let mapped = || mapping?.iter().find(|mapped| mapped.names().contains(field.name()))?.field_id();
        let id = if has_ids { id_of(field) } else { mapped() };
        let Some(column) = columns.iter().find(|column| Some(column.id) == id) else { continue };
        absent.retain(|other| other.id != column.id);
        let is_old_timestamp = raw.is_primitive()
            && raw.get_physical_type() == PhysicalType::INT96
            && matches!(*column.field_type, Type::Primitive(PrimitiveType::Timestamp | PrimitiveType::Timestamptz));
        if !is_old_timestamp && !fits(field.data_type(), &column.field_type) {
            return Err(refuse_column(column, "stores it in an earlier or other form than the table's"));
        }
    }
    match absent.iter().find(|column| column.initial_default.is_some() && !column.field_type.is_primitive()) {
        Some(column) => Err(refuse_column(column, "lacks it, and the default of a nested column is not supported")),
        None => Ok(()),
    }
}

fn has_changed_type(metadata: &TableMetadata, field: &PartitionField) -> bool {
    let sources = metadata.schemas_iter().filter_map(|schema| schema.field_by_id(field.source_id));
    let mut types = sources.filter_map(|source| field.transform.result_type(&source.field_type).ok());
    types.next().is_some_and(|first| types.any(|other| other != first))
}

async fn stored_schema(files: &FileIO, task: &FileScanTask) -> Result<SchemaDescPtr> {
    let damaged = || Error::invalid("it is not a whole Parquet file");
    let file = files.new_input(task.data_file_path()).map_err(explain)?.reader().await.map_err(explain)?;
    let end = task.file_size_in_bytes().checked_sub(FOOTER_SIZE as u64).ok_or_else(damaged)?;
    let tail = file.read(end..task.file_size_in_bytes()).await.map_err(explain)?;
    let length = FooterTail::try_from(&*tail).map_err(|_| damaged())?.metadata_length();
    let footer = file.read(end.checked_sub(length as u64).ok_or_else(damaged)?..end).await.map_err(explain)?;
    Ok(ParquetMetaDataReader::decode_metadata(&footer).map_err(|_| damaged())?.file_metadata().schema_descr_ptr())
}

fn id_of(field: &Field) -> Option<i32> {
    field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok()
}

fn fits(stored: &DataType, declared: &Type) -> bool {
    let same = |stored: &Field, declared: &NestedField| {
        id_of(stored) == Some(declared.id) && fits(stored.data_type(), &declared.field_type)
    };
    match (stored, declared) {
        (_, Type::Primitive(declared)) => widens(stored, declared),
        (DataType::List(item), Type::List(list)) => same(item, &list.element_field),
        (DataType::Map(entries, _), Type::Map(map)) => match entries.data_type() {
            DataType::Struct(pair) => {
                matches!(&pair[..], [key, value] if same(key, &map.key_field) && same(value, &map.value_field))
            }
            _ => false,
        },
        (DataType::Struct(fields), Type::Struct(declared)) => {
            // Arrow's cast goes by name where it can, so a name must not have passed to another field.
            let kept_name = |field: &Field, id| declared.field_by_name(field.name()).is_none_or(|named| named.id == id);
            let mut pairs = fields.iter().zip(declared.fields());
            fields.len() == declared.fields().len() && pairs.all(|(old, new)| same(old, new) && kept_name(old, new.id))
        }
        _ => false,
    }
}

fn widens(stored: &DataType, declared: &PrimitiveType) -> bool {
    use {DataType as A, PrimitiveType as I};
    match (stored, declared) {
        (A::Decimal128(digits, places), I::Decimal { precision, scale }) => {
            u32::from(*digits) <= *precision && u32::try_from(*places) == Ok(*scale)
        }
        (A::FixedSizeBinary(length), I::Fixed(declared)) => u64::try_from(*length) == Ok(*declared),
        (A::Boolean, I::Boolean)
        | (A::Int8 | A::Int16 | A::Int32, I::Int | I::Long)
        | (A::Int64, I::Long)
        | (A::Float32, I::Float | I::Double)
        | (A::Float64, I::Double)
        | (A::Date32, I::Date)
        | (A::Time64(TimeUnit::Microsecond), I::Time)
        | (A::Timestamp(TimeUnit::Microsecond, None), I::Timestamp)
        | (A::Timestamp(TimeUnit::Microsecond, Some(_)), I::Timestamptz)
        | (A::Timestamp(TimeUnit::Nanosecond, None), I::TimestampNs)
        | (A::Timestamp(TimeUnit::Nanosecond, Some(_)), I::TimestamptzNs)
        | (A::Utf8, I::String)
        | (A::Binary, I::Binary)
        | (A::FixedSizeBinary(16), I::Uuid) => true,
        _ => false,
    }
}
