//! Opening a store that no server stands in front of.

use onto_model::{Error, Result};
use onto_service::{ConnectOptions, EmbeddedStore};

/// Opens a folder or a `postgres://…` store, with `ONTO_FILES` standing in for files that are not given.
///
/// A server's address is refused, with `purpose` as what cannot be done through one.
pub fn open_directly(location: &str, options: &ConnectOptions, purpose: &str) -> Result<EmbeddedStore> {
    let scheme = location.split_once("://").map(|(scheme, _)| scheme.to_lowercase());
    if let Some("grpc" | "grpcs") = scheme.as_deref() {
        return Err(Error::invalid(format!("cannot {purpose} through a server"))
            .with_hint("name the store itself: its folder, or its postgres://… address"));
    }
    let from_environment = || scheme.and(std::env::var("ONTO_FILES").ok());
    let files = options.files.clone().or_else(from_environment).filter(|files| !files.is_empty());
    EmbeddedStore::open(location, &ConnectOptions { files, ..options.clone() })
}
