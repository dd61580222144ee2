//! The gRPC messages of OntoWorld, and their conversions.
//!
//! A record becomes a message by `From<&Record>`, and comes back by `TryFrom`, which refuses what is malformed.
#![warn(missing_docs)]

mod access;
mod codec;
mod commits;
mod enums;
mod fields;
mod merges;
mod metrics;
mod records;
mod schema;
mod status;
mod tables;
pub mod transforms;
mod values;

pub use enums::{enum_from, known};
pub use fields::{from_all, from_duration, from_optional, from_timestamp, required, to_all, to_duration, to_timestamp};
pub use metrics::{from_metrics, to_metrics};
pub use schema::to_schema_change;
pub use status::{from_status, to_status};
pub use tables::{PIECE_BYTES, from_pieces, from_table, to_chunks, to_pieces, to_table};
pub use values::{from_fields, to_fields, to_record};

/// The messages, clients and servers of the package `ontoworld.v1`.
#[allow(clippy::all, clippy::unwrap_used, missing_docs)]
pub mod v1 {
    tonic::include_proto!("ontoworld.v1");
}

/// The encoded descriptors of the package and its imports, for reflection.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
