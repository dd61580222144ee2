//! Naming an Iceberg table as a source. Reading it is left to the caller, which has the library for that.

use std::fmt;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatchReader;
use onto_model::{Error, Result};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::database::{check_variable_name, refuse_address, variable};

/// Opens an Iceberg table.
pub type OpenIceberg = fn(&IcebergSource) -> Result<Box<dyn RecordBatchReader + Send>>;

/// An Iceberg table, and what to read of it. It never holds a secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IcebergSource {
    /// Where it is.
    pub place: IcebergPlace,
    /// Its current state if left out.
    pub snapshot: Option<IcebergVersion>,
    /// All if left out.
    pub columns: Option<Vec<String>>,
}

/// Where an Iceberg table is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IcebergPlace {
    /// In a REST catalog.
    Catalog(Box<IcebergCatalog>),
    /// Its `metadata.json`, or a folder that has a `metadata/version-hint.text`.
    Path(PathBuf),
}

/// A table in a REST catalog.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IcebergCatalog {
    /// The catalog's address, without `/v1`.
    pub url: String,
    /// Which of its warehouses.
    pub warehouse: Option<String>,
    /// The levels of the namespace, then the table's name.
    pub table: Vec<String>,
    /// Where a credential is exchanged for a token, if not at the catalog.
    pub oauth_url: Option<String>,
    /// The OAuth scope to ask for.
    pub scope: Option<String>,
    token_env: Option<String>,
    credential_env: Option<String>,
}

/// One state of an Iceberg table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a snapshot's id, or the name of a branch or tag")]
pub enum IcebergVersion {
    /// A snapshot.
    Id(i64),
    /// A branch or tag.
    Name(String),
}

impl IcebergCatalog {
    /// The bearer token, from the environment.
    pub fn token(&self) -> Result<Option<String>> {
        self.token_env.as_deref().map(variable).transpose()
    }

    /// The OAuth `CLIENT_ID:SECRET`, from the environment.
    pub fn credential(&self) -> Result<Option<String>> {
        self.credential_env.as_deref().map(variable).transpose()
    }
}

impl fmt::Display for IcebergSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            IcebergPlace::Catalog(catalog) => write!(f, "{}, table {}", catalog.url, catalog.table.join(".")),
            IcebergPlace::Path(path) => write!(f, "the Iceberg table {}", path.display()),
        }
    }
}

/// The `iceberg` setting of a pipeline, as written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IcebergSettings {
    catalog: Option<String>,
    warehouse: Option<String>,
    table: Option<TableName>,
    token_env: Option<String>,
    credential_env: Option<String>,
    oauth_url: Option<String>,
    scope: Option<String>,
    path: Option<PathBuf>,
    snapshot: Option<IcebergVersion>,
    columns: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected \"namespace.table\", or a list of those parts")]
enum TableName {
    Dotted(String),
    Parts(Vec<String>),
}

impl IcebergSettings {
    /// A path is relative to `folder`.
    pub fn into_source(self, folder: &Path) -> Result<IcebergSource> {
        let Self { catalog, warehouse, table, token_env, credential_env, oauth_url, scope, path, snapshot, columns } =
            self;
        token_env.iter().chain(&credential_env).try_for_each(|name| check_variable_name(name))?;
        catalog.iter().chain(&oauth_url).try_for_each(|url| check_url(url))?;
        if columns.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("iceberg.columns is empty").with_hint("leave it out to read every column"));
        }
        let is_plain =
            [&warehouse, &token_env, &credential_env, &oauth_url, &scope].iter().all(|given| given.is_none());
        let place = match (catalog, table, path) {
            (None, None, Some(path)) if is_plain => {
                refuse_address(&path)?;
                IcebergPlace::Path(folder.join(path))
            }
            (Some(url), Some(table), None) => {
                let table = table.into_parts()?;
                let catalog = IcebergCatalog { url, warehouse, table, oauth_url, scope, token_env, credential_env };
                IcebergPlace::Catalog(catalog.into())
            }
            _ => {
                return Err(Error::invalid(
                    "iceberg needs either catalog and table, or a path with no catalog's settings",
                ));
            }
        };
        Ok(IcebergSource { place, snapshot, columns })
    }
}

impl TableName {
    fn into_parts(self) -> Result<Vec<String>> {
        let parts: Vec<String> = match self {
            Self::Dotted(name) => name.split('.').map(str::to_owned).collect(),
            Self::Parts(parts) => parts,
        };
        if parts.len() < 2 || parts.iter().any(String::is_empty) {
            return Err(Error::invalid("iceberg.table needs a namespace and a name")
                .with_hint("write \"sales.orders\", or [\"v1.2\", \"Customer\"] where a part has a dot"));
        }
        Ok(parts)
    }
}

/// The address is not quoted, since what is wrong with it may be that it holds a secret.
fn check_url(text: &str) -> Result<()> {
    let is_plain = |url: Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().or(url.query()).is_none()
    };
    if Url::parse(text).is_ok_and(is_plain) {
        return Ok(());
    }
    Err(Error::invalid("catalog and oauth_url take an http:// or https:// address with no user, password or query")
        .with_hint("put a secret in an environment variable, and name that with token_env or credential_env"))
}
