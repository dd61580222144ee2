//! Immutable columnar tables whose small changes are cheap. `docs/format.md` specifies what is stored.
//!
//! A [`Table`] is a base of sorted Parquet segments with layers of changed cells over it. Every write
//! gives a new table that shares what it did not change.

#![warn(missing_docs)]

mod blocks;
mod cache;
mod diff;
mod evolve;
mod field_ids;
mod files;
mod ipc;
mod layer;
pub mod mask;
mod objects;
mod order;
pub mod parallel;
mod parquet_file;
mod read;
mod s3;
mod sort;
mod state;
mod table;
mod tuning;
mod verify;
mod views;
mod write;

pub use cache::{Cache, IoStats};
pub use diff::{ChangeBatch, Changes};
pub use field_ids::{MAX_NESTING_ID, field_ids, parquet_field};
pub use files::{FileKind, FileStore, LocalFiles, StoredFile};
pub use objects::{InlineObjects, ObjectRef, ObjectUse, Objects};
pub use read::{Portion, Rows};
pub use s3::{Bucket, BucketAddress, BucketEntry};
pub use sort::{Sorted, Sorter, distinct_keys, holds_key};
pub use state::TableState;
pub use table::Table;
pub use tuning::Tuning;
pub use views::{ViewFile, ViewFiles};
pub use write::{Cells, Edits, Op, WriteOptions, Written};
