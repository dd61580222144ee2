//! Parquet field ids, by which other engines tell columns apart.

use arrow::datatypes::{DataType, Field};
use onto_model::{PropertyId, PropertyType};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

/// The ids of the fields inside lists and maps start here.
const FIRST_NESTED: u32 = 1_000_000_000;
/// Each level of a map takes two ids.
const PER_PROPERTY: u32 = 2 * PropertyType::MAX_DEPTH as u32;
/// The properties from this id on have no room for nested ids below those that Iceberg reserves.
pub const MAX_NESTING_ID: u32 = 35_000_000;

/// A property's column, with an id on it and on each field inside it.
pub fn parquet_field(name: &str, id: PropertyId, kind: &PropertyType, nullable: bool) -> Field {
    if id.0 >= MAX_NESTING_ID {
        return numbered(Field::new(name, kind.arrow(), nullable), id.0);
    }
    let first = FIRST_NESTED + id.0 * PER_PROPERTY;
    numbered(Field::new(name, nested(kind, first), nullable), id.0)
}

/// The ids of a field and of those inside it, outermost first.
pub fn field_ids(field: &Field) -> Vec<u32> {
    let own = field.metadata().get(PARQUET_FIELD_ID_META_KEY).and_then(|id| id.parse().ok());
    let inside = match field.data_type() {
        DataType::List(inner) | DataType::Map(inner, _) => field_ids(inner),
        DataType::Struct(fields) => fields.iter().flat_map(|inner| field_ids(inner)).collect(),
        _ => Vec::new(),
    };
    own.into_iter().chain(inside).collect()
}

fn numbered(field: Field, id: u32) -> Field {
    field.with_metadata([(PARQUET_FIELD_ID_META_KEY, id.to_string())])
}

fn nested(kind: &PropertyType, first: u32) -> DataType {
    match kind {
        PropertyType::List(item) => {
            let element = Field::new("element", nested(item, first + 1), true);
            DataType::List(numbered(element, first).into())
        }
        PropertyType::Map(item) => {
            let key = numbered(Field::new("key", DataType::Utf8, false), first);
            let value = numbered(Field::new("value", nested(item, first + 2), true), first + 1);
            DataType::Map(Field::new_struct("key_value", vec![key, value], false).into(), false)
        }
        scalar => scalar.arrow(),
    }
}
