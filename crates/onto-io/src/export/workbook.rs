//! Workbooks. A value is a number or date cell where that holds it exactly, and text otherwise; text is never a formula.

use std::ops::Range;

use arrow::datatypes::Schema;
use onto_model::{Error, Result, Value};
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use super::{Batches, Out, for_each_row};
use crate::WriteOptions;

/// The whole numbers of at most 15 digits.
const EXACT: Range<u128> = 0..1_000_000_000_000_000;
/// 1970-01-01 as a spreadsheet counts days.
const UNIX_EPOCH: f64 = 25_569.0;
/// Before March 1900, spreadsheets have no dates or disagree about them.
const FIRST_DAY: f64 = 61.0;
const MICROS_PER_DAY: f64 = 86_400e6;

struct Formats {
    date: Format,
    timestamp: Format,
}

pub(super) fn write(out: Out<'_>, schema: &Schema, batches: Batches<'_>, options: &WriteOptions) -> Result<()> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet_with_constant_memory().map_err(explain)?;
    if let Some(name) = &options.sheet {
        sheet.set_name(name).map_err(explain)?;
    }
    sheet.set_formula_result_default("").set_freeze_panes(1, 0).map_err(explain)?;
    let bold = Format::new().set_bold();
    for (column, field) in (0..=u16::MAX).zip(schema.fields()) {
        let width = if field.data_type().is_temporal() { 20 } else { field.name().chars().count().clamp(12, 40) + 2 };
        sheet.set_column_width(column, width as f64).map_err(explain)?;
        sheet.write_string_with_format(0, column, field.name(), &bold).map_err(explain)?;
    }
    let formats = Formats {
        date: Format::new().set_num_format("yyyy-mm-dd"),
        timestamp: Format::new().set_num_format("yyyy-mm-dd hh:mm:ss"),
    };
    let mut row = 0;
    for_each_row(batches, schema, |values| {
        row += 1;
        (0..=u16::MAX).zip(values).zip(schema.fields()).try_for_each(|((column, value), field)| {
            let place = |cause| explain(cause).at(format_args!("row {}, column {}", row + 1, field.name()));
            write_cell(sheet, row, column, value, &formats).map_err(place)
        })
    })?;
    workbook.save_to_writer(out).map_err(explain)
}

fn write_cell(sheet: &mut Worksheet, row: u32, column: u16, value: &Value, formats: &Formats) -> Result<(), XlsxError> {
    let serial = match value {
        Value::Date(days) => Some((f64::from(*days), &formats.date)),
        Value::Timestamp(at) if at % 1_000_000 == 0 => Some((*at as f64 / MICROS_PER_DAY, &formats.timestamp)),
        _ => None,
    };
    match (value, serial) {
        (_, Some((days, format))) if days + UNIX_EPOCH >= FIRST_DAY => {
            sheet.write_number_with_format(row, column, days + UNIX_EPOCH, format)
        }
        (Value::Null, _) => return Ok(()),
        (Value::Bool(flag), _) => sheet.write_boolean(row, column, *flag),
        (Value::Int(int), _) if EXACT.contains(&int.unsigned_abs().into()) => {
            sheet.write_number(row, column, *int as f64)
        }
        (Value::Float(float), _) if float.is_finite() => sheet.write_number(row, column, *float),
        (Value::Decimal { units, scale: 0.. }, _) if EXACT.contains(&units.unsigned_abs()) => {
            sheet.write_number(row, column, value.to_string().parse().unwrap_or(f64::NAN))
        }
        // The writer drops empty text, which would then read as null.
        (Value::String(text), _) if text.is_empty() => sheet.write_formula(row, column, "=\"\""),
        _ => sheet.write_string(row, column, value.to_string()),
    }
    .map(drop)
}

fn explain(cause: XlsxError) -> Error {
    let too_big = |what: &str| Error::invalid(what).with_hint("export to CSV or Parquet, which have no such limit");
    match cause {
        XlsxError::RowColumnLimitError => too_big("a sheet holds at most 1,048,576 rows and 16,384 columns"),
        XlsxError::MaxStringLengthExceeded => too_big("a spreadsheet cell holds at most 32,767 characters"),
        XlsxError::IoError(cause) => cause.into(),
        other => Error::invalid(format!("cannot write the workbook: {other}")),
    }
}
