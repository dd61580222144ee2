//! Where a server is, and how to reach it.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use onto_model::{Error, Result};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};
use url::{Host, Url};

use super::failure::root_cause;

const DEFAULT_PORT: u16 = 7420;
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// A server that answers no ping for this long counts as lost.
const PING_TIME: Duration = Duration::from_secs(20);

/// A `grpc://` or `grpcs://` location.
#[derive(Clone, Debug)]
pub(crate) struct Address {
    host: Host,
    port: u16,
    /// Whether the connection uses TLS.
    pub is_secure: bool,
}

impl Address {
    /// The address in a location, or `None` if the location is not a server's.
    pub fn parse(location: &str) -> Result<Option<Self>> {
        // The rest of a location may hold a secret, so no message repeats it.
        let refuse = |why: &str| {
            Error::invalid(format!("the server's address {why}"))
                .with_hint("write grpc://HOST:PORT, or grpcs:// for TLS")
        };
        let is_secure = match location.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase()).as_deref() {
            Some("grpc") => false,
            Some("grpcs") => true,
            Some(scheme @ ("http" | "https")) => return Err(refuse(&format!("starts with {scheme}://"))),
            _ => return Ok(None),
        };
        let url = Url::parse(location).map_err(|cause| refuse(&format!("cannot be read: {cause}")))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse("holds a user or a password").with_hint("give the token in ONTO_TOKEN instead"));
        }
        if !matches!(url.path(), "" | "/") || url.query().is_some() || url.fragment().is_some() {
            return Err(refuse("goes on after the port"));
        }
        let host = url.host().ok_or_else(|| refuse("has no host"))?.to_owned();
        Ok(Some(Self { host, port: url.port().unwrap_or(DEFAULT_PORT), is_secure }))
    }

    /// How to connect. Under TLS, the server is trusted by the certificates in `tls_ca`, else by the system's.
    pub(super) fn endpoint(&self, tls_ca: Option<&Path>) -> Result<Endpoint> {
        let unusable = |cause| Error::invalid(format!("cannot connect to {self}: {}", root_cause(&cause)));
        let scheme = if self.is_secure { "https" } else { "http" };
        let endpoint = Endpoint::from_shared(format!("{scheme}://{}:{}", self.host, self.port))
            .map_err(unusable)?
            .connect_timeout(CONNECT_TIME)
            .http2_keep_alive_interval(PING_TIME)
            .keep_alive_timeout(PING_TIME)
            // All streams share the connection's window, so one that nobody reads must not be able to fill it.
            .initial_stream_window_size(1 << 20)
            .initial_connection_window_size(1 << 30);
        let trust = match (self.is_secure, tls_ca) {
            (false, None) => return Ok(endpoint),
            (false, Some(_)) => {
                return Err(Error::invalid(format!("a certificate authority is given, but {self} does not use TLS"))
                    .with_hint("write grpcs:// in place of grpc://"));
            }
            (true, None) => ClientTlsConfig::new().with_native_roots(),
            (true, Some(path)) => ClientTlsConfig::new().ca_certificate(certificates(path)?),
        };
        let name = self.host.to_string();
        endpoint.tls_config(trust.domain_name(name.trim_matches(['[', ']'])).timeout(CONNECT_TIME)).map_err(unusable)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}://{}:{}", if self.is_secure { "grpcs" } else { "grpc" }, self.host, self.port)
    }
}

fn certificates(path: &Path) -> Result<Certificate> {
    let pem = std::fs::read(path).map_err(|cause| Error::from(cause).at(path.display()))?;
    if !String::from_utf8_lossy(&pem).contains("-----BEGIN CERTIFICATE-----") {
        return Err(Error::invalid(format!("{} holds no certificate", path.display()))
            .with_hint("give the certificate authority's file in PEM format"));
    }
    Ok(Certificate::from_pem(pem))
}
