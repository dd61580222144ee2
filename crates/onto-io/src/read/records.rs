//! The records of a delimited file, with what the `csv` crate does not tell: which fields were quoted, whether the
//! quotes were well formed, and the line that each record starts on.

use std::io::{self, Read};
use std::ops::ControlFlow;

use onto_model::{Error, Result};

use super::grid::{Row, Visit};
use super::input::{Input, not_utf8};
use crate::cells::Mark;
use crate::{ReadOptions, limits};

const BUFFER_BYTES: usize = 256 << 10;

/// How a file separates and quotes its fields.
#[derive(Debug, Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// A space follows each delimiter, and is no part of the field.
    pub is_spaced: bool,
    /// What a field in quotes counts as.
    pub quoted: Mark,
    /// A quote is a character like any other.
    pub no_quotes: bool,
}

impl Dialect {
    pub fn new(delimiter: u8, options: &ReadOptions) -> Self {
        Self { delimiter, is_spaced: false, quoted: Mark::Quoted, no_quotes: options.no_quotes }
    }

    /// Visits the records that start on `first_line` or later.
    pub fn read(self, input: &Input, first_line: u64, visit: Visit<'_>) -> Result<()> {
        let spaces = self.is_spaced.then_some(SpaceFilter { delimiter: self.delimiter, ..Default::default() });
        let tap = Tap { text: input.text()?, spaces, bytes: Vec::new(), taken: 0 };
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.delimiter).has_headers(false).flexible(true).buffer_capacity(BUFFER_BYTES);
        let mut reader = builder.quoting(!self.no_quotes).from_reader(tap);
        let (mut record, mut row, mut lines) = (csv::StringRecord::new(), Row::default(), LineCounter::default());
        loop {
            let start = reader.position().byte();
            let outcome = reader.read_record(&mut record);
            let length = (reader.position().byte() - start) as usize;
            let raw = reader.get_mut().take_bytes(length);
            let (gap, raw) = raw.split_at(raw.iter().take_while(|byte| is_line_end(**byte)).count());
            lines.count(gap);
            row.line = lines.ended + 1;
            if !outcome.map_err(|cause| input.at(row.line, explain(cause)))? {
                return Ok(());
            }
            let has_quotes = !self.no_quotes && raw.contains(&b'"');
            lines.count(if has_quotes { raw } else { &raw[raw.len().saturating_sub(2)..] });
            if row.line < first_line {
                continue;
            }
            let split = self.split(&record, has_quotes.then_some(raw), &mut row);
            split.and_then(|()| input.check_decoded(record.as_slice())).map_err(|error| input.at(row.line, error))?;
            if visit(&row)? == ControlFlow::Break(()) {
                return Ok(());
            }
        }
    }

    fn split(self, record: &csv::StringRecord, raw: Option<&[u8]>, row: &mut Row) -> Result<()> {
        limits::check_columns(record.len())?;
        row.cells.clear();
        let mut rest = raw.unwrap_or_default();
        for field in record {
            let (length, mark) = match rest.first() {
                Some(b'"') => (quoted_length(field, rest).ok_or_else(bad_quotes)?, self.quoted),
                _ => (field.len(), Mark::Plain),
            };
            match as_spreadsheet_text(field).filter(|_| raw.is_some() && rest.first() == Some(&b'=')) {
                Some(text) => row.cells.push(text, Mark::Quoted),
                None => row.cells.push(field, mark),
            }
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        Ok(())
    }
}

/// The text in `="007"`, which is how many programs keep a spreadsheet from dropping zeros.
fn as_spreadsheet_text(field: &str) -> Option<&str> {
    field.strip_prefix("=\"")?.strip_suffix('"').filter(|text| !text.contains('"'))
}

/// The length of `field` in `raw`, if it is there in quotes with its own quotes doubled.
fn quoted_length(field: &str, raw: &[u8]) -> Option<usize> {
    let mut rest = raw;
    for piece in field.split('"').enumerate() {
        let quotes: &[u8] = if piece.0 == 0 { b"\"" } else { b"\"\"" };
        rest = rest.strip_prefix(quotes)?.strip_prefix(piece.1.as_bytes())?;
    }
    Some(raw.len() - rest.strip_prefix(b"\"")?.len())
}

fn bad_quotes() -> Error {
    Error::invalid("a field opens a quote that does not close at the field's end")
        .with_hint("close the quote, and write a quote inside a field twice: \"5\"\" disk\". If the file quotes no field, give --no-quotes")
}

fn explain(cause: csv::Error) -> Error {
    match cause.kind() {
        csv::ErrorKind::Utf8 { .. } => not_utf8(),
        csv::ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::FileTooLarge => limits::row_too_long(),
        _ => Error::io(cause.to_string()),
    }
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

#[derive(Default)]
struct LineCounter {
    ended: u64,
    previous: u8,
}

impl LineCounter {
    fn count(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.ended += u64::from(byte == b'\r' || (byte == b'\n' && self.previous != b'\r'));
            self.previous = byte;
        }
    }
}

/// Keeps the bytes that the parser has read until their record is taken, and bounds a record's length.
struct Tap<R> {
    text: R,
    spaces: Option<SpaceFilter>,
    bytes: Vec<u8>,
    taken: usize,
}

impl<R> Tap<R> {
    fn take_bytes(&mut self, length: usize) -> &[u8] {
        self.taken += length;
        self.bytes.get(self.taken - length..self.taken).unwrap_or_default()
    }
}

impl<R: Read> Read for Tap<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.drain(..std::mem::take(&mut self.taken).min(self.bytes.len()));
        if self.bytes.len() > limits::ROW_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        loop {
            let read = self.text.read(buffer)?;
            let start = self.bytes.len();
            match &mut self.spaces {
                Some(filter) => self.bytes.extend(buffer[..read].iter().filter(|byte| filter.keeps(**byte))),
                None => self.bytes.extend_from_slice(&buffer[..read]),
            }
            let kept = &self.bytes[start..];
            if read == 0 || !kept.is_empty() {
                buffer[..kept.len()].copy_from_slice(kept);
                return Ok(kept.len());
            }
        }
    }
}

/// Drops the spaces after a delimiter, which would hide an opening quote from the parser.
#[derive(Default)]
struct SpaceFilter {
    delimiter: u8,
    previous: u8,
    is_in_quotes: bool,
    field_is_quoted: bool,
}

impl SpaceFilter {
    fn keeps(&mut self, byte: u8) -> bool {
        if !self.is_in_quotes && self.previous == self.delimiter && byte == b' ' {
            return false;
        }
        if !self.is_in_quotes && (self.previous == self.delimiter || self.previous == 0 || is_line_end(self.previous)) {
            self.field_is_quoted = byte == b'"';
        }
        self.is_in_quotes ^= self.field_is_quoted && byte == b'"';
        self.previous = byte;
        true
    }
}
