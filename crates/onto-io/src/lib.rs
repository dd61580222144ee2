//! Files and databases on their way into and out of a world.
//!
//! Every source is first a table of untyped cells (`read`, `database`). An [`Import`] matches its columns to a type's
//! properties, decides each column's spelling once (`spelling`), and gives typed batches with their line numbers.
//! [`infer`] proposes a schema from the same tables, a [`Pipeline`] maps one of them to a type, and [`write_file`]
//! writes files that import as the same values.

#![warn(missing_docs)]

mod cells;
mod database;
mod export;
mod format;
mod iceberg;
mod import;
mod infer;
mod limits;
mod names;
mod options;
mod pipeline;
mod read;
mod source;
mod spelling;
mod table;

pub use database::{Database, Selection};
pub use export::{Caveat, write_file, write_to};
pub use format::Format;
pub use iceberg::{IcebergCatalog, IcebergPlace, IcebergSource, IcebergVersion, OpenIceberg};
pub use import::{Evaluate, Import, Rejected, RowCheck};
pub use infer::{Inferred, InferredTable, infer};
pub use options::{DateOrder, DecimalMark, ReadOptions, WriteOptions};
pub use pipeline::{Compile, Mapping, Origin, Pipeline};
pub use source::Source;
