//! Schemas for tests, written as TOML.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::SchemaDefinition;
use crate::{EntityType, Property, PropertyId, PropertyType, Result, Schema, TypeId};

/// Stands for a world's counter: ids are never given twice, on any branch.
static NEXT_ID: AtomicU32 = AtomicU32::new(1);

pub const BANK: &str = r#"
[entity.Customer.properties]
id = "string"
rating = { type = "string", one_of = ["A", "B"] }
score = { type = "int", min = 0, max = 100 }
note = "string"

[entity.Order.properties]
id = { type = "int", generated = true }
customer = { type = "string", references = "Customer", required = true }
total = "decimal(10,2)"

[entity.Alert.properties]
id = "string"

[link.Flag]
source = "Customer"
target = "Alert"
create_target = true
[link.Flag.properties]
level = "int"

[rule.scored]
entity = "Customer"
check = "score IS NOT NULL"

[metric.customers]
sql = "SELECT count(*) FROM Customer"
"#;

fn next_id() -> u32 {
    NEXT_ID.fetch_add(1, Ordering::Relaxed)
}

pub fn try_apply(schema: &Schema, toml: &str, allow_drop: bool) -> Result<Schema> {
    schema.evolve(&SchemaDefinition::from_toml(toml)?, allow_drop, &mut || Ok(next_id()))
}

pub fn create(toml: &str) -> Schema {
    try_apply(&Schema::default(), toml, false).unwrap()
}

/// The schema after replacing pieces of its own file.
pub fn try_edit(schema: &Schema, replacements: &[(&str, &str)]) -> Result<Schema> {
    let mut toml = schema.definition().to_toml();
    for (old, new) in replacements {
        assert!(toml.contains(old), "{old} is not in {toml}");
        toml = toml.replacen(old, new, 1);
    }
    try_apply(schema, &toml, true)
}

pub fn edit(schema: &Schema, replacements: &[(&str, &str)]) -> Schema {
    try_edit(schema, replacements).unwrap()
}

pub fn append(schema: &Schema, toml: &str) -> Schema {
    try_apply(schema, &format!("{}\n{toml}", schema.definition().to_toml()), false).unwrap()
}

pub fn property<'a>(schema: &'a Schema, type_name: &str, name: &str) -> &'a Property {
    schema.entity(type_name).unwrap().property(name).unwrap()
}

/// The schema with an internal type that serves `type_name`.
pub fn with_internal(schema: &Schema, type_name: &str) -> Schema {
    let key = Property { required: true, ..Property::new(PropertyId(next_id()), "key", PropertyType::Bytes) };
    let mut schema = schema.clone();
    schema.types.push(Arc::new(EntityType {
        id: TypeId(next_id()),
        aliases: Vec::new(),
        name: format!("owners of {type_name}"),
        key: vec![key.id],
        properties: vec![key],
        cluster: None,
        link: None,
        serves: Some(schema.entity(type_name).unwrap().id),
    }));
    schema
}
