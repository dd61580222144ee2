//! The values that pass to and from the database.

use chrono::{DateTime, Utc};
use onto_model::{CommitId, Error, ObjectId, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// One parameter or one column of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell<'a> {
    /// No value.
    Null,
    /// A number, or a time in microseconds since 1970.
    Integer(i64),
    /// Text.
    Text(&'a str),
    /// Bytes.
    Blob(&'a [u8]),
}

/// A [`Cell`] that owns its content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum OwnedCell {
    Null,
    Integer(i64),
    Text(String),
    Blob(Vec<u8>),
}

impl From<Cell<'_>> for OwnedCell {
    fn from(cell: Cell<'_>) -> Self {
        match cell {
            Cell::Null => Self::Null,
            Cell::Integer(number) => Self::Integer(number),
            Cell::Text(text) => Self::Text(text.into()),
            Cell::Blob(bytes) => Self::Blob(bytes.into()),
        }
    }
}

impl ToCell for OwnedCell {
    fn to_cell(&self) -> Cell<'_> {
        match self {
            Self::Null => Cell::Null,
            Self::Integer(number) => Cell::Integer(*number),
            Self::Text(text) => Cell::Text(text),
            Self::Blob(bytes) => Cell::Blob(bytes),
        }
    }
}

/// One row of a result.
pub trait Row {
    /// The value in a column, counted from 0.
    fn cell(&self, column: usize) -> Result<Cell<'_>>;
}

impl dyn Row + '_ {
    pub(crate) fn get<T: FromCell>(&self, column: usize) -> Result<T> {
        T::from_cell(self.cell(column)?)
            .ok_or_else(|| damaged(format!("column {column} holds the wrong kind of value")))
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_str(&self.get::<String>(column)?).map_err(damaged)
    }
}

pub(crate) fn to_json(record: &impl Serialize) -> Result<String> {
    serde_json::to_string(record).map_err(|cause| Error::internal(format!("cannot encode a catalog record: {cause}")))
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::corrupt(format!("a row of the catalog is damaged: {cause}")).with_hint("restore the store from a backup")
}

pub(crate) trait ToCell {
    fn to_cell(&self) -> Cell<'_>;
}

pub(crate) trait FromCell: Sized {
    fn from_cell(cell: Cell<'_>) -> Option<Self>;
}

/// Converts a type both ways, given the kind of cell that holds it.
macro_rules! stored_as {
    ($type:ty, $kind:ident, |$value:ident| $to:expr, |$held:ident| $from:expr) => {
        impl $crate::cell::ToCell for $type {
            fn to_cell(&self) -> $crate::Cell<'_> {
                let $value = self;
                $crate::Cell::$kind($to)
            }
        }

        impl $crate::cell::FromCell for $type {
            fn from_cell(cell: $crate::Cell<'_>) -> Option<Self> {
                match cell {
                    $crate::Cell::$kind($held) => $from,
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use stored_as;

// Only a limit can be too large for the database, and there the greatest number that fits means the same.
stored_as!(u64, Integer, |number| i64::try_from(*number).unwrap_or(i64::MAX), |number| number.try_into().ok());
stored_as!(String, Text, |text| text, |text| Some(text.to_owned()));
stored_as!(Vec<u8>, Blob, |bytes| bytes, |bytes| Some(bytes.to_vec()));
stored_as!(CommitId, Blob, |id| &id.0, |bytes| bytes.try_into().ok().map(CommitId));
stored_as!(ObjectId, Blob, |id| &id.0, |bytes| bytes.try_into().ok().map(ObjectId));
stored_as!(DateTime<Utc>, Integer, |time| time.timestamp_micros(), |micros| DateTime::from_timestamp_micros(micros));

impl ToCell for str {
    fn to_cell(&self) -> Cell<'_> {
        Cell::Text(self)
    }
}

impl ToCell for [u8] {
    fn to_cell(&self) -> Cell<'_> {
        Cell::Blob(self)
    }
}

impl<T: ToCell + ?Sized> ToCell for &T {
    fn to_cell(&self) -> Cell<'_> {
        T::to_cell(self)
    }
}

impl<T: ToCell> ToCell for Option<T> {
    fn to_cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Null, T::to_cell)
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell<'_>) -> Option<Self> {
        match cell {
            Cell::Null => Some(None),
            value => T::from_cell(value).map(Some),
        }
    }
}

/// The parameters of a statement.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { &[$($crate::cell::ToCell::to_cell(&$value)),*] };
}
pub(crate) use cells;
