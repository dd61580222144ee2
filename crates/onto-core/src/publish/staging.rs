//! Working out, before the write lock is taken, which objects new manifests add to the catalog.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use onto_catalog::Tx;
use onto_model::{Error, ObjectId, Result, Schema, TypeId};
use onto_storage::{ObjectUse, TableState};
use serde::Serialize;

use crate::World;
use crate::manifest::{Listing, Manifest, encode};

/// New manifests, and the objects that they need beyond those of a published one.
pub(crate) struct Staging<'a> {
    world: &'a World,
    /// The published manifest, if there is one. While it exists, so does everything that it names.
    base: Option<ObjectId>,
    /// The published manifest and the new ones, whose schemas and states a further one may share.
    known: Vec<Arc<Manifest>>,
    /// Inline objects with their content.
    contents: BTreeMap<ObjectId, Bytes>,
    /// Files, and inline objects that other commits published.
    needed: Vec<ObjectUse>,
}

impl<'a> Staging<'a> {
    pub fn new(world: &'a World, base: Option<Arc<Manifest>>) -> Self {
        let (base, known) = (base.as_ref().map(|manifest| manifest.id), base.into_iter().collect());
        Self { world, base, known, contents: BTreeMap::new(), needed: Vec::new() }
    }

    /// Makes the manifest of one commit.
    pub fn add(&mut self, schema: &Arc<Schema>, tables: &BTreeMap<TypeId, TableState>) -> Result<Arc<Manifest>> {
        let shared = self.known.iter().find(|known| Arc::ptr_eq(&known.schema, schema) || known.schema == *schema);
        let schema_id = match shared {
            Some(known) => known.listing.schema,
            None => self.add_document(schema)?,
        };
        let mut listing = Listing { schema: schema_id, tables: BTreeMap::new() };
        for (table, state) in tables {
            listing.tables.insert(*table, self.add_state(*table, state)?);
        }
        let mut tables = tables.clone();
        tables.values_mut().for_each(TableState::settle);
        let manifest = Arc::new(Manifest { id: self.add_document(&listing)?, listing, schema: schema.clone(), tables });
        self.known.push(manifest.clone());
        Ok(manifest)
    }

    fn add_state(&mut self, table: TypeId, state: &TableState) -> Result<ObjectId> {
        let same = self.known.iter().find(|known| known.tables.get(&table) == Some(state));
        if let Some(id) = same.and_then(|known| known.listing.tables.get(&table)) {
            return Ok(*id);
        }
        self.contents.extend(state.pending());
        // The objects of an earlier new manifest cannot be read until it is published, so compare with the base alone.
        let base = self.known.first().filter(|_| self.base.is_some()).and_then(|base| base.tables.get(&table));
        let beyond = state.objects_beyond(base.unwrap_or(&TableState::default()), self.world.objects())?;
        self.needed.extend(beyond.into_iter().filter(|object| !self.contents.contains_key(&object.id)));
        self.add_document(state)
    }

    fn add_document(&mut self, document: &impl Serialize) -> Result<ObjectId> {
        let id = ObjectId::generate();
        self.contents.insert(id, encode(id, document)?.into());
        Ok(id)
    }

    /// Records the objects, and returns the bytes that are new to the world.
    ///
    /// This is where leases are checked: whatever became of them, nothing is published that `gc` may have removed.
    pub fn insert(&self, tx: &Tx<'_>, swept_before: DateTime<Utc>) -> Result<u64> {
        let world = self.world.number();
        if let Some(base) = self.base
            && !tx.has_object(world, base)?
        {
            return Err(lease_lost());
        }
        let mut added = 0;
        for (id, content) in &self.contents {
            if tx.insert_object(world, *id, content.len() as u64, Some(content))? {
                added += content.len() as u64;
            }
        }
        for object in &self.needed {
            if tx.has_object(world, object.id)? {
                continue;
            }
            if object.kind.is_none() || object.id.created() < swept_before {
                return Err(lease_lost());
            }
            tx.insert_object(world, object.id, object.bytes, None)?;
            added += object.bytes;
        }
        Ok(added)
    }
}

pub(super) fn lease_lost() -> Error {
    Error::conflict("nothing was written, because gc may have removed data that this write needs")
        .with_hint("try again; if it recurs, set this machine's clock right and run `onto gc`")
}
