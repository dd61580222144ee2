//! Whether a schema agrees with itself. Data plays no part.

use std::collections::{HashMap, HashSet};

use super::{OnDelete, Reference, TARGET_ID};
use crate::{EntityType, Error, Property, PropertyType, Result, Schema, Value, value};

/// The most types in a schema.
pub(super) const MAX_TYPES: usize = 2_000;
/// The most properties in a type.
pub const MAX_PROPERTIES: usize = 10_000;
const MAX_KEY_PARTS: usize = 16;
const MAX_NAME_CHARS: usize = 1_000;
const MAX_CHOICES: usize = 10_000;
const MAX_QUERIES: usize = 10_000;

impl Schema {
    /// Checks names, keys, references and constraints against each other.
    pub fn validate(&self) -> Result<()> {
        at_most(MAX_TYPES, "types", self.visible().count())?;
        at_most(MAX_QUERIES, "rules", self.rules.len())?;
        at_most(MAX_QUERIES, "metrics", self.metrics.len())?;
        check_names("type", self.visible().map(|entity| &entity.name))?;
        check_names("rule", self.rules.keys())?;
        check_names("metric", self.metrics.keys())?;
        self.check_ids()?;
        for entity in self.visible() {
            check_type(entity).map_err(|error| error.at(&entity.name))?;
        }
        for entity in self.visible() {
            for property in &entity.properties {
                let checked = self.check_property(entity, property);
                checked.map_err(|error| error.at(format!("{}.{}", entity.name, property.name)))?;
            }
        }
        for (name, rule) in &self.rules {
            ensure(self.by_id(rule.entity).is_some(), || format!("rule {name}: its type does not exist"))?;
            ensure(!rule.check.trim().is_empty(), || format!("rule {name}: the check is empty"))?;
        }
        for (name, metric) in &self.metrics {
            ensure(!metric.sql.trim().is_empty(), || format!("metric {name}: the query is empty"))?;
        }
        Ok(())
    }

    fn check_ids(&self) -> Result<()> {
        let mut types = HashSet::new();
        for entity in &self.types {
            let mut properties = HashSet::new();
            let distinct = entity.ids().all(|id| types.insert(id))
                && entity.properties.iter().flat_map(Property::ids).all(|id| properties.insert(id));
            if !distinct || !entity.key.iter().chain(&entity.cluster).all(|id| properties.contains(id)) {
                return Err(Error::internal(format!("the ids of {} do not add up", entity.name)));
            }
        }
        Ok(())
    }

    fn check_property(&self, entity: &EntityType, property: &Property) -> Result<()> {
        let kind = &property.kind;
        // Parsing enforces the limits on nesting and digits, which a type built in code has not met yet.
        kind.to_string().parse::<PropertyType>()?;
        if entity.key.contains(&property.id) {
            hinted(
                kind.is_key_type(),
                || format!("a key cannot be of type {kind}"),
                "use string, int, decimal, bool, date, timestamp or bytes",
            )?;
        } else {
            ensure(!property.generated, || "only a key can be generated".into())?;
        }
        if property.generated {
            let counts = matches!(kind, PropertyType::String | PropertyType::Int);
            ensure(counts, || format!("a generated key is a string or an int, not {kind}"))?;
            let free = property.default.is_null() && property.reference.is_none();
            ensure(free, || "a generated key has no default and is no reference".into())?;
        }
        ensure(kind.is_scalar() || !property.unique, || format!("a {kind} cannot be unique"))?;
        let orders = entity.cluster == Some(property.id);
        ensure(kind.is_scalar() || !orders, || format!("rows cannot be clustered by a {kind}"))?;
        check_values(property)?;
        property.reference.map_or(Ok(()), |reference| self.check_reference(entity, property, reference))
    }

