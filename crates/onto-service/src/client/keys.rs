//! Keys as people type them.

use onto_model::{EntityType, Error, Key, Result, Value};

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
