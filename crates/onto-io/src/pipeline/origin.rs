//! What a pipeline reads.

use onto_model::{Result, WriteMode};
use serde::{Deserialize, Serialize};

use crate::import::open_source;
use crate::read::{self, Expected};
use crate::table::Table;
use crate::{IcebergSource, OpenIceberg, ReadOptions, Source};

/// Where a pipeline's rows come from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Origin {
    /// A file or a database.
    Source(Source),
    /// An Iceberg table, and how its cells are read.
    Iceberg(IcebergSource, ReadOptions),
}

impl Origin {
    pub(super) fn options(&self) -> &ReadOptions {
        match self {
            Self::Source(source) => source.options(),
            Self::Iceberg(_, options) => options,
        }
    }

    pub(super) fn open(&self, expected: &Expected, mode: WriteMode, iceberg: OpenIceberg) -> Result<Table> {
        match self {
            Self::Source(source) => open_source(source, expected, mode),
            Self::Iceberg(table, _) => read::of_stream(iceberg(table)?, &table.to_string()),
        }
    }
}
