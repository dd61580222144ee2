//! The shape of a world's data at one commit.

mod changes;
mod definition;
mod digest;
mod entity_type;
mod evolve;
mod merge;
mod property;
#[cfg(test)]
mod testing;
mod validate;
mod violations;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, TypeId};
pub use changes::changes;
pub use definition::{
    EntityDefinition, LinkDefinition, MetricDefinition, PropertyDefinition, RuleDefinition, SchemaDefinition,
};
pub use entity_type::{EntityType, Link, SOURCE_ID, TARGET_ID};
pub use merge::merge;
pub use property::{OnDelete, Property, Reference};
pub use validate::MAX_PROPERTIES;
pub use violations::Violation;

/// Types, rules and metrics.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// In the order declared, internal types included.
    pub types: Vec<Arc<EntityType>>,
    /// Conditions on rows, by name.
    pub rules: BTreeMap<String, Rule>,
    /// Queries, by name.
    pub metrics: BTreeMap<String, Metric>,
}

/// A SQL condition that no row of a type may make false.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rule {
    /// The type whose rows it checks.
    pub entity: TypeId,
    /// The condition, over one row.
    pub check: String,
}

/// A named SQL query.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metric {
    /// A query over any of the types.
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
            let first_step = "there are no types yet: apply a schema first, or use `onto import --infer FOLDER`";
            if self.types.is_empty() { error.with_hint(first_step) } else { error }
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
