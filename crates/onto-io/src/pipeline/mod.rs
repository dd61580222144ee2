//! Pipelines: one source mapped to one type.

mod file;
mod origin;

use arrow::datatypes::{Field, Schema, SchemaRef};
use indexmap::IndexMap;
use onto_model::{EntityType, Error, Property, PropertyType, Result, WriteMode};
use serde::{Deserialize, Serialize};

use crate::import::{Feed, Plan};
use crate::read::Expected;
use crate::table::Table;
use crate::{Evaluate, Import, OpenIceberg, infer, names};
pub use origin::Origin;

/// Prepares a SQL expression over source columns with this schema.
pub type Compile<'a> = dyn Fn(&str, &SchemaRef) -> Result<Evaluate> + 'a;

/// Where a pipeline gets one property.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a column's name, or { sql = \"an expression\" }")]
pub enum Mapping {
    /// A source column, by name.
    Column(String),
    /// A SQL expression over the source's columns.
    Expression {
        /// Its text, which sees one row at a time.
        sql: String,
    },
}

/// One entry of a `pipelines.toml`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pipeline {
    /// The `NAME` of `[pipeline.NAME]`.
    pub name: String,
    /// Free text.
    pub description: String,
    /// The type that it writes.
    pub entity: String,
    /// Where its rows come from.
    pub source: Origin,
    /// [`WriteMode::Upsert`] or [`WriteMode::Replace`].
    pub mode: WriteMode,
    /// By property. With none, every source column goes to the property of its name.
    pub mappings: IndexMap<String, Mapping>,
    /// By source column: the type that expressions see, in place of the declared or inferred one.
    pub column_types: IndexMap<String, PropertyType>,
    /// A cron expression.
    pub schedule: Option<String>,
    /// The schedule's time zone.
    pub timezone: Option<String>,
    /// The share of entities that one run may overwrite or delete.
    pub max_change_ratio: Option<f64>,
}

impl Pipeline {
    /// The properties that it writes, the key included. It reads the source's header only if it has no mappings.
    pub fn properties(&self, entity: &EntityType, iceberg: OpenIceberg) -> Result<Vec<String>> {
        if self.mappings.is_empty() {
            return Ok(self.open_by_name(entity, iceberg)?.properties());
        }
        Ok(self.resolve(entity)?.into_iter().map(|(property, _)| property.name.clone()).collect())
    }

    /// Opens the source, as an import of exactly [`Self::properties`].
    pub fn open(&self, entity: &EntityType, compile: &Compile<'_>, iceberg: OpenIceberg) -> Result<Import> {
        if self.mappings.is_empty() {
            return self.open_by_name(entity, iceberg);
        }
        let mappings = self.resolve(entity)?;
        let columns = mappings.iter().flat_map(|(_, mapping)| match mapping {
            Mapping::Column(name) => vec![name.as_str()],
            Mapping::Expression { sql } => sql.split(|c: char| !c.is_alphanumeric() && c != '_').collect(),
        });
        let expected = Expected::new(&entity.name, columns.filter(|name| !name.is_empty()));
        let table = self.source.open(&expected, self.mode, iceberg)?;
        let operands = self.operands(&table)?;
        let fields = operands.iter().map(|(at, kind)| Field::new(table.headers[*at].name.trim(), kind.arrow(), true));
        let schema = SchemaRef::new(Schema::new(fields.collect::<Vec<_>>()));
        let headers = || table.headers.iter().map(|header| header.name.as_str());
        let mut outputs = Vec::new();
        for (property, mapping) in mappings {
            let feed = match &mapping {
                Mapping::Column(name) => names::find(name, headers())
                    .map(Feed::Column)
                    .ok_or_else(|| Error::unknown("column", name, headers()).at(&table.name)),
                Mapping::Expression { sql } => compile(sql, &schema).map(Feed::Expression).map_err(|error| {
                    let columns = headers().collect::<Vec<_>>().join(", ");
                    error.with_hint(format!("the source's columns are: {columns}"))
                }),
            };
            outputs
                .push((property.clone(), feed.map_err(|error| error.at(format_args!("property {}", property.name)))?));
        }
        Import::planned(table, Plan { outputs, operands }, entity, self.mode, self.source.options())
    }

    fn open_by_name(&self, entity: &EntityType, iceberg: OpenIceberg) -> Result<Import> {
        match &self.source {
            Origin::Source(source) => Import::open(source, entity, self.mode),
            Origin::Iceberg(table, options) => {
                Import::arrow(iceberg(table)?, &table.to_string(), entity, self.mode, options)
            }
        }
    }

    /// The mappings, after those for the parts of the key that come from columns of their own names.
    fn resolve<'a>(&self, entity: &'a EntityType) -> Result<Vec<(&'a Property, Mapping)>> {
        let implied = entity.key_properties().filter(|key| !key.generated && !self.mappings.contains_key(&key.name));
        let implied = implied.map(|key| Ok((key, Mapping::Column(key.name.clone()))));
        let given = self.mappings.iter().map(|(name, mapping)| Ok((entity.property(name)?, mapping.clone())));
        implied.chain(given).collect::<Result<_>>().map_err(|error| error.at(format_args!("pipeline {}", self.name)))
    }

    /// The columns that some expression names, each with the type that is given, declared or shown by its values.
    fn operands(&self, table: &Table) -> Result<Vec<(usize, PropertyType)>> {
        let is_named = |name: &str| {
            let name = name.trim().to_lowercase();
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            self.mappings.values().any(|mapping| {
                let Mapping::Expression { sql } = mapping else { return false };
                let sql = sql.to_lowercase().replace("\"\"", "\"");
                sql.match_indices(&name)
                    .any(|(at, _)| !sql[..at].ends_with(is_word) && !sql[at + name.len()..].starts_with(is_word))
            })
        };
        let headers = || table.headers.iter().map(|header| header.name.as_str());
        let mut given = IndexMap::new();
        for (name, kind) in &self.column_types {
            let unknown = || Error::unknown("column", name, headers()).at(&table.name);
            given.insert(names::find(name, headers()).ok_or_else(unknown)?, kind.clone());
        }
        let is_open = |at: &usize| !given.contains_key(at) && is_named(&table.headers[*at].name);
        let columns: Vec<usize> = (0..table.headers.len()).filter(is_open).collect();
        let kinds = infer::kinds(table, &columns, self.source.options())?;
        Ok(columns.into_iter().zip(kinds).chain(given).collect())
    }
}
