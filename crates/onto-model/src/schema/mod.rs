//! The shape of a world's data at one commit.

mod changes;
mod definition;
mod digest;
mod evolve;
mod merge;
#[cfg(test)]
mod testing;
mod validate;
mod violations;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{Field, SchemaRef};
use serde::{Deserialize, Serialize};

use crate::{Error, PropertyId, PropertyType, Result, TypeId, Value};
pub use changes::changes;
pub use definition::{
    EntityDefinition, LinkDefinition, MetricDefinition, PropertyDefinition, RuleDefinition, SchemaDefinition,
};
pub use merge::merge;
pub use validate::{MAX_PROPERTIES, MAX_TYPES};
pub use violations::Violation;

/// The first key property of a link type.
pub const SOURCE_ID: &str = "source_id";
/// The second key property of a link type.
pub const TARGET_ID: &str = "target_id";

/// Types, rules and metrics.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// In the order declared, internal types included.
    pub types: Vec<Arc<EntityType>>,
    pub rules: BTreeMap<String, Rule>,
    pub metrics: BTreeMap<String, Metric>,
}

/// Typed rows with a key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EntityType {
    pub id: TypeId,
    /// Ids under which other branches added the same type.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<TypeId>,
    pub name: String,
    pub properties: Vec<Property>,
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

/// One column of a type, with its constraints.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Property {
    pub id: PropertyId,
    /// Ids under which other branches added the same property.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<PropertyId>,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: PropertyType,
    /// True of every key property too.
    pub required: bool,
    pub unique: bool,
    /// A key that is filled in where a row has none.
    pub generated: bool,
    /// What a new row gets where it gives nothing; null if there is no default.
    pub default: Value,
    /// What rows written before the property existed read as: the default that it was added with.
    pub fill: Value,
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub one_of: Option<Vec<Value>>,
    pub reference: Option<Reference>,
}

/// A property that holds the key of an entity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    pub target: TypeId,
    pub on_delete: OnDelete,
    /// False for data whose references are known to dangle.
    pub enforce: bool,
}

/// What happens to a row when the entity that it refers to is deleted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnDelete {
    #[default]
    Restrict,
    Cascade,
    SetNull,
}

/// A SQL condition that no row of a type may make false.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rule {
    pub entity: TypeId,
    pub check: String,
}

/// A named SQL query.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metric {
    pub sql: String,
}

impl Schema {
    /// The types that users see.
    pub fn visible(&self) -> impl Iterator<Item = &Arc<EntityType>> {
        self.types.iter().filter(|entity| !entity.is_internal())
    }

    /// The visible type with exactly this name.
    pub fn entity(&self, name: &str) -> Result<&Arc<EntityType>> {
        self.visible().find(|entity| entity.name == name).ok_or_else(|| {
            let error = Error::unknown("type", name, self.visible().map(|entity| &entity.name));
            if self.types.is_empty() { error.with_hint("there are no types yet: apply a schema first") } else { error }
        })
    }

    /// The type with this id or alias.
    pub fn by_id(&self, id: TypeId) -> Option<&Arc<EntityType>> {
        self.types.iter().find(|entity| entity.answers_to(id))
    }

    /// The type here that is `other` from another commit's schema.
    pub fn counterpart(&self, other: &EntityType) -> Option<&Arc<EntityType>> {
        other.ids().find_map(|id| self.by_id(id))
    }

    /// Every property that refers to `target`, with its type.
    pub fn references_to<'a>(
        &'a self,
        target: &'a EntityType,
    ) -> impl Iterator<Item = (&'a Arc<EntityType>, &'a Property, Reference)> {
        let all = self.types.iter().flat_map(|entity| entity.references().map(move |(p, to)| (entity, p, to)));
        all.filter(|(_, _, reference)| target.answers_to(reference.target))
    }

    /// The rules on `entity`, with their names.
    pub fn rules_of<'a>(&'a self, entity: &'a EntityType) -> impl Iterator<Item = (&'a String, &'a Rule)> {
        self.rules.iter().filter(|(_, rule)| entity.answers_to(rule.entity))
    }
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
}

impl Property {
    /// A nullable property with no default or constraint.
    pub fn new(id: PropertyId, name: impl Into<String>, kind: PropertyType) -> Self {
        Self {
            id,
            aliases: Vec::new(),
            name: name.into(),
            kind,
            required: false,
            unique: false,
            generated: false,
            default: Value::Null,
            fill: Value::Null,
            min: None,
            max: None,
            one_of: None,
            reference: None,
        }
    }

    /// Its id, then its aliases.
    pub fn ids(&self) -> impl Iterator<Item = PropertyId> {
        std::iter::once(self.id).chain(self.aliases.iter().copied())
    }

    /// Whether `id` is its id or an alias.
    pub fn answers_to(&self, id: PropertyId) -> bool {
        self.ids().any(|own| own == id)
    }

    /// Its Arrow field: always nullable, since a transaction may hold a null until it commits.
    /// `json` carries Arrow's canonical extension name.
    pub fn field(&self) -> Field {
        let field = Field::new(&self.name, self.kind.arrow(), true);
        match self.kind {
            PropertyType::Json => field.with_metadata([("ARROW:extension:name", "arrow.json")]),
            // Arrow has no way to mark the text inside a list or map as JSON.
            _ if self.kind.holds_json() => field.with_metadata([("onto:type", self.kind.to_string())]),
            _ => field,
        }
    }
}
