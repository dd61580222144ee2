//! Manifests: which schema and which table states make up a commit.
//!
//! A manifest names its schema and each table's state by id, and each of those is an object of its own in the
//! catalog. So a commit writes only the states of the types that it changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use onto_model::{Digest, Error, Hasher, ObjectId, Result, Schema, TypeId};
use onto_storage::TableState;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::World;
use crate::state::count_entities;
use crate::world::Decoded;

/// A manifest as stored.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub schema: ObjectId,
    pub tables: BTreeMap<TypeId, ObjectId>,
}

/// A manifest with everything that it names.
#[derive(Default)]
pub(crate) struct Manifest {
    pub id: ObjectId,
    pub listing: Listing,
    pub schema: Arc<Schema>,
    pub tables: BTreeMap<TypeId, TableState>,
}

impl Manifest {
    /// The entities and links that users see.
    pub fn entities(&self) -> u64 {
        count_entities(&self.schema, &self.tables)
    }

    /// Each table's type, the id of its state, and the state.
    pub fn states(&self) -> impl Iterator<Item = (TypeId, ObjectId, &TableState)> {
        self.listing.tables.iter().zip(self.tables.values()).map(|((table, id), state)| (*table, *id, state))
    }
}

impl World {
    pub(crate) fn manifest(&self, id: ObjectId) -> Result<Arc<Manifest>> {
        self.manifest_through(self.store().decoded(), id)
    }

    /// Reads a manifest, taking from `decoded` whatever is there.
    pub(crate) fn manifest_through(&self, decoded: &Decoded, id: ObjectId) -> Result<Arc<Manifest>> {
        decoded.manifests.get_or_insert_with(&id, || {
            let listing: Listing = self.document(id)?;
            let schema = decoded.schemas.get_or_insert_with(&listing.schema, || self.document(listing.schema))?;
            let state = |id: &ObjectId| decoded.states.get_or_insert_with(id, || self.document(*id));
            let tables = listing.tables.iter().map(|(table, id)| Ok((*table, state(id)?))).collect::<Result<_>>()?;
            Ok(Arc::new(Manifest { id, listing, schema, tables }))
        })
    }

    fn document<T: DeserializeOwned>(&self, id: ObjectId) -> Result<T> {
        let damaged = |why: &dyn std::fmt::Display| self.damaged(format!("object {id}"), why);
        let stored = self.read()?.object_content(self.number(), id)?.ok_or_else(|| damaged(&"it is missing"))?;
        let json = checked(&id.0, stored.into()).map_err(|why| damaged(&why))?;
        serde_json::from_slice(&json).map_err(|why| damaged(&why))
    }
}

/// The stored form of a manifest, a schema or a table's state.
pub(crate) fn encode(id: ObjectId, document: &impl Serialize) -> Result<Vec<u8>> {
    let json = serde_json::to_vec(document).map_err(|cause| Error::internal(format!("cannot encode {id}: {cause}")))?;
    Ok(with_digest(&id.0, &json))
}

/// Puts a digest before the content. It covers the owner's id too, so that one row is never taken for another.
pub(crate) fn with_digest(owner: &[u8], content: &[u8]) -> Vec<u8> {
    [&digest(owner, content).0[..], content].concat()
}

/// The content of what [`with_digest`] made.
pub(crate) fn checked(owner: &[u8], stored: Bytes) -> Result<Bytes, &'static str> {
    match stored.split_first_chunk() {
        Some((expected, content)) if Digest(*expected) == digest(owner, content) => Ok(stored.slice_ref(content)),
        _ => Err("its content does not match its hash"),
    }
}

fn digest(owner: &[u8], content: &[u8]) -> Digest {
    Hasher::default().bytes(owner).bytes(content).digest()
}
