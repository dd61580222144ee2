//! The one door to a served store.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use onto_model::{Error, Result};
use onto_service::EmbeddedStore;
use tokio_util::sync::CancellationToken;

use crate::admission::Admission;
use crate::{Caller, Held, Hosted, Limits, Metrics};

/// A store with the limits and the figures of the server that serves it. Clones share them all.
#[derive(Clone)]
pub struct Gateway {
    shared: Arc<Shared>,
    hosted: Hosted,
}

struct Shared {
    store: EmbeddedStore,
    limits: Limits,
    admission: Admission,
    metrics: Metrics,
    stopping: CancellationToken,
    aborting: CancellationToken,
}

impl Gateway {
    /// Serves a store that was opened directly.
    pub fn new(store: EmbeddedStore, limits: Limits) -> Self {
        let (admission, metrics) = (Admission::new(limits), Metrics::new(store.clone()));
        let (stopping, aborting) = (CancellationToken::new(), CancellationToken::new());
        Self {
            shared: Arc::new(Shared { store, limits, admission, metrics, stopping, aborting }),
            hosted: Hosted::default(),
        }
    }

    /// The same gateway with the operator's transforms.
    #[must_use]
    pub fn with_hosted(self, hosted: Hosted) -> Self {
        Self { hosted, ..self }
    }

    /// The operator's transforms.
    pub fn hosted(&self) -> &Hosted {
        &self.hosted
    }

    /// What it refuses to go beyond.
    pub fn limits(&self) -> &Limits {
        &self.shared.limits
    }

    /// What it counts.
    pub fn metrics(&self) -> &Metrics {
        &self.shared.metrics
    }

    /// Cancelled when shutdown begins: streams that never end by themselves end then.
    pub fn stopping(&self) -> &CancellationToken {
        &self.shared.stopping
    }

    /// Cancelled when shutdown can wait no longer: work in progress stops, and lands nothing.
    pub fn aborting(&self) -> &CancellationToken {
        &self.shared.aborting
    }

    /// The store with every right, for the server's own upkeep.
    pub fn store(&self) -> &EmbeddedStore {
        &self.shared.store
    }

    /// Whoever sent a request with `Authorization: Bearer TOKEN`. The token is checked by each of their calls.
    pub fn caller(&self, headers: &HeaderMap) -> Result<Caller> {
        let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match header {
            Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => Ok(self.caller_with(secret.trim())),
            _ => Err(Error::unauthenticated("the request has no token")
                .with_hint("send `Authorization: Bearer TOKEN`, with a token from `onto token create`")),
        }
    }

    /// Whoever holds this secret.
    pub fn caller_with(&self, secret: &str) -> Caller {
        Caller::new(self.clone(), Some(secret.into()))
    }

    /// Whoever opened the store, with every right.
    pub fn owner(&self) -> Caller {
        Caller::new(self.clone(), None)
    }

    /// A place for a stream that stays open between calls.
    pub fn hold(&self) -> Result<Held> {
        self.shared.admission.stream(self.metrics())
    }

    pub(crate) async fn admit(&self) -> Result<Held> {
        self.shared.admission.work(self.metrics()).await
    }
}
