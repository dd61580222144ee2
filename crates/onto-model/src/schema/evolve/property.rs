//! One property of a definition, with its values read as its type.

use super::{TypeIds, type_id};
use crate::schema::{PropertyDefinition, Reference};
use crate::{Error, Property, PropertyId, PropertyType, Result, Value};

pub(super) fn evolve(
    id: PropertyId,
    name: &str,
    definition: &PropertyDefinition,
    old: Option<&Property>,
    in_key: bool,
    types: &TypeIds,
) -> Result<Property> {
    let kind = &definition.kind;
    let read = |field: &str, value: &Value| literal(value, kind).map_err(|error| error.at(field));
    let optional = |field, value: &Option<Value>| value.as_ref().map(|value| read(field, value)).transpose();
    let default = optional("default", &definition.default)?.unwrap_or_default();
    let allowed = definition.one_of.as_ref();
    let mut property = Property {
        required: definition.required || in_key,
        unique: definition.unique,
        generated: definition.generated,
        fill: default.clone(),
        default,
        min: optional("min", &definition.min)?,
        max: optional("max", &definition.max)?,
        one_of: allowed.map(|values| values.iter().map(|value| read("one_of", value)).collect()).transpose()?,
        reference: reference(definition, types)?,
        ..Property::new(id, name, kind.clone())
    };
    if let Some(old) = old {
        check_type_change(old, kind, in_key)?;
        property.aliases = old.aliases.clone();
        property.fill =
            old.fill.clone().coerce(kind).map_err(|error| error.at("the default that it was added with"))?;
    }
    Ok(property)
}

fn reference(definition: &PropertyDefinition, types: &TypeIds) -> Result<Option<Reference>> {
    match &definition.references {
        Some(target) => Ok(Some(Reference {
            target: type_id(types, target).map_err(|error| error.at("references"))?,
            on_delete: definition.on_delete.unwrap_or_default(),
            enforce: definition.enforce.unwrap_or(true),
        })),
        None if definition.on_delete.is_some() || definition.enforce.is_some() => {
            Err(Error::validation("on_delete and enforce apply only to a reference")
                .with_hint("add references = \"TYPE\""))
        }
        None => Ok(None),
    }
}

fn check_type_change(old: &Property, kind: &PropertyType, in_key: bool) -> Result<()> {
    let refusal = |why: &str| Error::validation(format!("the type cannot change from {} to {kind}{why}", old.kind));
    if old.kind == *kind {
        Ok(())
    } else if in_key || old.reference.is_some() {
        Err(refusal(": keys and references keep their type").with_hint("declare a new type and copy the rows"))
    } else if old.kind.widens_to(kind) {
        Ok(())
    } else {
        Err(refusal("").with_hint(
            "int widens to float or decimal, date to timestamp, and decimal to more digits; \
             otherwise add a new property and fill it with an UPDATE",
        ))
    }
}

/// Text is read as the type, so `"0.10"` is a decimal and `"{}"` is a JSON object.
fn literal(value: &Value, kind: &PropertyType) -> Result<Value> {
    match (value, kind) {
        (Value::String(text), _) => Value::parse(text, kind),
        (Value::Float(x), PropertyType::Decimal { .. }) if may_be_rounded(*x) => {
            Err(Error::validation(format!("{x} has more digits than a number in a schema file keeps"))
                .with_hint("write the decimal in quotes"))
        }
        _ => value.clone().coerce(kind),
    }
}

fn may_be_rounded(x: f64) -> bool {
    let digits = format!("{x:e}").chars().take_while(|c| *c != 'e').filter(char::is_ascii_digit).count();
    digits > f64::DIGITS as usize
}
