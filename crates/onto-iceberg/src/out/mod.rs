//! Types as Iceberg tables of format 2: unpartitioned, with one schema and one snapshot.

mod cache;
mod data;
mod export;
mod metadata;
mod schema;
mod view;

pub use export::export;
pub use view::{Identity, View, identify, view};

use onto_model::{Error, Hasher};

/// How a table's files name a local path or an `s3://` address.
fn address(location: &str) -> String {
    // Readers do not undo percent-encoding, so a path that a URL would cut short stays a plain path.
    let is_url_safe = location.starts_with('/') && !location.contains(['?', '#', '%']);
    if is_url_safe { format!("file://{location}") } else { location.to_owned() }
}

/// A snapshot id, which is positive.
fn snapshot_id(hasher: &Hasher) -> i64 {
    ((u128::from_le_bytes(hasher.digest().0) >> 65) as i64).max(1)
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("cannot write the Iceberg table: {cause}"))
}
