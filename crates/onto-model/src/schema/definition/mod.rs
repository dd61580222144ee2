//! A schema as people write it: by name, with no ids.

mod describe;
mod distinct;
mod document;
mod read;
#[cfg(test)]
mod tests;
mod write;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::OnDelete;
use crate::{Error, PropertyType, Result, Value};

/// The key of an entity type that names none.
pub(super) const DEFAULT_KEY: &str = "id";

/// The content of a schema file, in the order written. [`super::Schema::evolve`] gives it ids.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "serde_json::Value")]
pub struct SchemaDefinition {
    /// Entity types, by name.
    pub entity: IndexMap<String, EntityDefinition>,
    /// Link types, by name.
    pub link: IndexMap<String, LinkDefinition>,
    /// Conditions on rows, by name.
    pub rule: IndexMap<String, RuleDefinition>,
    /// Queries, by name.
    pub metric: IndexMap<String, MetricDefinition>,
}

/// An `[entity.NAME]` table.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct EntityDefinition {
    /// The key's properties; `id` if empty.
    pub key: Vec<String>,
    /// The property that orders the rows; the first reference if left out.
    pub cluster_by: Option<String>,
    /// Its earlier name, whose data it keeps.
    pub renamed_from: Option<String>,
    /// By name, in the order of the columns.
    pub properties: IndexMap<String, PropertyDefinition>,
}

/// A `[link.NAME]` table.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LinkDefinition {
    /// The entity type that it starts at.
    pub source: String,
    /// The entity type that it ends at.
    pub target: String,
    /// A missing target is created, with its key alone.
    pub create_target: bool,
    /// The property that orders the rows; `source_id` if left out.
    pub cluster_by: Option<String>,
    /// Its earlier name, whose data it keeps.
    pub renamed_from: Option<String>,
    /// `source_id` and `target_id` come by themselves; they are listed only to constrain them.
    pub properties: IndexMap<String, PropertyDefinition>,
}

/// One entry under `properties`. Its values may be text that is yet to be read as its type.
#[derive(Debug, Clone, PartialEq)]
pub struct PropertyDefinition {
    /// Written `type` in a file.
    pub kind: PropertyType,
    /// Null is refused. A key need not say so.
    pub required: bool,
    /// No two rows may share a value, other than null.
    pub unique: bool,
    /// A key that is filled in where a row has none.
    pub generated: bool,
    /// What a new row gets where it gives nothing.
    pub default: Option<Value>,
    /// The least value allowed.
    pub min: Option<Value>,
    /// The greatest value allowed.
    pub max: Option<Value>,
    /// The only values allowed, beside null.
    pub one_of: Option<Vec<Value>>,
    /// The name of a type.
    pub references: Option<String>,
    /// For a reference; `restrict` if left out.
    pub on_delete: Option<OnDelete>,
    /// True if left out.
    pub enforce: Option<bool>,
    /// Its earlier name, whose data it keeps.
    pub renamed_from: Option<String>,
}

/// A `[rule.NAME]` table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuleDefinition {
    /// The name of the type whose rows it checks.
    pub entity: String,
    /// A SQL condition over one row.
    pub check: String,
}

/// A `[metric.NAME]` table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MetricDefinition {
    /// A query over any of the types.
    pub sql: String,
}

impl SchemaDefinition {
    /// Reads the text of a schema file.
    pub fn from_toml(text: &str) -> Result<Self> {
        let table: toml::Table = text.parse().map_err(|cause: toml::de::Error| {
            let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.split('\n').count();
            let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
            Error::invalid(format!("line {line}, column {column}: not valid TOML: {}", cause.message().trim_end()))
        })?;
        read::schema(document::from_toml(table.into()))
    }

    /// Reads the same shape from JSON, where a null is a field left out.
    pub fn from_json(text: &str) -> Result<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let invalid = |cause| Error::invalid(format!("not valid JSON: {cause}"));
        serde_json::from_str::<distinct::Distinct>(text).map_err(invalid)?;
        serde_json::from_str::<serde_json::Value>(text).map_err(invalid)?.try_into()
    }

    /// The text of a schema file, one line for each property.
    pub fn to_toml(&self) -> String {
        write::toml_text(&write::schema(self))
    }
}

impl PropertyDefinition {
    /// A nullable property with no default or constraint.
    pub fn new(kind: PropertyType) -> Self {
        Self {
            kind,
            required: false,
            unique: false,
            generated: false,
            default: None,
            min: None,
            max: None,
            one_of: None,
            references: None,
            on_delete: None,
            enforce: None,
            renamed_from: None,
        }
    }

    /// As it stands after `name = ` in a schema file.
    pub(super) fn to_toml(&self) -> String {
        write::property(self).to_string()
    }
}

impl OnDelete {
    /// The word in a schema file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Restrict => "restrict",
            Self::Cascade => "cascade",
            Self::SetNull => "set_null",
        }
    }
}

impl TryFrom<serde_json::Value> for SchemaDefinition {
    type Error = Error;

    fn try_from(json: serde_json::Value) -> Result<Self> {
        read::schema(document::from_json(json))
    }
}

impl From<SchemaDefinition> for serde_json::Value {
    fn from(definition: SchemaDefinition) -> Self {
        document::to_json(write::schema(&definition).into())
    }
}
