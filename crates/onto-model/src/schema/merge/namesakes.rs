//! Types and properties that two schemas added apart, under one name.

use std::sync::Arc;

use super::properties::can_unite;
use super::same_key;
use crate::{EntityType, Property, Schema};

impl Schema {
    /// The same schema, in which each type and property also answers to the id of its namesake in `other`,
    /// wherever a merge would make one of the two.
    pub fn united_with(&self, other: &Schema) -> Schema {
        let is_namesake = |own: &EntityType, theirs: &EntityType| {
            own.name == theirs.name && self.counterpart(theirs).is_none() && same_key(own, theirs)
        };
        let unite = |own: &Arc<EntityType>| {
            let namesake = || other.visible().find(|theirs| !own.is_internal() && is_namesake(own, theirs));
            let Some(theirs) = other.counterpart(own).or_else(namesake) else { return own.clone() };
            let mut united = EntityType::clone(own);
            if own.ids().all(|id| !theirs.answers_to(id)) {
                united.aliases.push(theirs.id);
            }
            for property in united.properties.iter_mut().filter(|property| theirs.counterpart(property).is_none()) {
                let fits = |found: &&Property| own.counterpart(found).is_none() && can_unite(property, found);
                let namesake = theirs.properties.iter().find(|found| found.name == property.name).filter(fits);
                property.aliases.extend(namesake.map(|found| found.id));
            }
            Arc::new(united)
        };
        Schema { types: self.types.iter().map(unite).collect(), ..self.clone() }
    }
}
