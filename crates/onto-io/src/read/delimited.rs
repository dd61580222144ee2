//! CSV and its relatives: finding the dialect.

use std::io::Read;
use std::ops::ControlFlow;

use onto_model::{Error, Result};

use super::Expected;
use super::grid::{self, Layout, Row};
use super::input::{Input, not_utf8};
use super::records::Dialect;
use crate::cells::Mark;
use crate::table::Table;
use crate::{Format, ReadOptions, limits, options};

const USUAL_DELIMITERS: [u8; 4] = *b",;\t|";
const SNIFFED_BYTES: u64 = 16 << 10;

pub(super) fn open(input: Input, format: Format, options: &ReadOptions, expected: &Expected) -> Result<Table> {
    let mut start = Vec::new();
    input.text()?.take(SNIFFED_BYTES).read_to_end(&mut start).map_err(|cause| Error::from(cause).at(&input.name))?;
    // UTF-16 with no byte-order mark is valid UTF-8 that is half NULs.
    if start.iter().take(2).any(|byte| *byte == 0) {
        return Err(not_utf8().at(&input.name));
    }
    let declared = match start.as_slice() {
        [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => Some(*delimiter),
        _ => None,
    };
    let first_line = options.header_row.unwrap_or(if declared.is_some() { 2 } else { 1 });
    let sample_of = |dialect: Dialect| grid::sample(|visit| dialect.read(&input, first_line, visit));
    let usual = if format == Format::Tsv { b'\t' } else { b',' };
    let delimiter = options::delimiter(options.delimiter.as_deref())?
        .or(declared)
        .or_else(|| {
            if expected.columns.is_empty() { None } else { by_header(&input, first_line, usual, options, expected) }
        })
        .or_else(|| sniff(&start))
        .unwrap_or(usual);

    let mut dialect = Dialect::new(delimiter, options);
    let mut sample = sample_of(dialect)?;
    if is_spaced(grid::from_header(&sample, options, expected)) {
        dialect.is_spaced = true;
        sample = sample_of(dialect)?;
    }
    let rows = grid::from_header(&sample, options, expected);
    if quotes_everything(rows, delimiter) {
        // Such a writer has no bare field for null, so its quotes say nothing.
        dialect.quoted = if options.null.is_empty() { Mark::Plain } else { Mark::Text };
    }
    let layout = Layout::of_fields(rows, options).map_err(|error| error.at(&input.name))?;
    let name = input.name.clone();
    let table = layout.into_table(name, move |visit| dialect.read(&input, first_line, visit));
    Ok(Table { unit: "line", has_semicolons: delimiter == b';', ..table })
}

/// The first delimiter that splits an early row into several expected names, else the first that gives one.
fn by_header(input: &Input, first_line: u64, usual: u8, options: &ReadOptions, expected: &Expected) -> Option<u8> {
    let mut best = None;
    for delimiter in std::iter::once(usual).chain(USUAL_DELIMITERS.into_iter().filter(|other| *other != usual)) {
        let (mut matches, mut rows) = (0, 0);
        let tried = Dialect::new(delimiter, options).read(input, first_line, &mut |row| {
            matches = row.matches(expected).max(matches);
            rows += 1;
            Ok(if matches > 1 || rows > grid::TITLE_ROWS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        });
        if matches > 1 || tried.is_err_and(|error| limits::is_row_too_long(&error)) {
            return Some(delimiter);
        }
        best = best.or((matches == 1).then_some(delimiter));
    }
    best
}

fn sniff(start: &[u8]) -> Option<u8> {
    let whole_lines = start.iter().rposition(|byte| *byte == b'\n').map_or(start, |end| &start[..=end]);
    let mut present = USUAL_DELIMITERS.into_iter().filter(|delimiter| start.contains(delimiter));
    match (present.next(), present.next()) {
        (only, None) => only,
        _ => {
            let sniffed = csv_nose::Sniffer::new().sniff_bytes(whole_lines).ok()?.dialect.delimiter;
            USUAL_DELIMITERS.contains(&sniffed).then_some(sniffed)
        }
    }
}

fn is_spaced(rows: &[Row]) -> bool {
    let is_padded =
        |row: &Row| row.cells.iter().skip(1).all(|cell| cell.mark == Mark::Plain && cell.text.starts_with(' '));
    rows.first().is_some_and(|header| header.cells.len() > 1 && is_padded(header))
}

fn quotes_everything(rows: &[Row], delimiter: u8) -> bool {
    let needs_quotes = |text: &str| crate::export::needs_quotes(text, delimiter);
    rows.first().is_some_and(|header| header.cells.iter().any(|cell| !needs_quotes(cell.text)))
        && rows.iter().all(|row| row.cells.iter().all(|cell| cell.mark == Mark::Quoted))
}
