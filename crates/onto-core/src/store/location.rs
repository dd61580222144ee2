//! Where a store is.

use std::fmt;
use std::path::PathBuf;

use onto_catalog::PostgresAddress;
use onto_model::{Error, Result};
use onto_storage::BucketAddress;
use serde::{Deserialize, Serialize};

/// All that another process needs to open a store. It prints without its password, and serialises with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StoreLocation {
    /// A folder on one machine.
    Folder(PathBuf),
    /// A catalog in PostgreSQL, with files in S3.
    Shared {
        /// The database.
        catalog: PostgresAddress,
        /// The bucket. The store remembers it, so only its creation needs this.
        files: Option<BucketAddress>,
    },
}

impl StoreLocation {
    /// Reads the path of a folder, or a `postgres://` URL with the `s3://` URL of its files.
    pub fn parse(location: &str, files: Option<&str>) -> Result<Self> {
        // The rest of an address may hold a password, so only its scheme is shown.
        match location.split_once("://").map(|(scheme, _)| scheme).filter(|scheme| !scheme.contains('/')) {
            Some("postgres" | "postgresql") => Ok(Self::Shared {
                catalog: PostgresAddress::parse(location)?,
                files: files.map(BucketAddress::parse).transpose()?,
            }),
            Some(scheme) => Err(Error::invalid(format!("a store cannot be opened directly at {scheme}://"))
                .with_hint("give the path of a folder, or postgres://… with its files at s3://…")),
            None if location.is_empty() => {
                Err(Error::invalid("the store's location is empty").with_hint("give a folder, such as .onto"))
            }
            None if files.is_some() => Err(Error::invalid("a store in a folder keeps its files in that folder")
                .with_hint("leave out the files, or give a postgres:// URL as the store")),
            None => Ok(Self::Folder(location.into())),
        }
    }

    /// Whether other machines can open it.
    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Shared { .. })
    }
}

impl fmt::Display for StoreLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(formatter),
            Self::Shared { catalog, .. } => catalog.fmt(formatter),
        }
    }
}
