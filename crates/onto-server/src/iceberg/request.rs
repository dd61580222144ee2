//! Who asks, and for which world, ref and type.

use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use onto_gateway::{Caller, Gateway};
use onto_model::records::Role;
use onto_model::{CommitId, Error, ErrorKind, Monitor};
use onto_service::EmbeddedWorld;
use serde::Deserialize;

use super::failure::{Failure, Reply};
use super::paging::Listing;

/// What parts the levels of a namespace in a URL.
pub(super) const LEVEL_MARK: &str = "\u{1f}";

/// A request about one world.
pub(super) struct Request {
    caller: Caller,
    asked: Asked,
}

/// The parts of the URL. Those that its route lacks are empty.
#[derive(Deserialize)]
pub(super) struct Asked {
    prefix: String,
    #[serde(default)]
    pub namespace: String,
    #[serde(default)]
    pub table: String,
    #[serde(skip)]
    pub listing: Listing,
}

impl FromRequestParts<Gateway> for Request {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, gateway: &Gateway) -> Reply<Self> {
        let caller = gateway.caller(&parts.headers)?;
        let Path(asked) = Path::<Asked>::from_request_parts(parts, gateway).await.map_err(malformed)?;
        let Query(listing) = Query::try_from_uri(&parts.uri).map_err(malformed)?;
        Ok(Self { caller, asked: Asked { listing, ..asked } })
    }
}

impl Request {
    /// Does `work` on the world, within the time that a query may take.
    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&EmbeddedWorld, Asked, &Monitor) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let Self { caller, asked } = self;
        let done = caller.query(move |store, monitor| Ok(work(&*store.open_world(&asked.prefix)?, asked, monitor)));
        done.await.map_err(Failure::missing("NoSuchWarehouseException"))?
    }
}

/// The commit that a namespace stands for now.
///
/// Clients split `v1.2` into two levels, and some cannot send a slash, so the levels are joined by dots or by slashes.
pub(super) fn resolve(world: &EmbeddedWorld, namespace: &str) -> Reply<CommitId> {
    let world = world.core(Role::Reader)?;
    let joined_by = |mark| world.resolve(&namespace.replace(LEVEL_MARK, mark));
    let found = joined_by(".").or_else(|error| match error.kind {
        ErrorKind::NotFound if namespace.contains(LEVEL_MARK) => joined_by("/"),
        _ => Err(error),
    });
    found.map_err(no_namespace)
}

/// Engines probe for namespaces that are no refs at all, and expect to hear that they are missing.
pub(super) fn no_namespace(error: Error) -> Failure {
    let kind = if error.kind == ErrorKind::Invalid { ErrorKind::NotFound } else { error.kind };
    Failure::missing("NoSuchNamespaceException")(error.with_kind(kind))
}

pub(super) fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the URL is malformed: {cause}"))
}
