//! Where rows come from.

use std::fmt;
use std::path::PathBuf;

use onto_model::Result;
use serde::{Deserialize, Serialize};

use crate::read::{self, Expected};
use crate::table::Table;
use crate::{Database, ReadOptions, Selection};

/// One table of rows outside a world. It never holds a password.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A file, or standard input if the path is `-`.
    File {
        /// Where it is.
        path: PathBuf,
        /// How it is read.
        options: ReadOptions,
    },
    /// A table or query in a database.
    Database {
        /// Where it is.
        database: Database,
        /// Which of its rows.
        rows: Selection,
        /// How its cells are read.
        #[serde(default)]
        options: ReadOptions,
    },
}

impl Source {
    /// How its cells are read.
    pub fn options(&self) -> &ReadOptions {
        let (Self::File { options, .. } | Self::Database { options, .. }) = self;
        options
    }

    pub(crate) fn open(&self, expected: &Expected) -> Result<Table> {
        match self {
            Self::File { path, options } => read::open(path, options, expected),
            Self::Database { database, rows, .. } => database.open(rows, self.to_string()),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, .. } => f.write_str(&read::name_of(path)),
            Self::Database { database, rows: Selection::Table(name), .. } => write!(f, "{database}, table {name}"),
            Self::Database { database, rows: Selection::Query(_), .. } => write!(f, "the query on {database}"),
        }
    }
}
