//! Opening a file of any format as a [`Table`].

mod columnar;
mod delimited;
mod grid;
mod input;
mod json;
mod records;
mod sheet;
mod workbook;

use std::path::Path;

use foldhash::HashSet;
use onto_model::{Error, Result};

use crate::table::Table;
use crate::{Format, ReadOptions, names};
pub(crate) use columnar::of_stream;
use input::Input;
pub(crate) use input::{copy_of_pipe, is_standard, name_of};
pub(crate) use workbook::sheet_names;

/// What the reader is looking for, which helps to find the sheet, the delimiter and the header.
#[derive(Debug, Default)]
pub(crate) struct Expected {
    type_name: String,
    columns: HashSet<String>,
}

impl Expected {
    pub fn new<'a>(type_name: &str, columns: impl IntoIterator<Item = &'a str>) -> Self {
        Self { type_name: type_name.into(), columns: columns.into_iter().map(names::fold).collect() }
    }

    fn has_column(&self, name: &str) -> bool {
        !self.columns.is_empty() && self.columns.contains(&names::fold(name))
    }
}

/// Reads the header of a file, or of standard input if the path is `-`.
pub(crate) fn open(path: &Path, options: &ReadOptions, expected: &Expected) -> Result<Table> {
    if options.format == Some(Format::Iceberg) {
        return Err(iceberg_needs_a_pipeline());
    }
    let input = Input::open(path, options)?;
    // Exports are often misnamed, and a binary format's first bytes leave no doubt.
    let format = match options.format.or(Format::of_magic(&input.start)).or(Format::of_path(path)) {
        Some(format) => format,
        None => json::format_of(&input)?.unwrap_or(Format::Csv),
    };
    match format {
        Format::Csv | Format::Tsv => delimited::open(input, format, options, expected),
        Format::Json | Format::Jsonl => json::open(input, format, expected),
        Format::Parquet => columnar::open_parquet(input),
        Format::Arrow => columnar::open_arrow(input),
        Format::Xlsx => workbook::open(input, options, expected),
        Format::Iceberg => Err(iceberg_needs_a_pipeline()),
    }
}

fn iceberg_needs_a_pipeline() -> Error {
    Error::invalid("an Iceberg table is read by a pipeline")
        .with_hint("give it one with iceberg = { path = \"FOLDER\" }")
}