    fn check_reference(&self, entity: &EntityType, property: &Property, reference: Reference) -> Result<()> {
        let target = self.by_id(reference.target).ok_or_else(|| Error::validation("it refers to no type"))?;
        let key: Vec<&Property> = target.key_properties().collect();
        let [key] = key.as_slice() else {
            return Err(Error::validation(format!("it refers to {}, whose key is composite", target.name))
                .with_hint("a reference needs a key of one property"));
        };
        hinted(
            key.kind == property.kind,
            || format!("it is of type {}, but the key {}.{} is {}", property.kind, target.name, key.name, key.kind),
            "give a reference the type of the key that it refers to",
        )?;
        hinted(
            !(property.required && reference.on_delete == OnDelete::SetNull),
            || "on_delete = \"set_null\" cannot empty a required property".into(),
            "use \"cascade\" or \"restrict\"",
        )?;
        if entity.link.is_some_and(|link| link.create_target)
            && property.name == TARGET_ID
            && let Some(needed) = target.value_properties().find(|p| p.required && p.default.is_null())
        {
            let message = format!("create_target gives only a key, but {}.{} is required", target.name, needed.name);
            return Err(Error::validation(message).with_hint("give that property a default, or make it optional"));
        }
        Ok(())
    }
}

fn check_type(entity: &EntityType) -> Result<()> {
    at_most(MAX_PROPERTIES, "properties", entity.properties.len())?;
    at_most(MAX_KEY_PARTS, "properties in a key", entity.key.len())?;
    check_names("property", entity.properties.iter().map(|property| &property.name))?;
    ensure(!entity.key.is_empty(), || "there is no key".into())?;
    let distinct: HashSet<_> = entity.key.iter().collect();
    ensure(distinct.len() == entity.key.len(), || format!("the key ({}) has a property twice", entity.key_names()))
}

fn check_names<'a>(what: &str, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut seen = HashMap::new();
    for name in names {
        ensure(!name.trim().is_empty(), || format!("a {what} has an empty name"))?;
        ensure(!name.contains('\0'), || format!("the name of the {what} {name:?} has a NUL character"))?;
        at_most(MAX_NAME_CHARS, "characters in a name", name.chars().count())?;
        if let Some(other) = seen.insert(name.to_lowercase(), name) {
            return Err(Error::validation(format!("the {what} names '{other}' and '{name}' clash"))
                .with_hint("names must differ in more than letter case, which SQL ignores"));
        }
    }
    Ok(())
}

fn check_values(property: &Property) -> Result<()> {
    use PropertyType as T;
    let kind = &property.kind;
    let bounds = || property.min.iter().chain(&property.max);
    let ordered = matches!(kind, T::Int | T::Float | T::Decimal { .. } | T::Date | T::Timestamp | T::String);
    ensure(ordered || bounds().next().is_none(), || format!("min and max do not apply to {kind}"))?;
    let usable = |bound: &Value| !bound.is_null() && *bound != Value::Float(f64::NAN);
    ensure(bounds().all(usable), || "min and max cannot be null or NaN".into())?;

    let within = Property { required: false, one_of: None, ..property.clone() };
    if let Some(min) = &property.min {
        admit(&within, "min", min)?;
    }
    if let Some(allowed) = &property.one_of {
        ensure(kind.is_scalar(), || format!("one_of does not apply to {kind}"))?;
        ensure(!allowed.is_empty(), || "one_of is empty, so it allows no value".into())?;
        at_most(MAX_CHOICES, "values in one_of", allowed.len())?;
        let has_null = allowed.iter().any(Value::is_null);
        hinted(!has_null, || "one_of has a null".into(), "leave it out: null is allowed unless required = true")?;
        allowed.iter().try_for_each(|choice| admit(&within, "the one_of value", choice))?;
    }
    if property.default.is_null() { Ok(()) } else { admit(property, "the default", &property.default) }
}

fn admit(property: &Property, role: &str, candidate: &Value) -> Result<()> {
    match property.violations(&value::to_array([candidate], &property.kind)?)?.first() {
        Some(broken) => Err(Error::validation(format!("{role} {} {}", candidate.quoted(), broken.constraint))),
        None => Ok(()),
    }
}

pub(super) fn at_most(limit: usize, what: &str, count: usize) -> Result<()> {
    ensure(count <= limit, || format!("{count} {what} are more than the limit of {limit}"))
}

fn ensure(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::validation(message())) }
}

fn hinted(holds: bool, message: impl FnOnce() -> String, hint: &str) -> Result<()> {
    ensure(holds, message).map_err(|error| error.with_hint(hint))
}
