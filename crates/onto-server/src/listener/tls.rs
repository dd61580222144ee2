//! The server's certificate.

use std::path::Path;

use axum_server::tls_rustls::RustlsConfig;
use onto_model::{Error, Result};

use crate::TlsFiles;

/// Settings that offer HTTP/2 and HTTP/1.1 by ALPN.
pub(super) async fn load(files: &TlsFiles) -> Result<RustlsConfig> {
    let read = |path: &Path| {
        std::fs::read(path).map_err(|cause| Error::from(cause).at(format_args!("cannot read {}", path.display())))
    };
    RustlsConfig::from_pem(read(&files.certificate)?, read(&files.key)?).await.map_err(|cause| {
        let (certificate, key) = (files.certificate.display(), files.key.display());
        Error::invalid(format!("cannot use the certificate {certificate} with the key {key}: {cause}"))
            .with_hint("give a certificate chain and its unencrypted private key, both as PEM")
    })
}
