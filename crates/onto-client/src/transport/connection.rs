//! A server, and the token that every call to it carries.

use std::path::Path;
use std::sync::Arc;

use onto_model::{Error, PerProcess, Result};
use onto_service::lending::ServedWorld;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};

use super::Address;
use super::runtime::runtime;

/// Open calls are limited, and a program that keeps many snapshots must leave room for its transactions.
const HOLDS: usize = 32;

/// What a generated client is made from.
pub(crate) type Link = InterceptedService<Channel, Bearer>;

/// Adds the token to a request.
#[derive(Clone)]
pub(crate) struct Bearer(AsciiMetadataValue);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        Ok(request)
    }
}

/// The way to one server. Clones and threads share a socket; a forked child opens its own.
#[derive(Clone)]
pub(crate) struct Connection(Arc<Shared>);

struct Shared {
    address: Address,
    endpoint: Endpoint,
    bearer: Bearer,
    /// What a worker process needs to make the same connection, less the world.
    for_workers: ServedWorld,
    channel: PerProcess<Channel>,
    holds: PerProcess<Semaphore>,
}

impl Connection {
    /// Sends nothing yet.
    pub fn new(address: Address, token: &str, tls_ca: Option<&Path>) -> Result<Self> {
        let mut header: AsciiMetadataValue = format!("Bearer {}", token.trim()).parse().map_err(|_| {
            Error::unauthenticated("the token has characters that no token has")
                .with_hint("give it exactly as `onto token create` printed it")
        })?;
        header.set_sensitive(true);
        let (endpoint, bearer) = (address.endpoint(tls_ca)?, Bearer(header));
        let (location, tls_ca) = (address.to_string(), tls_ca.map(std::path::absolute).transpose()?);
        let for_workers = ServedWorld { location, token: token.into(), tls_ca, world: String::new() };
        Ok(Self(Arc::new(Shared {
            address,
            endpoint,
            bearer,
            for_workers,
            channel: PerProcess::new(),
            holds: PerProcess::new(),
        })))
    }

    /// How another process reads the world with this id.
    pub fn served_world(&self, id: &str) -> ServedWorld {
        ServedWorld { world: id.into(), ..self.0.for_workers.clone() }
    }

    pub fn address(&self) -> &Address {
        &self.0.address
    }

    /// A place for a call that stays open only to keep states from `gc`; `None` if all are taken.
    pub fn place_for_hold(&self) -> Option<OwnedSemaphorePermit> {
        self.0.holds.get_or_make(|| Ok(Semaphore::new(HOLDS))).ok()?.try_acquire_owned().ok()
    }

    pub(super) fn link(&self) -> Result<Link> {
        let runtime = runtime()?;
        let _inside = runtime.enter();
        let channel = self.0.channel.get_or_make(|| Ok(self.0.endpoint.connect_lazy()))?;
        Ok(Link::new(Channel::clone(&channel), self.0.bearer.clone()))
    }
}
