//! The hash of a schema, over a defined encoding, so that no serialiser can move a commit id.

use crate::{Digest, EntityType, Hasher, Property, Schema, Value};

impl Schema {
    /// A digest of everything in the schema, ids and internal types included.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        hasher.bytes("onto schema 1").number(self.types.len() as u64);
        for entity in &self.types {
            add_type(&mut hasher, entity);
        }
        hasher.number(self.rules.len() as u64);
        for (name, rule) in &self.rules {
            hasher.bytes(name).number(rule.entity.0.into()).bytes(&rule.check);
        }
        hasher.number(self.metrics.len() as u64);
        for (name, metric) in &self.metrics {
            hasher.bytes(name).bytes(&metric.sql);
        }
        hasher.digest()
    }
}

fn add_type(hasher: &mut Hasher, entity: &EntityType) {
    add_numbers(hasher, entity.ids().map(|id| id.0));
    hasher.bytes(&entity.name);
    add_numbers(hasher, entity.key.iter().map(|id| id.0));
    add_numbers(hasher, entity.cluster.map(|id| id.0));
    add_numbers(hasher, entity.link.map(|link| link.create_target.into()));
    add_numbers(hasher, entity.serves.map(|id| id.0));
    hasher.number(entity.properties.len() as u64);
    for property in &entity.properties {
        add_property(hasher, property);
    }
}

fn add_property(hasher: &mut Hasher, property: &Property) {
    add_numbers(hasher, property.ids().map(|id| id.0));
    hasher.bytes(&property.name).bytes(property.kind.to_string());
    add_numbers(hasher, [property.required, property.unique, property.generated].map(u32::from));
    for value in [Some(&property.default), Some(&property.fill), property.min.as_ref(), property.max.as_ref()] {
        add_values(hasher, value.filter(|value| !value.is_null()));
    }
    add_values(hasher, property.one_of.iter().flatten());
    add_numbers(hasher, property.reference.iter().flat_map(|to| [to.target.0, to.enforce.into()]));
    hasher.bytes(property.reference.map_or("", |to| to.on_delete.as_str()));
}

fn add_numbers(hasher: &mut Hasher, numbers: impl IntoIterator<Item = u32>) {
    hasher.bytes(numbers.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>());
}

fn add_values<'a>(hasher: &mut Hasher, values: impl IntoIterator<Item = &'a Value>) {
    let texts: Vec<String> = values.into_iter().map(Value::to_string).collect();
    hasher.number(texts.len() as u64);
    for text in texts {
        hasher.bytes(text);
    }
}
