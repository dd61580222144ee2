//! TLS to a database, with the meanings that `psql` gives to `sslmode`.

use std::sync::Arc;

use onto_model::{Error, Result};
use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use super::connector::take_setting;

/// What the `sslmode` and `sslrootcert` of a URL ask for.
#[derive(Debug)]
pub struct TlsSettings {
    /// Whether to encrypt never, if the server can, or always.
    pub mode: SslMode,
    /// Whether the certificate must name the host, and come from a trusted authority.
    pub verify: bool,
    /// A PEM file of the authorities to trust; the usual ones if `None`.
    pub roots: Option<String>,
}

impl TlsSettings {
    /// Takes both settings out of `url`. With no `sslmode` there, it is `default_mode` or else `prefer`.
    pub fn take(url: &mut Url, default_mode: Option<String>) -> Result<Self> {
        let roots = take_setting(url, "sslrootcert");
        let (mode, verify) = match take_setting(url, "sslmode").or(default_mode).as_deref() {
            Some("disable") => (SslMode::Disable, false),
            None | Some("allow" | "prefer") => (SslMode::Prefer, false),
            Some("require") => (SslMode::Require, roots.is_some()),
            Some("verify-ca" | "verify-full") => (SslMode::Require, true),
            Some(_) => {
                return Err(Error::invalid("sslmode must be disable, prefer, require, verify-ca or verify-full"));
            }
        };
        Ok(Self { mode, verify, roots: roots.filter(|file| file != "system") })
    }

    pub(super) fn for_postgres(&self) -> Result<MakeRustlsConnect> {
        #[allow(deprecated, reason = "ring is the one provider in this build")]
        let provider = Arc::new(ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|cause| Error::internal(format!("cannot set up TLS: {cause}")))?;
        let builder = match self.verify {
            true => builder.with_root_certificates(authorities(self.roots.as_deref())?),
            false => builder.dangerous().with_custom_certificate_verifier(Arc::new(EncryptOnly(algorithms))),
        };
        Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
    }
}

fn authorities(file: Option<&str>) -> Result<RootCertStore> {
    let certificates = match file {
        None => rustls_native_certs::load_native_certs().certs,
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|cause| Error::invalid(format!("cannot read the certificates in {file}: {cause}")))?,
    };
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(certificates);
    Ok(store)
}

/// Takes any certificate, as `sslmode=prefer` and `require` ask.
#[derive(Debug)]
struct EncryptOnly(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for EncryptOnly {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
