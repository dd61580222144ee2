//! Connecting to the server that a URL names, for the catalog and for whatever else reads PostgreSQL.

use onto_model::{Error, Result};
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use super::failure::describe;
use super::tls::TlsSettings;

/// The driver's settings, with the TLS that they ask for.
pub struct PostgresConnector {
    /// What the URL says, for the caller to add to.
    pub config: Config,
    tls: MakeRustlsConnect,
}

impl PostgresConnector {
    /// Reads a URL, with `PGSSLMODE` for an `sslmode` that it leaves out. No error repeats the URL.
    pub fn new(mut url: Url) -> Result<Self> {
        let tls = TlsSettings::take(&mut url, std::env::var("PGSSLMODE").ok())?;
        let mut config: Config = url.as_str().parse().map_err(|cause| Error::invalid(describe(&cause)))?;
        config.ssl_mode(tls.mode);
        Ok(Self { config, tls: tls.for_postgres()? })
    }

    /// Opens a connection, which may be neither used nor dropped on a thread of an async runtime.
    pub fn connect(&self) -> Result<Client, postgres::Error> {
        self.config.connect(self.tls.clone())
    }
}

/// Removes a setting from a URL, and gives its last value. The others stay as written, for the driver to decode.
pub(super) fn take_setting(url: &mut Url, wanted: &str) -> Option<String> {
    let value = url.query_pairs().filter(|(name, _)| name == wanted).last()?.1.into_owned();
    let others = raw_pairs(url).zip(url.query_pairs()).filter(|(_, (name, _))| name != wanted);
    let query = others.map(|(raw, _)| raw).collect::<Vec<_>>().join("&");
    url.set_query((!query.is_empty()).then_some(query.as_str()));
    Some(value)
}

/// The query's pairs as they were written.
pub(super) fn raw_pairs(url: &Url) -> impl Iterator<Item = &str> {
    url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty())
}
