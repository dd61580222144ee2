//! What every source becomes: named columns of cells or Arrow values, in batches.

use std::sync::Arc;
use std::sync::mpsc::sync_channel;

use arrow::array::{ArrayRef, RecordBatch};
use onto_model::{Error, PropertyType, Result};

use crate::cells::{Cell, Cells};

pub(crate) const BATCH_ROWS: usize = 65_536;
pub(crate) const BATCH_BYTES: usize = 16 << 20;
/// What a cell costs in memory beside its text.
const CELL_BYTES: usize = 16;

/// A source whose header has been read.
pub(crate) struct Table {
    /// For messages.
    pub name: String,
    /// What its positions are called: `line` or `row`.
    pub unit: &'static str,
    pub headers: Vec<Header>,
    /// Semicolons between fields suggest a country that writes decimal commas.
    pub has_semicolons: bool,
    /// The position of a header that was found in a grid, and not named by the user.
    pub found_header: Option<u64>,
    /// What the source holds beside its rows, and is not read.
    pub left_out: Option<String>,
    pub rows: Rows,
}

/// A column's name, and its type if the source declares one.
#[derive(Debug, Clone)]
pub(crate) struct Header {
    pub name: String,
    pub kind: Option<PropertyType>,
}

impl Header {
    pub fn untyped(name: impl Into<String>) -> Self {
        Self { name: name.into(), kind: None }
    }
}

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RawBatch>> + Send>;
pub(crate) type Sink<'a> = &'a mut dyn FnMut(RawBatch) -> Result<()>;
/// Gives all the rows to a sink, from the start, each time that it is called.
pub(crate) type Scan = Arc<dyn Fn(Sink<'_>) -> Result<()> + Send + Sync>;

pub(crate) enum Rows {
    Repeatable(Scan),
    Once(Batches),
}

pub(crate) enum Column {
    Cells(Cells),
    Arrow(ArrayRef),
}

/// Rows that have no types yet.
pub(crate) struct RawBatch {
    pub columns: Vec<Column>,
    pub lines: Vec<u64>,
    /// Rows that are wrong as a whole, with the reason.
    pub flaws: Vec<(usize, Error)>,
}

impl RawBatch {
    /// Numbers the rows on from `rows_before`, which it advances.
    pub fn of_arrow(batch: &RecordBatch, rows_before: &mut u64) -> Self {
        let first = *rows_before + 1;
        *rows_before += batch.num_rows() as u64;
        let columns = batch.columns().iter().cloned().map(Column::Arrow).collect();
        Self { columns, lines: (first..=*rows_before).collect(), flaws: Vec::new() }
    }
}

impl Table {
    /// A table whose positions are rows.
    pub fn new(name: String, headers: Vec<Header>, scan: Scan) -> Self {
        Self {
            name,
            unit: "row",
            headers,
            has_semicolons: false,
            found_header: None,
            left_out: None,
            rows: Rows::Repeatable(scan),
        }
    }

    /// The way to read it again, unless it is a stream.
    pub fn scan(&self) -> Option<Scan> {
        match &self.rows {
            Rows::Repeatable(scan) => Some(scan.clone()),
            Rows::Once(_) => None,
        }
    }
}

impl Rows {
    /// The batches. A scan starts at the first call of `next`, and runs one batch ahead on a thread of its own.
    pub fn into_batches(self) -> Batches {
        match self {
            Self::Once(batches) => batches,
            Self::Repeatable(scan) => Box::new(std::iter::once(scan).flat_map(read_ahead)),
        }
    }
}

fn read_ahead(scan: Scan) -> impl Iterator<Item = Result<RawBatch>> + Send {
    let (sender, receiver) = sync_channel(1);
    let spawned = std::thread::Builder::new().name("onto-read".into()).spawn(move || {
        let outcome = scan(&mut |batch| sender.send(Ok(Some(batch))).map_err(|_| Error::cancelled("the import ended")));
        sender.send(outcome.map(|()| None)).ok();
    });
    let mut failure = spawned.err().map(Error::from);
    let mut receiver = Some(receiver);
    std::iter::from_fn(move || {
        // The end is a message of its own, so that a decoder that dies cannot pass for the end of the data.
        let died = || Error::invalid("the source could not be read to its end; it may be damaged");
        let next = receiver.as_ref()?.recv().unwrap_or_else(|_| Err(failure.take().unwrap_or_else(died)));
        if !matches!(next, Ok(Some(_))) {
            receiver = None;
        }
        next.transpose()
    })
}

/// Gathers rows of cells into batches.
pub(crate) struct Batcher<'a> {
    columns: Vec<Cells>,
    lines: Vec<u64>,
    flaws: Vec<(usize, Error)>,
    bytes: usize,
    sink: Sink<'a>,
}

impl<'a> Batcher<'a> {
    pub fn new(width: usize, sink: Sink<'a>) -> Self {
        Self { columns: vec![Cells::default(); width], lines: Vec::new(), flaws: Vec::new(), bytes: 0, sink }
    }

    /// Adds a row; missing cells are null.
    pub fn push<'c>(&mut self, line: u64, cells: impl IntoIterator<Item = Cell<'c>>) -> Result<()> {
        if self.lines.len() >= BATCH_ROWS || self.bytes >= BATCH_BYTES {
            self.flush()?;
        }
        let mut cells = cells.into_iter();
        for column in &mut self.columns {
            let cell = cells.next().unwrap_or(Cell::NULL);
            column.push(cell.text, cell.mark);
            self.bytes += cell.text.len() + CELL_BYTES;
        }
        self.lines.push(line);
        Ok(())
    }

    /// The row added last, unless it has been flushed.
    pub fn last_row(&self) -> impl Iterator<Item = Cell<'_>> {
        self.columns.iter().map(|column| column.get(self.lines.len().saturating_sub(1)))
    }

    /// The position of that row.
    pub fn last_line(&self) -> Option<u64> {
        self.lines.last().copied()
    }

    /// Marks the row added last as wrong.
    pub fn flaw(&mut self, reason: Error) {
        self.flaws.push((self.lines.len().saturating_sub(1), reason));
    }

    /// Hands over the rows gathered so far.
    pub fn flush(&mut self) -> Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        self.bytes = 0;
        (self.sink)(RawBatch {
            columns: self.columns.iter_mut().map(|column| Column::Cells(std::mem::take(column))).collect(),
            lines: std::mem::take(&mut self.lines),
            flaws: std::mem::take(&mut self.flaws),
        })
    }
}
