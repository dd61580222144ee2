//! The vocabulary of OntoWorld: ids, schemas, values, keys and errors. It does no I/O.

#![warn(missing_docs)]

mod commit;
mod conform;
pub mod equality;
mod error;
mod field;
mod ids;
pub mod ipc;
pub mod key;
pub mod merge;
mod monitor;
pub mod packer;
mod per_process;
mod property_type;
pub mod records;
pub mod schema;
mod stream;
pub mod value;

pub use commit::{Commit, CommitInfo, HistoryEntry, RunStamp, TypeChange};
pub use conform::{Misfit, conform, conform_rows};
pub use error::{Error, ErrorKind, Result};
pub use ids::{CommitId, Digest, Hasher, ObjectId, PropertyId, TypeId};
pub use key::{Key, Keys};
pub use monitor::{Monitor, Observer};
pub use per_process::PerProcess;
pub use property_type::PropertyType;
pub use schema::{EntityType, Property, Schema};
pub use stream::{BatchStream, SourceBatch, WriteMode, slices};
pub use value::{Record, Value};
