//! One pass over a table: each column's type, and the values of the columns that may be keys or references.

use std::hash::BuildHasher;

use arrow::datatypes::Field;
use foldhash::quality::FixedState;
use onto_model::{Error, PropertyType, Result, value};

use super::shape::Shape;
use super::{doubts, words};
use crate::database::Declared;
use crate::import::is_bookkeeping;
use crate::read::Expected;
use crate::table::{Column, Header};
use crate::{ReadOptions, Source, names};

/// Stands for null among the hashes of values.
pub(super) const NULL: u64 = 0;
/// A key's columns are looked for among this many at the left, and among those named like keys.
pub(super) const LEADING_COLUMNS: usize = 3;

pub(super) struct TableProfile {
    pub name: String,
    pub rows: u64,
    pub columns: Vec<ColumnProfile>,
    pub declared: Declared,
    /// Positions in `columns`; empty for a generated key.
    pub key: Vec<usize>,
}

pub(super) struct ColumnProfile {
    pub name: String,
    pub kind: PropertyType,
    /// A hash of each row's value, if the column may be a key or a reference.
    pub hashes: Option<Vec<u64>>,
    pub has_spaces: bool,
    pub references: Option<String>,
    pub dangles: bool,
}

impl TableProfile {
    pub fn read(name: &str, source: &Source, declared: Declared, notes: &mut Vec<String>) -> Result<Self> {
        let options = source.options();
        let table = source.open(&Expected::default())?;
        notes.extend(
            table.left_out.iter().map(|members| format!("{name} leaves out what is beside its rows: {members}")),
        );
        let headers: Vec<(usize, Header)> =
            table.headers.into_iter().enumerate().filter(|(_, header)| !is_bookkeeping(&header.name)).collect();
        check_names(&headers).map_err(|error| error.at(&table.name))?;
        let found_header =
            table.found_header.map(|line| doubts::FoundHeader { source: &table.name, unit: table.unit, line });
        if let Some(header) = &found_header {
            notes.extend(header.check_names(headers.iter().map(|(_, header)| header.name.trim()))?);
        }
        let is_declared =
            |name: &String| declared.key.contains(name) || declared.references.iter().any(|[from, ..]| from == name);
        let start = |(at, header): &(usize, Header)| {
            let may_link = *at < LEADING_COLUMNS || words::may_link(&header.name) || is_declared(&header.name);
            (ColumnProfile::new(header.name.trim(), may_link), Shape::default())
        };
        let (mut columns, mut rows) = (headers.iter().map(start).collect::<Vec<_>>(), 0);
        for batch in table.rows.into_batches() {
            let batch = batch?;
            rows += batch.lines.len() as u64;
            for ((at, header), (column, shape)) in headers.iter().zip(&mut columns) {
                match &batch.columns[*at] {
                    _ if header.kind.is_some() => {}
                    Column::Arrow(array) => return Err(unsupported(array.data_type(), header).at(&table.name)),
                    cells => shape.observe(cells, &batch.lines, options),
                }
                column.remember(&batch.columns[*at], options)?;
            }
        }
        if let Some(header) = &found_header {
            header.check_rows_below(columns.iter().map(|(_, shape)| shape))?;
        }
        let finish = |((_, header), (column, shape)): ((usize, Header), (ColumnProfile, Shape))| {
            notes.extend(
                doubts::why_text(&shape, table.unit).map(|why| format!("{name}.{} is a string, {why}", column.name)),
            );
            ColumnProfile { kind: header.kind.unwrap_or_else(|| shape.kind()), ..column }
        };
        let columns = headers.into_iter().zip(columns).map(finish).collect();
        Ok(Self { name: name.into(), rows, columns, declared, key: Vec::new() })
    }

    /// The column that an import would take for `name`.
    pub fn position(&self, name: &str) -> Option<usize> {
        names::find(name, self.columns.iter().map(|column| column.name.as_str()))
    }
}

impl ColumnProfile {
    fn new(name: &str, may_link: bool) -> Self {
        let (kind, hashes) = (PropertyType::String, may_link.then(Vec::new));
        Self { name: name.into(), kind, hashes, has_spaces: false, references: None, dangles: false }
    }

    fn remember(&mut self, column: &Column, options: &ReadOptions) -> Result<()> {
        let Some(hashes) = &mut self.hashes else { return Ok(()) };
        let mut add = |text: Option<&str>| {
            self.has_spaces |= text.is_some_and(|text| text.contains(' '));
            hashes.push(text.map_or(NULL, |text| FixedState::default().hash_one(text).max(1)));
        };
        match column {
            Column::Cells(cells) => cells.iter().for_each(|cell| add(cell.value(&options.null))),
            Column::Arrow(array)
                if PropertyType::of_arrow(array.data_type()).is_some_and(|kind| kind.is_key_type()) =>
            {
                for value in value::of_column(array, &Field::new("", array.data_type().clone(), true))? {
                    add((!value.is_null()).then(|| value.to_string()).as_deref());
                }
            }
            Column::Arrow(_) => self.hashes = None,
        }
        Ok(())
    }
}

fn check_names(headers: &[(usize, Header)]) -> Result<()> {
    let mut seen = foldhash::HashMap::default();
    for (at, header) in headers {
        if let Some(first) = seen.insert(header.name.trim().to_lowercase(), at) {
            let message = format!("columns {} and {} are both '{}'", first + 1, at + 1, header.name.trim());
            return Err(Error::validation(message).with_hint("rename or delete one of them"));
        }
    }
    if headers.is_empty() { Err(Error::validation("it has no columns")) } else { Ok(()) }
}

fn unsupported(kind: &arrow::datatypes::DataType, header: &Header) -> Error {
    Error::validation(format!("column {}: the Arrow type {kind} is not supported", header.name))
        .with_hint("cast the column to text or a number first, or leave it out")
}
