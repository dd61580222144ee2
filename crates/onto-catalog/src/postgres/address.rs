//! Reading a `postgres://` URL.

use std::fmt;
use std::time::Duration;

use onto_model::{Error, Result};
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::connector::{PostgresConnector, raw_pairs, take_setting};

const DEFAULT_SCHEMA: &str = "ontoworld";
const DEFAULT_LEASE: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Where a catalog is. It prints without its password, and serialises with it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PostgresAddress(String);

/// All that it takes to connect.
pub(super) struct Settings {
    /// The address, fit for messages.
    pub shown: String,
    pub connector: PostgresConnector,
    /// The PostgreSQL schema that holds the tables. It is safe to put in SQL between double quotes.
    pub schema: String,
    /// How long the server waits for a silent process before it counts as dead.
    pub lease: Duration,
}

impl PostgresAddress {
    /// Checks the form of a URL. No error repeats it, since it may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let address = Self(text.into());
        address.url().map(|_| address)
    }

    fn url(&self) -> Result<Url> {
        // An unescaped `/`, `?` or `#` in a password would make the rest of it pass for part of the address.
        let is_whole = |url: &Url| !url[Position::BeforePath..].contains('@') && url.fragment().is_none();
        Url::parse(&self.0).ok().filter(is_whole).ok_or_else(|| {
            Error::invalid("the store's PostgreSQL URL cannot be read").with_hint(
                "write postgres://USER@HOST:PORT/DATABASE, with the password in PGPASSWORD or percent-encoded",
            )
        })
    }

    pub(super) fn settings(&self) -> Result<Settings> {
        let mut url = self.url()?;
        let refuse = |why: String| Error::invalid(format!("the store {self}: {why}"));
        let schema = take_setting(&mut url, "schema").unwrap_or_else(|| DEFAULT_SCHEMA.into());
        let lease = match take_setting(&mut url, "lease_seconds").map(|seconds| seconds.parse()) {
            None => DEFAULT_LEASE,
            Some(Ok(seconds @ 1..=3600)) => Duration::from_secs(seconds),
            Some(_) => return Err(refuse("lease_seconds must be 1 to 3600".into())),
        };
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        if !(1..=63).contains(&schema.len()) || !schema.bytes().all(is_plain) {
            return Err(refuse("a schema's name has 1 to 63 lower-case letters, digits and underscores".into()));
        }

        let mut connector = PostgresConnector::new(url).map_err(|error| refuse(error.message))?;
        let config = &mut connector.config;
        if config.get_password().is_none()
            && let Ok(password) = std::env::var("PGPASSWORD")
        {
            config.password(password);
        }
        let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let name = config.get_application_name().unwrap_or("ontoworld").to_owned();
        config.connect_timeout(timeout).application_name(&name);
        config.tcp_user_timeout(lease).keepalives_idle(lease).keepalives_interval(lease);
        Ok(Settings { shown: self.to_string(), connector, schema, lease })
    }
}

impl fmt::Display for PostgresAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ok(url) = self.url() else { return formatter.write_str("postgres://") };
        let user = if url.username().is_empty() { String::new() } else { format!("{}@", url.username()) };
        write!(formatter, "{}://{user}{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])?;
        let public =
            raw_pairs(&url).zip(url.query_pairs()).filter(|(_, (name, _))| !name.to_lowercase().contains("pass"));
        let public: Vec<&str> = public.map(|(raw, _)| raw).collect();
        if public.is_empty() { Ok(()) } else { write!(formatter, "?{}", public.join("&")) }
    }
}

impl fmt::Debug for PostgresAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
