//! Choosing an implementation by a store's location.

use std::sync::Arc;

use onto_model::records::DEFAULT_TENANT;
use onto_model::{Error, Result};
use onto_service::{ConnectOptions, Service};

use crate::open_directly;
use crate::store::RemoteStore;
use crate::transport::{Address, Connection};

/// Opens any store: a folder, `postgres://…`, or a server at `grpc://HOST:PORT` or `grpcs://HOST:PORT`.
///
/// `ONTO_TOKEN`, `ONTO_TLS_CA` and `ONTO_FILES` stand in for options that are not given, each only for the kind of
/// store that it is about.
pub fn connect(location: &str, options: &ConnectOptions) -> Result<Arc<dyn Service>> {
    let Some(address) = Address::parse(location)? else {
        return Ok(Arc::new(open_directly(location, options, "open a store")?));
    };
    let token = options.token.clone().filter(|token| !token.is_empty()).or_else(|| variable("ONTO_TOKEN"));
    let token = token.ok_or_else(|| {
        Error::unauthenticated(format!("the server at {address} needs a token"))
            .with_hint("set ONTO_TOKEN (token= in Python) to what `onto token create` printed")
    })?;
    let tls_ca =
        options.tls_ca.clone().or_else(|| variable("ONTO_TLS_CA").filter(|_| address.is_secure).map(Into::into));
    Ok(Arc::new(RemoteStore::sign_in(Connection::new(address, &token, tls_ca.as_deref())?)?))
}

/// The tenant that a connection acts for where a request names none.
pub fn own_tenant(store: &dyn Service) -> &str {
    store.principal().map_or(DEFAULT_TENANT, |principal| &principal.tenant)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}
