//! Properties, and the references that they may be.

use arrow::datatypes::Field;
use serde::{Deserialize, Serialize};

use crate::{PropertyId, PropertyType, TypeId, Value};

/// One column of a type, with its constraints.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Property {
    /// What names it in storage.
    pub id: PropertyId,
    /// Ids under which other branches added the same property.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<PropertyId>,
    /// Unique within its type, in any letter case.
    pub name: String,
    /// The type of its values.
    #[serde(rename = "type")]
    pub kind: PropertyType,
    /// True of every key property too.
    pub required: bool,
    /// No two rows may share a value, other than null.
    pub unique: bool,
    /// A key that is filled in where a row has none.
    pub generated: bool,
    /// What a new row gets where it gives nothing; null if there is no default.
    pub default: Value,
    /// What rows written before the property existed read as: the default that it was added with.
    pub fill: Value,
    /// The least value allowed.
    pub min: Option<Value>,
    /// The greatest value allowed.
    pub max: Option<Value>,
    /// The only values allowed, beside null.
    pub one_of: Option<Vec<Value>>,
    /// Set if its values are keys of some type.
    pub reference: Option<Reference>,
}

/// A property that holds the key of an entity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// The type whose key it holds.
    pub target: TypeId,
    /// What deleting that entity does to this row.
    pub on_delete: OnDelete,
    /// False for data whose references are known to dangle.
    pub enforce: bool,
}

/// What happens to a row when the entity that it refers to is deleted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnDelete {
    /// The deletion is refused.
    #[default]
    Restrict,
    /// The row is deleted too.
    Cascade,
    /// The reference becomes null.
    SetNull,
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
    pub fn field(&self) -> Field {
        self.kind.field(&self.name)
    }
}
