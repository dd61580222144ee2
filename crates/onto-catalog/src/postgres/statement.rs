//! Statements and their results, in a form that can cross threads and be run again.

use std::collections::HashMap;
use std::fmt::Write;

use onto_model::{Error, Result};
use postgres::Client;
use postgres::types::{ToSql, Type};

use crate::cell::{OwnedCell, ToCell, damaged};
use crate::{Cell, Row};

/// SQL in PostgreSQL's spelling, with its parameters.
pub(super) struct Statement {
    sql: String,
    types: Vec<Type>,
    values: Vec<Box<dyn ToSql + Send + Sync>>,
}

/// All that a statement gave.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Outcome {
    pub changed: u64,
    pub rows: Vec<Vec<OwnedCell>>,
}

/// The statements that one connection has prepared.
pub(super) type Prepared = HashMap<(String, Vec<Type>), postgres::Statement>;

impl Statement {
    /// Turns `?1` into `$1`. A null is written into the text, since PostgreSQL cannot always work out its type.
    pub fn new(sql: &str, parameters: &[Cell<'_>]) -> Result<Self> {
        let mut statement = Self { sql: String::new(), types: Vec::new(), values: Vec::new() };
        let positions: Vec<Option<usize>> =
            parameters.iter().map(|cell| statement.bind(cell)).collect::<Result<_>>()?;
        let mut pieces = sql.split('?');
        statement.sql.extend(pieces.next());
        for piece in pieces {
            let (digits, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
            let position = digits.parse::<usize>().ok().and_then(|number| positions.get(number.checked_sub(1)?));
            let _ = match position.ok_or_else(|| Error::internal(format!("no parameter ?{digits} for: {sql}")))? {
                Some(position) => write!(statement.sql, "${position}{rest}"),
                None => write!(statement.sql, "NULL{rest}"),
            };
        }
        Ok(statement)
    }

    fn bind(&mut self, cell: &Cell<'_>) -> Result<Option<usize>> {
        let (kind, value): (Type, Box<dyn ToSql + Send + Sync>) = match *cell {
            Cell::Null => return Ok(None),
            Cell::Integer(number) => (Type::INT8, Box::new(number)),
            Cell::Text(text) if text.contains('\0') => {
                return Err(Error::invalid("a name or description in a PostgreSQL store cannot hold a NUL character")
                    .with_hint("take the character out"));
            }
            Cell::Text(text) => (Type::TEXT, Box::new(text.to_owned())),
            Cell::Blob(bytes) => (Type::BYTEA, Box::new(bytes.to_vec())),
        };
        self.types.push(kind);
        self.values.push(value);
        Ok(Some(self.values.len()))
    }

    pub fn run(&self, client: &mut Client, prepared: &mut Prepared) -> Result<Outcome, postgres::Error> {
        let key = (self.sql.clone(), self.types.clone());
        let statement = match prepared.get(&key) {
            Some(statement) => statement,
            None => prepared.entry(key).or_insert(client.prepare_typed(&self.sql, &self.types)?),
        };
        let values: Vec<&(dyn ToSql + Sync)> = self.values.iter().map(|value| &**value as _).collect();
        if statement.columns().is_empty() {
            return Ok(Outcome { changed: client.execute(statement, &values)?, rows: Vec::new() });
        }
        let decode = |row: &postgres::Row| (0..row.len()).map(|column| value(row, column)).collect::<Result<_, _>>();
        let rows: Vec<Vec<OwnedCell>> =
            client.query(statement, &values)?.iter().map(decode).collect::<Result<_, _>>()?;
        Ok(Outcome { changed: rows.len() as u64, rows })
    }
}

fn value(row: &postgres::Row, column: usize) -> Result<OwnedCell, postgres::Error> {
    let found = match *row.columns()[column].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(column)?.map(OwnedCell::Integer),
        Type::INT4 => row.try_get::<_, Option<i32>>(column)?.map(|number| OwnedCell::Integer(number.into())),
        Type::BOOL => row.try_get::<_, Option<bool>>(column)?.map(|truth| OwnedCell::Integer(truth.into())),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(column)?.map(OwnedCell::Blob),
        // A function that is called for its effect, such as taking a lock.
        Type::VOID => None,
        _ => row.try_get::<_, Option<String>>(column)?.map(OwnedCell::Text),
    };
    Ok(found.unwrap_or(OwnedCell::Null))
}

impl Outcome {
    /// The rows, for reading by column.
    pub fn rows(&self) -> impl Iterator<Item = &dyn Row> {
        self.rows.iter().map(|row| row as &dyn Row)
    }

    /// The first row of a query that always has one.
    pub fn row(&self) -> Result<&dyn Row> {
        self.rows().next().ok_or_else(|| damaged("it is missing"))
    }
}

impl Row for Vec<OwnedCell> {
    fn cell(&self, column: usize) -> Result<Cell<'_>> {
        self.as_slice().get(column).map(ToCell::to_cell).ok_or_else(|| damaged(format!("it has no column {column}")))
    }
}
