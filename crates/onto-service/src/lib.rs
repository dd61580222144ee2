//! The interface that every OntoWorld front end calls, and its implementation for a store in a folder.
//!
//! [`connect`] gives a [`Service`], and that gives each [`World`]. The free functions here do the part of the work
//! that stays with the caller wherever the store is: reading and writing files, and retrying.
#![warn(missing_docs)]

mod api;
mod client;
mod connect;
mod embedded;
pub mod lending;

pub use api::*;
pub use client::*;
pub use connect::connect;
pub use embedded::{Adjustment, EntityPage, Filter, Referrers, Review, Selection, Sort, Test, identifier, rows_of};
pub use embedded::{EmbeddedStore, EmbeddedWorld};
pub use onto_core::{CellChange, ChangeKind, ChangePage, Diff, EntityChange};
pub use onto_core::{MAIN, close_idle_connections};
pub use onto_io::{
    DateOrder, DecimalMark, Format, Inferred, ReadOptions, WriteOptions as ExportOptions, infer, write_to,
};
pub use onto_model::{merge, records};
pub use onto_sql::Outline;
pub use onto_sql::set_memory_bytes as set_sql_memory_bytes;
pub use onto_storage::{IoStats, Tuning};
pub use onto_transform::{Graph, OnConflict, RunOptions, Status, Transform, TransformResult, schedule};
