//! Finding a table: through a REST catalog, or at a path.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use iceberg::io::{FileIO, FileIOBuilder};
use iceberg::spec::TableMetadata;
use iceberg::table::Table;
use iceberg::{Catalog, CatalogBuilder, Runtime, TableIdent};
use iceberg_catalog_rest::RestCatalogBuilder;
use onto_io::{IcebergCatalog, IcebergPlace, IcebergSource};
use onto_model::{Error, ErrorKind, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::explain;
use super::storage::Files;

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// A catalog may write a table's files before it answers, as OntoWorld's does.
const REPLY_TIME: Duration = Duration::from_secs(600);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) async fn load(source: &IcebergSource) -> Result<Table> {
    match &source.place {
        IcebergPlace::Catalog(catalog) => from_catalog(catalog).await,
        IcebergPlace::Path(path) => {
            let files = FileIOBuilder::new(Arc::new(Files::default())).build();
            let metadata = TableMetadata::read_from(&files, metadata_file(path)?.to_string_lossy()).await;
            table(files, metadata.map_err(explain)?)
        }
    }
}

/// A table over this metadata, on the runtime that the caller is in.
pub(super) fn table(files: FileIO, metadata: TableMetadata) -> Result<Table> {
    let builder = Table::builder().file_io(files).metadata(metadata).readonly(true).disable_cache();
    let name = TableIdent::from_strs(["source", "table"]).map_err(explain)?;
    builder.identifier(name).runtime(Runtime::try_current().map_err(explain)?).build().map_err(explain)
}

/// Only the hint says which metadata is current: the newest file may be that of a commit that failed.
fn metadata_file(path: &Path) -> Result<PathBuf> {
    if !path.is_dir() {
        return Ok(path.into());
    }
    let folder = path.join("metadata");
    let hint = std::fs::read_to_string(folder.join("version-hint.text")).map_err(|_| {
        Error::invalid("it has no metadata/version-hint.text").with_hint("name its metadata.json, or use its catalog")
    })?;
    let names =
        [format!("v{}.metadata.json", hint.trim()), format!("{}.metadata.json", hint.trim()), hint.trim().into()];
    let found = names.into_iter().map(|name| folder.join(name)).find(|file| file.is_file());
    found.ok_or_else(|| Error::not_found("the metadata that its version-hint.text names is missing"))
}

async fn from_catalog(catalog: &IcebergCatalog) -> Result<Table> {
    let (token, credential) = (catalog.token()?, catalog.credential()?);
    let signs_in = token.is_some() || credential.is_some();
    let secrets: Vec<_> = token.iter().chain(&credential).filter_map(|text| text.rsplit(':').next()).collect();
    let settings = [
        ("uri", Some(catalog.url.trim_end_matches('/'))),
        ("warehouse", catalog.warehouse.as_deref()),
        ("rest.auth.type", Some(if signs_in { "oauth2" } else { "none" })),
        ("token", token.as_deref()),
        ("credential", credential.as_deref()),
        ("oauth2-server-uri", catalog.oauth_url.as_deref()),
        ("scope", catalog.scope.as_deref()),
        ("header.X-Iceberg-Access-Delegation", Some("vended-credentials")),
    ];
    let settings: HashMap<_, _> =
        settings.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))).collect();
    let client = reqwest_iceberg::Client::builder().connect_timeout(CONNECT_TIME).timeout(REPLY_TIME).build();
    let client = client.map_err(|cause| Error::io(format!("cannot make an HTTP client: {cause}")))?;
    let builder = RestCatalogBuilder::default().with_client(client).with_storage_factory(Arc::new(Files::default()));
    // The library puts names into the URL as they are.
    let name = TableIdent::from_strs(catalog.table.iter().map(|part| utf8_percent_encode(part, ESCAPED)));
    let loaded = async { builder.load("source", settings).await?.load_table(&name?).await };
    loaded.await.map_err(|error| {
        let error = refusal(error);
        let hide = |message: String, secret: &&str| message.replace(secret, "***");
        Error { message: secrets.iter().filter(|secret| !secret.is_empty()).fold(error.message, hide), ..error }
    })
}

/// The status and message of the catalog's reply, which the library gives only as text.
fn refusal(error: iceberg::Error) -> Error {
    if error.kind() == iceberg::ErrorKind::TableNotFound {
        return Error::not_found("the catalog has no such table").with_hint("check table and warehouse");
    }
    let report = error.to_string();
    let after = |label: &str| report.split_once(label).map(|(_, rest)| rest);
    let status = after("status: ").or(after("code: ")).and_then(|rest| rest.get(..3)?.parse::<u16>().ok());
    let Some(status) = status else { return explain(error) };
    let body =
        after("json: ").and_then(|rest| serde_json::Deserializer::from_str(rest).into_iter::<Value>().next()?.ok());
    let body = body.unwrap_or_default();
    let said = body["error"]["message"].as_str().or(body["error"].as_str()).map(|text| format!(": {text}"));
    let error = Error::io(format!("the catalog answered {status}{}", said.unwrap_or_default()));
    match status {
        400 | 404 => error.with_kind(ErrorKind::Invalid).with_hint("check catalog, warehouse and the credentials"),
        401 | 403 => {
            error.with_hint("name a variable that holds a valid token or credential: token_env or credential_env")
        }
        _ => error,
    }
}
