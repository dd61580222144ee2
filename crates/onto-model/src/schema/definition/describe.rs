//! From a schema back to the definition that gives it.

use super::{
    DEFAULT_KEY, EntityDefinition, LinkDefinition, MetricDefinition, PropertyDefinition, RuleDefinition,
    SchemaDefinition,
};
use crate::schema::{Link, OnDelete};
use crate::{EntityType, Property, PropertyId, Schema, TypeId};

impl Schema {
    /// The definition of what users see. Applying it to this schema changes nothing.
    pub fn definition(&self) -> SchemaDefinition {
        let mut definition = SchemaDefinition::default();
        for entity in self.visible() {
            let name = entity.name.clone();
            if let Some(link) = entity.link {
                definition.link.insert(name, self.describe_link(entity, link));
            } else {
                definition.entity.insert(name, self.describe_entity(entity));
            }
        }
        for (name, rule) in &self.rules {
            let described = RuleDefinition { entity: self.name_of(rule.entity), check: rule.check.clone() };
            definition.rule.insert(name.clone(), described);
        }
        for (name, metric) in &self.metrics {
            definition.metric.insert(name.clone(), MetricDefinition { sql: metric.sql.clone() });
        }
        definition
    }

    pub(in crate::schema) fn name_of(&self, id: TypeId) -> String {
        self.by_id(id).map_or_else(|| format!("type {id}"), |entity| entity.name.clone())
    }

    fn describe_entity(&self, entity: &EntityType) -> EntityDefinition {
        let key: Vec<String> = entity.key_properties().map(|part| part.name.clone()).collect();
        EntityDefinition {
            key: if key == [DEFAULT_KEY] { Vec::new() } else { key },
            cluster_by: entity.cluster_by().map(|property| property.name.clone()),
            renamed_from: None,
            properties: entity.properties.iter().map(|p| (p.name.clone(), self.describe_property(entity, p))).collect(),
        }
    }

    fn describe_link(&self, entity: &EntityType, link: Link) -> LinkDefinition {
        let EntityDefinition { key, cluster_by, mut properties, .. } = self.describe_entity(entity);
        let mut ends = key.iter().filter_map(|name| {
            let end = properties.get_mut(name)?;
            let type_name = end.references.take();
            end.on_delete = None;
            if *end == PropertyDefinition::new(end.kind.clone()) {
                properties.shift_remove(name);
            }
            type_name
        });
        let (source, target) = (ends.next().unwrap_or_default(), ends.next().unwrap_or_default());
        LinkDefinition { source, target, create_target: link.create_target, cluster_by, renamed_from: None, properties }
    }

    pub(in crate::schema) fn describe_property(&self, entity: &EntityType, property: &Property) -> PropertyDefinition {
        let reference = property.reference;
        PropertyDefinition {
            kind: property.kind.clone(),
            required: property.required && !entity.key.contains(&property.id),
            unique: property.unique,
            generated: property.generated,
            default: Some(property.default.clone()).filter(|value| !value.is_null()),
            min: property.min.clone(),
            max: property.max.clone(),
            one_of: property.one_of.clone(),
            references: reference.map(|to| self.name_of(to.target)),
            on_delete: reference.map(|to| to.on_delete).filter(|action| *action != OnDelete::Restrict),
            enforce: reference.map(|to| to.enforce).filter(|enforce| !enforce),
            renamed_from: None,
        }
    }
}

impl EntityType {
    /// What orders the rows where no `cluster_by` is given.
    pub(in crate::schema) fn first_reference(&self) -> Option<PropertyId> {
        self.references().next().map(|(property, _)| property.id)
    }

    /// The property that a definition has to name to get this order.
    pub(in crate::schema) fn cluster_by(&self) -> Option<&Property> {
        self.by_id(self.cluster.filter(|id| Some(*id) != self.first_reference())?)
    }
}
