//! Giving a column its type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, StringBuilder, new_null_array};
use arrow::compute::{CastOptions, cast, cast_with_options, concat, nullif};
use arrow::datatypes::DataType;
use onto_model::{Error, PropertyType, Result, Value, conform, value};

use super::cell::CellReader;
use crate::cells::Cells;
use crate::table::Column;

/// Takes the row and the reason for each cell that does not fit.
pub(super) type Complain<'a> = &'a mut dyn FnMut(usize, Error);

/// The column as the reader's type, with nulls for the cells that do not fit.
pub(super) fn typed(column: &Column, reader: &CellReader<'_>, complain: Complain<'_>) -> Result<ArrayRef> {
    match column {
        Column::Cells(cells) => of_cells(cells, reader, complain),
        Column::Arrow(array) => fit(&with_options(array, reader)?, reader.kind, 0, complain),
    }
}

fn of_cells(cells: &Cells, reader: &CellReader<'_>, complain: Complain<'_>) -> Result<ArrayRef> {
    macro_rules! each {
        ($read:ident) => {
            cells.iter().enumerate().map(|(row, cell)| {
                reader.$read(cell).unwrap_or_else(|error| {
                    complain(row, error);
                    Default::default()
                })
            })
        };
    }
    Ok(match reader.kind {
        PropertyType::String => {
            let mut texts = StringBuilder::with_capacity(cells.len(), cells.text().len());
            texts.extend(each!(string));
            Arc::new(texts.finish())
        }
        PropertyType::Int => Arc::new(each!(int).collect::<Int64Array>()),
        PropertyType::Float => Arc::new(each!(float).collect::<Float64Array>()),
        kind => value::to_array(&each!(value).collect::<Vec<Value>>(), kind)?,
    })
}

/// Applies the options that mean something for a column that has a type.
fn with_options(array: &ArrayRef, reader: &CellReader<'_>) -> Result<ArrayRef> {
    let options = reader.options;
    let is_text = PropertyType::of_arrow(array.data_type()) == Some(PropertyType::String);
    match (array.data_type(), reader.zone) {
        (DataType::Timestamp(unit, None), Some(zone)) if *reader.kind == PropertyType::Timestamp => {
            let zoned = DataType::Timestamp(*unit, Some(zone.name().into()));
            Ok(cast_with_options(array, &zoned, &CastOptions { safe: false, ..Default::default() })?)
        }
        _ if is_text && (options.trim || !options.null.is_empty()) => {
            let texts = cast(array, &DataType::Utf8)?;
            let texts =
                texts.as_string::<i32>().iter().map(|text| if options.trim { text.map(str::trim) } else { text });
            let texts: arrow::array::StringArray = texts.collect();
            let is_null = BooleanArray::from_unary(&texts, |text| options.null.iter().any(|null| null == text));
            Ok(nullif(&texts, &is_null)?)
        }
        _ => Ok(array.clone()),
    }
}

/// Conforms the array whole, or else in parts, down to the single rows that do not fit.
fn fit(array: &ArrayRef, kind: &PropertyType, first_row: usize, complain: Complain<'_>) -> Result<ArrayRef> {
    const PARTS: usize = 64;
    let rows = array.len();
    match conform(array, kind) {
        Ok(fitted) => Ok(fitted),
        Err(error) if rows <= 1 => {
            complain(first_row, error);
            Ok(new_null_array(&kind.arrow(), rows))
        }
        Err(_) => {
            let step = rows.div_ceil(PARTS);
            let part =
                |start: usize| fit(&array.slice(start, step.min(rows - start)), kind, first_row + start, complain);
            let parts = (0..rows).step_by(step).map(part).collect::<Result<Vec<_>>>()?;
            Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
        }
    }
}
