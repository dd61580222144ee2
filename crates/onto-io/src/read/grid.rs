//! Finding the table in a grid of cells that people have laid out: titles, a header, gaps and totals.

use std::ops::ControlFlow;
use std::sync::Arc;

use onto_model::{Error, Result};

use super::Expected;
use crate::ReadOptions;
use crate::cells::{Cell, Cells, Mark};
use crate::table::{Batcher, Header, Sink, Table};

const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;
/// How many filled rows may come before the header.
pub(super) const TITLE_ROWS: usize = 30;
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "summe"];

/// A row of a delimited file or a sheet.
#[derive(Debug, Clone, Default)]
pub(super) struct Row {
    pub line: u64,
    pub cells: Cells,
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(&Row) -> Result<ControlFlow<()>>;

impl Row {
    /// How many of its cells are names that are expected.
    pub fn matches(&self, expected: &Expected) -> usize {
        self.cells.filled().filter(|cell| expected.has_column(cell.text)).count()
    }

    fn is_empty(&self) -> bool {
        // Text that is empty or spaces is a value, where the source took the trouble to say that it is text.
        self.cells.iter().all(|cell| matches!(cell.mark, Mark::Null | Mark::Plain) && cell.is_blank())
    }

    fn filled(&self) -> usize {
        self.cells.filled().count()
    }
}

/// The first rows that hold anything. A fault below the header is left for the scan to report, unless it is
/// costly to reach.
pub(super) fn sample(read: impl FnOnce(Visit<'_>) -> Result<()>) -> Result<Vec<Row>> {
    let (mut rows, mut bytes) = (Vec::new(), 0);
    let outcome = read(&mut |row| {
        if row.filled() > 0 {
            bytes += row.cells.text().len();
            rows.push(row.clone());
        }
        let is_enough = rows.len() >= SAMPLE_ROWS || bytes >= SAMPLE_BYTES;
        Ok(if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    });
    if rows.iter().all(|row| row.filled() < 2) || outcome.as_ref().is_err_and(crate::limits::is_row_too_long) {
        outcome?;
    }
    Ok(rows)
}

/// The rows of a sample from its header on.
pub(super) fn from_header<'a>(sample: &'a [Row], options: &ReadOptions, expected: &Expected) -> &'a [Row] {
    let position = match options.header_row {
        Some(line) => sample.iter().take_while(|row| row.line < line).count(),
        None => by_names(sample, expected).unwrap_or_else(|| by_shape(sample)),
    };
    &sample[position..]
}

/// The first row that is all expected names and has data below it, else the first with the most such names.
fn by_names(sample: &[Row], expected: &Expected) -> Option<usize> {
    let matches: Vec<usize> = sample.iter().take(TITLE_ROWS).map(|row| row.matches(expected)).collect();
    let most = matches.iter().copied().max().filter(|most| *most > 0)?;
    let width = usual_width(sample);
    // In files that were joined, a later header may have more columns. The rows above it are still data.
    let heads_data = |at: usize| matches[at] >= width || (matches[at] > 1 && matches.get(at + 1) == Some(&0));
    (0..matches.len()).find(|&at| matches[at] == most || (matches[at] == sample[at].filled() && heads_data(at)))
}

/// The first row that is as full as the data, or a nearly full row of words just above it.
fn by_shape(sample: &[Row]) -> usize {
    let width = usual_width(sample);
    let full = sample.iter().take(TITLE_ROWS).position(|row| row.filled() >= width).unwrap_or(0);
    let is_words =
        |row: &Row| row.cells.filled().all(|cell| cell.is_typed() && cell.text.contains(char::is_alphabetic));
    let is_nearly_full =
        |row: &Row| row.filled() * 2 > width || (row.filled() + 1 == width && row.cells.get(0).is_blank());
    let above = sample[..full].iter().zip(&sample[1.min(sample.len())..]).rev();
    let touching = above.take_while(|(row, next)| row.line + 1 == next.line && is_nearly_full(row)).count();
    (full - touching..full).find(|position| is_words(&sample[*position])).unwrap_or(full)
}

/// The most cells that two rows both fill, so that neither titles nor one ragged row decide it.
fn usual_width(sample: &[Row]) -> usize {
    let mut widths: Vec<usize> = sample.iter().map(Row::filled).collect();
    widths.sort_unstable();
    widths.iter().rev().nth(1).or(widths.last()).copied().unwrap_or(0)
}

/// Where the table is in a grid.
pub(super) struct Layout {
    header: Row,
    /// The positions of the columns that have a name or any data.
    columns: Vec<usize>,
    /// The positions of the others, which must stay empty.
    gaps: Vec<usize>,
    /// How many fields a row of a delimited file may have.
    widths: Option<std::ops::RangeInclusive<usize>>,
    /// The user named the header's row, so that every row below it is data.
    is_given: bool,
}

impl Layout {
    /// For a sheet, whose rows end at their last value. `rows` start at the header.
    pub fn of_cells(rows: &[Row], options: &ReadOptions) -> Result<Self> {
        Self::new(rows, rows.iter().map(|row| row.cells.len()).max().unwrap_or(0), options)
    }

