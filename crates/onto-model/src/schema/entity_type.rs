//! Entity and link types.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use serde::{Deserialize, Serialize};

use super::Reference;
use crate::{Error, Property, PropertyId, Result, TypeId};

/// The first key property of a link type.
pub const SOURCE_ID: &str = "source_id";
/// The second key property of a link type.
pub const TARGET_ID: &str = "target_id";

/// Typed rows with a key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EntityType {
    /// What names it in storage.
    pub id: TypeId,
    /// Ids under which other branches added the same type.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<TypeId>,
    /// Unique among the visible types, in any letter case.
    pub name: String,
    /// In the order declared.
    pub properties: Vec<Property>,
    /// The properties that tell its rows apart, in the order in which they sort.
    pub key: Vec<PropertyId>,
    /// What orders the rows before the key does: `cluster_by`, else the first reference.
    pub cluster: Option<PropertyId>,
    /// Set for a link type, whose key is [`SOURCE_ID`] and [`TARGET_ID`].
    pub link: Option<Link>,
    /// Set for an internal type: the engine's own notes on the rows of that type. Users never see it.
    pub serves: Option<TypeId>,
}

/// What is particular to a link type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// A missing target is created, with its key alone.
    pub create_target: bool,
}

impl EntityType {
    /// Its id, then its aliases.
    pub fn ids(&self) -> impl Iterator<Item = TypeId> {
        std::iter::once(self.id).chain(self.aliases.iter().copied())
    }

    /// Whether `id` is its id or an alias.
    pub fn answers_to(&self, id: TypeId) -> bool {
        self.ids().any(|own| own == id)
    }

    /// Whether it is the engine's own.
    pub fn is_internal(&self) -> bool {
        self.serves.is_some()
    }

    /// The property with exactly this name.
    pub fn property(&self, name: &str) -> Result<&Property> {
        self.properties.iter().find(|property| property.name == name).ok_or_else(|| {
            let what = format!("property of {}", self.name);
            Error::unknown(&what, name, self.properties.iter().map(|property| &property.name))
        })
    }

    /// The property with this id or alias.
    pub fn by_id(&self, id: PropertyId) -> Option<&Property> {
        self.properties.iter().find(|property| property.answers_to(id))
    }

    /// Like [`Self::by_id`], for an id that must be here.
    pub fn require(&self, id: PropertyId) -> Result<&Property> {
        self.by_id(id).ok_or_else(|| Error::internal(format!("{} has no property with id {id}", self.name)))
    }

    /// The property here that is `other` from another commit's schema.
    pub fn counterpart(&self, other: &Property) -> Option<&Property> {
        other.ids().find_map(|id| self.by_id(id))
    }

    /// The properties of the key, in its order.
    pub fn key_properties(&self) -> impl Iterator<Item = &Property> {
        self.key.iter().filter_map(|id| self.by_id(*id))
    }

    /// The properties outside the key.
    pub fn value_properties(&self) -> impl Iterator<Item = &Property> {
        self.properties.iter().filter(|property| !self.key.contains(&property.id))
    }

    /// The ids of all properties, in the order declared.
    pub fn property_ids(&self) -> Vec<PropertyId> {
        self.properties.iter().map(|property| property.id).collect()
    }

    /// The properties that are references.
    pub fn references(&self) -> impl Iterator<Item = (&Property, Reference)> {
        self.properties.iter().filter_map(|property| Some((property, property.reference?)))
    }

    /// The Arrow schema of these properties.
    pub fn arrow_schema(&self, properties: &[PropertyId]) -> Result<SchemaRef> {
        let fields = properties.iter().map(|id| Ok(self.require(*id)?.field()));
        Ok(Arc::new(arrow::datatypes::Schema::new(fields.collect::<Result<Vec<_>>>()?)))
    }

    /// The names of the key's properties, for messages.
    pub(crate) fn key_names(&self) -> String {
        self.key_properties().map(|part| part.name.as_str()).collect::<Vec<_>>().join(", ")
    }
}
