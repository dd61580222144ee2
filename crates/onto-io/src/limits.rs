//! The largest input that is read. `docs/import.md` states the same figures.

use arrow::datatypes::DataType;
use onto_model::{Error, Result};

/// Of one row of a text file, and so of any field in it.
pub(crate) const ROW_BYTES: usize = 64 << 20;
pub(crate) const COLUMNS: usize = onto_model::schema::MAX_PROPERTIES;
/// Of lists, maps and structs in a Parquet or Arrow column.
const DEPTH: usize = 100;
/// Of all the parts of a workbook, unzipped.
pub(crate) const WORKBOOK_BYTES: u64 = 2 << 30;

pub(crate) fn row_too_long() -> Error {
    Error::invalid(format!("a row is longer than the limit of {} MiB", ROW_BYTES >> 20))
        .with_hint("look for a quote or bracket that is never closed")
}

pub(crate) fn is_row_too_long(error: &Error) -> bool {
    error.message.ends_with(&row_too_long().message)
}

pub(crate) fn check_columns(count: usize) -> Result<()> {
    if count > COLUMNS {
        return Err(Error::invalid(format!("there are more columns than the limit of {COLUMNS}"))
            .with_hint("keep values that have no fixed name in one map or json property"));
    }
    Ok(())
}

pub(crate) fn check_depth(kind: &DataType) -> Result<()> {
    let mut level = vec![kind];
    for _ in 0..=DEPTH {
        level = level.into_iter().flat_map(children).collect();
    }
    if level.is_empty() { Ok(()) } else { Err(Error::invalid(format!("it nests deeper than the limit of {DEPTH}"))) }
}

fn children(kind: &DataType) -> Vec<&DataType> {
    match kind {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => vec![item.data_type()],
        DataType::Map(entries, _) => vec![entries.data_type()],
        DataType::Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        DataType::Dictionary(_, values) => vec![values],
        _ => Vec::new(),
    }
}