    /// For a delimited file, where a row of another width has lost or gained a delimiter.
    pub fn of_fields(rows: &[Row], options: &ReadOptions) -> Result<Self> {
        let named = rows.first().map_or(0, |header| header.cells.len());
        let layout = Self::new(rows, named, options)?;
        let narrowest = rows.iter().skip(1).map(|row| row.cells.len()).min().unwrap_or(0);
        let needed = layout.columns.last().map_or(0, |last| last + 1);
        let ends_in_delimiter = rows.len() > 2 && narrowest == named + 1;
        Ok(Self { widths: Some(needed..=named + usize::from(ends_in_delimiter)), ..layout })
    }

    fn new(rows: &[Row], width: usize, options: &ReadOptions) -> Result<Self> {
        let header = rows.first().cloned().ok_or_else(|| match options.header_row {
            Some(line) => Error::invalid(format!("there is no header at --header-row {line} or below it")),
            None => Error::invalid("it is empty").with_hint("a table needs at least a row of column names"),
        })?;
        let (columns, gaps) = (0..width).partition(|at| rows.iter().any(|row| !row.cells.get(*at).is_blank()));
        Ok(Self { header, columns, gaps, widths: None, is_given: options.header_row.is_some() })
    }

    pub fn into_table(self, name: String, read: impl Fn(Visit<'_>) -> Result<()> + Send + Sync + 'static) -> Table {
        let headers = self.columns.iter().map(|at| match self.header.cells.get(*at) {
            cell if cell.is_blank() => Header::untyped(format!("column_{}", at + 1)),
            cell => Header::untyped(cell.text),
        });
        let (headers, found_header) = (headers.collect(), (!self.is_given).then_some(self.header.line));
        let table = Table::new(name, headers, Arc::new(move |sink| self.scan(&read, sink)));
        Table { found_header, ..table }
    }

    fn scan(&self, read: impl Fn(Visit<'_>) -> Result<()>, sink: Sink<'_>) -> Result<()> {
        let mut batcher = Batcher::new(self.columns.len(), sink);
        let mut is_note = false;
        read(&mut |row| {
            if row.line > self.header.line && !row.is_empty() {
                is_note = self.is_lone_phrase(row) && (is_note || follows_gap(row, &batcher));
                batcher.push(row.line, self.columns.iter().map(|at| row.cells.get(*at)))?;
                let note = is_note.then(|| self.not_data("the row looks like a note, not data"));
                if let Some(flaw) = note.or_else(|| self.flaw(row)) {
                    batcher.flaw(flaw);
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if !self.is_given && is_totals(batcher.last_row()) {
            batcher.flaw(self.not_data("the last row looks like a row of totals"));
        }
        batcher.flush()
    }

    /// Whether a row of a wider table has several words in its first cell, and nothing else.
    fn is_lone_phrase(&self, row: &Row) -> bool {
        let [first, second, ..] = self.columns[..] else { return false };
        !self.is_given
            && row.cells.get(second).is_blank()
            && row.cells.get(first).text.trim().contains(' ')
            && row.filled() == 1
    }

    fn flaw(&self, row: &Row) -> Option<Error> {
        let width = row.cells.len();
        let beyond = self.columns.len() + self.gaps.len()..width;
        let stray = self.gaps.iter().copied().chain(beyond).find(|at| !row.cells.get(*at).is_blank());
        let is_header = || row.cells.iter().map(|cell| cell.text).eq(self.header.cells.iter().map(|cell| cell.text));
        if self.widths.as_ref().is_some_and(|widths| !widths.contains(&width)) {
            let fields = row.cells.iter().map(|cell| cell.text).collect::<Vec<_>>().join(" | ");
            let message = format!("expected {} fields, found {width}: {fields}", self.header.cells.len());
            Some(Error::validation(message).with_hint("put quotes around a field that holds the delimiter"))
        } else if let Some(at) = stray {
            let message = format!("column {} has no name, but holds '{}'", at + 1, row.cells.get(at).text);
            Some(Error::validation(message).with_hint("name the column in the header, or delete the value"))
        } else if !self.is_given && width > 1 && is_header() {
            Some(self.not_data("the row repeats the header"))
        } else {
            None
        }
    }

    fn not_data(&self, message: &str) -> Error {
        let line = self.header.line;
        Error::validation(message).with_hint(format!("delete it; or if it is data, give --header-row {line}"))
    }
}

/// Whether an empty line parts a row from the data above it, whose cells may span lines.
fn follows_gap(row: &Row, above: &Batcher<'_>) -> bool {
    let breaks: usize = above.last_row().map(|cell| cell.text.matches(['\n', '\r']).count()).sum();
    above.last_line().is_some_and(|line| line + breaks as u64 + 1 < row.line)
}

/// A label such as `Total`, then some numbers and nothing else.
fn is_totals<'a>(mut cells: impl Iterator<Item = Cell<'a>>) -> bool {
    let label = cells.next().map(|cell| cell.text.trim().trim_end_matches(':').to_lowercase()).unwrap_or_default();
    let values: Vec<_> = cells.filter(|cell| !cell.is_blank()).collect();
    TOTALS.contains(&label.as_str())
        && !values.is_empty()
        && values.iter().all(|cell| !cell.text.contains(char::is_alphabetic))
}
