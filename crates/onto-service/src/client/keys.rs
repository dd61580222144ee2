//! Keys on the caller's side: as people type them, and as a new entity gets them.

use onto_model::{EntityType, Error, Key, Record, Result, Value};

use crate::Transaction;

/// Reads one piece of text for each property of a type's key.
pub fn parse_key(entity: &EntityType, parts: &[String]) -> Result<Key> {
    if parts.len() != entity.key.len() {
        let names: Vec<&str> = entity.key_properties().map(|property| property.name.as_str()).collect();
        let wanted = names.join(", ");
        return Err(Error::invalid(format!("the key of {} is ({wanted}), not ({})", entity.name, parts.join(", ")))
            .with_hint("give one value for each of its properties, in that order"));
    }
    let parsed = entity.key_properties().zip(parts).map(|(property, text)| {
        Value::parse(text, &property.kind).map_err(|error| error.at(format_args!("{}.{}", entity.name, property.name)))
    });
    parsed.collect()
}

/// Inserts an entity and returns its key. A generated key is made here, so that a server need not send it back.
pub fn insert_keyed(transaction: &mut dyn Transaction, type_name: &str, mut values: Record) -> Result<Key> {
    let schema = transaction.schema();
    let mut key = Vec::new();
    for property in schema.entity(type_name)?.key_properties() {
        let given = values.iter().position(|(name, _)| *name == property.name).map(|at| values.remove(at).1);
        let part = onto_core::key_part(property, given.unwrap_or_default());
        values.push((property.name.clone(), part.clone()));
        key.push(part);
    }
    transaction.insert(type_name, values).map(|()| key)
}
