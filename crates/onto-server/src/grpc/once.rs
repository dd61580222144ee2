//! Writes that land once, however often they are sent.

use std::sync::Arc;

use onto_model::records::Receipt;
use onto_model::{Commit, Result};
use onto_service::{EmbeddedStore, Versions};
use prost::Message;

/// Does `write` unless a call with the same key has landed; then `replay` rebuilds the reply. An empty key is none.
pub(super) fn once<T>(
    store: &EmbeddedStore,
    key: &str,
    request: &impl Message,
    write: impl FnOnce(&EmbeddedStore) -> Result<T>,
    replay: impl FnOnce(Receipt) -> Result<T>,
) -> Result<T> {
    let keyed = keyed(store, key, request)?;
    if let Some(receipt) = keyed.receipt()? {
        return replay(receipt);
    }
    // A twin of this call may have landed meanwhile, and be the reason that this one failed.
    write(&keyed).or_else(|error| keyed.receipt()?.map_or(Err(error), replay))
}

/// The store through which a request's write records its key.
pub(super) fn keyed<Q: Message>(store: &EmbeddedStore, key: &str, request: &Q) -> Result<EmbeddedStore> {
    if key.is_empty() {
        return Ok(store.clone());
    }
    // Requests of different calls can have the same bytes.
    let name = std::any::type_name::<Q>().rsplit(':').next().unwrap_or_default();
    store.once(key, &[name.as_bytes(), &request.encode_to_vec()].concat())
}

/// The commit that an earlier call made, if it made one.
pub(super) fn landed(store: &EmbeddedStore, world: &str, receipt: Receipt) -> Result<Option<Arc<Commit>>> {
    receipt.commit.map(|id| store.open_world(world)?.resolve(&id.to_string())).transpose()
}
