//! Reading a `postgres://` URL.

use std::fmt;
use std::time::Duration;

use onto_model::{Error, Result};
use postgres::Config;
use postgres::config::SslMode;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::tls::Tls;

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
    pub config: Config,
    pub tls: Tls,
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
        let url = self.url()?;
        let refuse = |why: String| Error::invalid(format!("the store {self}: {why}"));
        let (mut schema, mut lease, mut roots) = (DEFAULT_SCHEMA.to_owned(), DEFAULT_LEASE, None);
        let mut mode = std::env::var("PGSSLMODE").unwrap_or_else(|_| "prefer".into());
        let mut for_driver = Vec::new();
        for (raw, (name, value)) in raw_pairs(&url).zip(url.query_pairs()) {
            match &*name {
                "schema" => schema = value.into(),
                "sslmode" => mode = value.into(),
                "sslrootcert" => roots = Some(value.into_owned()),
                "lease_seconds" => {
                    let seconds = value.parse().ok().filter(|seconds| (1..=3600).contains(seconds));
                    lease =
                        Duration::from_secs(seconds.ok_or_else(|| refuse("lease_seconds must be 1 to 3600".into()))?);
                }
                _ => for_driver.push(raw),
            }
        }
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
        if !(1..=63).contains(&schema.len()) || !schema.bytes().all(is_plain) {
            return Err(refuse("a schema's name has 1 to 63 lower-case letters, digits and underscores".into()));
        }
        let (ssl_mode, verify) = match mode.as_str() {
            "disable" => (SslMode::Disable, false),
            "allow" | "prefer" => (SslMode::Prefer, false),
            "require" => (SslMode::Require, roots.is_some()),
            "verify-ca" | "verify-full" => (SslMode::Require, true),
            _ => return Err(refuse("sslmode must be disable, prefer, require, verify-ca or verify-full".into())),
        };

        let plain = format!("{}?{}", &url[..Position::AfterPath], for_driver.join("&"));
        let mut config: Config = plain.parse().map_err(|cause| refuse(super::failure::describe(&cause)))?;
        if config.get_password().is_none()
            && let Ok(password) = std::env::var("PGPASSWORD")
        {
            config.password(password);
        }
        let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let name = config.get_application_name().unwrap_or("ontoworld").to_owned();
        config.ssl_mode(ssl_mode).connect_timeout(timeout).application_name(&name);
        config.tcp_user_timeout(lease).keepalives_idle(lease).keepalives_interval(lease);
        Ok(Settings { shown: self.to_string(), config, tls: Tls::new(verify, roots.as_deref())?, schema, lease })
    }
}

/// The query's pairs as they were written, so that the driver decodes them by its own rules.
fn raw_pairs(url: &Url) -> impl Iterator<Item = &str> {
    url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty())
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
