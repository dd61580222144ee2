//! Applying a definition to a schema, so that what stays keeps its id.

mod property;
mod renames;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::definition::DEFAULT_KEY;
use super::validate::{MAX_PROPERTIES, MAX_TYPES, at_most};
use super::{
    EntityDefinition, Link, LinkDefinition, Metric, OnDelete, PropertyDefinition, Rule, SOURCE_ID, SchemaDefinition,
    TARGET_ID,
};
use crate::{EntityType, Error, ErrorKind, PropertyId, PropertyType, Result, Schema, TypeId};

/// A type of the definition, with a link's ends written out as its key.
struct Declared<'a> {
    name: &'a str,
    body: EntityDefinition,
    link: Option<Link>,
}

type TypeIds<'a> = IndexMap<&'a str, TypeId>;

impl Schema {
    /// The schema that equals `definition`. Types and properties that stay, by name or `renamed_from`, keep
    /// their ids; new ones get theirs from `allot`. The caller checks existing data against the result.
    pub fn evolve(
        &self,
        definition: &SchemaDefinition,
        allow_drop: bool,
        allot: &mut dyn FnMut() -> Result<u32>,
    ) -> Result<Schema> {
        let declared = declare(definition)?;
        let existing: Vec<&Arc<EntityType>> = self.visible().collect();
        let before = renames::follow(
            &existing.iter().map(|entity| (entity.name.as_str(), *entity)).collect(),
            &declared.iter().map(|new| (new.name, new.body.renamed_from.as_deref())).collect(),
        )?;
        let mut ids = TypeIds::new();
        for (new, old) in declared.iter().zip(&before) {
            ids.insert(new.name, old.map_or_else(|| allot().map(TypeId), |old| Ok(old.id))?);
        }

        let mut evolved = Schema::default();
        for (new, old) in declared.iter().zip(before) {
            evolved.types.push(Arc::new(evolve_type(new, old.map(Arc::as_ref), &ids, allot)?));
        }
        evolved.types.extend(self.types.iter().filter(|entity| entity.is_internal()).cloned());
        evolved.drop_orphans();
        for (name, rule) in &definition.rule {
            let entity = type_id(&ids, &rule.entity).map_err(|error| error.at(format!("rule {name}")))?;
            evolved.rules.insert(name.clone(), Rule { entity, check: rule.check.clone() });
        }
        let metrics = definition.metric.iter().map(|(name, metric)| (name.clone(), Metric { sql: metric.sql.clone() }));
        evolved.metrics = BTreeMap::from_iter(metrics);

        evolved.validate()?;
        if !allow_drop {
            refuse_drops(self, &evolved)?;
        }
        Ok(evolved)
    }

    /// Removes what cannot outlive a dropped type: its internal types, links, rules, and references to it.
    pub(super) fn drop_orphans(&mut self) {
        loop {
            let known = Schema { types: self.types.clone(), ..Schema::default() };
            let gone = |id: TypeId| known.by_id(id).is_none();
            self.types.retain(|entity| {
                let lost_end = entity.key_properties().filter_map(|end| end.reference).any(|to| gone(to.target));
                !(entity.serves.is_some_and(gone) || entity.link.is_some() && lost_end)
            });
            if self.types.len() < known.types.len() {
                continue;
            }
            self.rules.retain(|_, rule| !gone(rule.entity));
            for entity in self.types.iter_mut().filter(|entity| entity.references().any(|(_, to)| gone(to.target))) {
                let entity = Arc::make_mut(entity);
                let cluster_by = entity.cluster_by().map(|property| property.id);
                for property in &mut entity.properties {
                    property.reference.take_if(|to| gone(to.target));
                }
                entity.cluster = cluster_by.or(entity.first_reference());
            }
            return;
        }
    }
}

fn declare(definition: &SchemaDefinition) -> Result<Vec<Declared<'_>>> {
    at_most(MAX_TYPES, "types", definition.entity.len() + definition.link.len())?;
    let mut declared: Vec<Declared> =
        definition.entity.iter().map(|(name, body)| Declared { name, body: body.clone(), link: None }).collect();
    for (name, link) in &definition.link {
        if definition.entity.contains_key(name) {
            return Err(
                Error::validation(format!("'{name}' is both an entity and a link")).with_hint("rename one of them")
            );
        }
        let body = spell_out(link, definition).map_err(|error| error.at(format!("link {name}")))?;
        declared.push(Declared { name, body, link: Some(Link { create_target: link.create_target }) });
    }
    for new in &declared {
        at_most(MAX_PROPERTIES, "properties", new.body.properties.len()).map_err(|error| error.at(new.name))?;
    }
    Ok(declared)
}

/// A link as the entity type that it is.
fn spell_out(link: &LinkDefinition, definition: &SchemaDefinition) -> Result<EntityDefinition> {
    let mut properties = link.properties.clone();
    for (position, name, end) in [(0, SOURCE_ID, &link.source), (1, TARGET_ID, &link.target)] {
        let kind = end_type(end, definition)?;
        let given = properties.shift_remove(name).unwrap_or_else(|| PropertyDefinition::new(kind));
        if given.references.as_ref().is_some_and(|other| other != end)
            || given.on_delete.is_some_and(|action| action != OnDelete::Cascade)
        {
            return Err(Error::validation(format!("{name} refers to {end}, and a link always goes with its ends"))
                .with_hint("leave out references and on_delete, or declare an entity with a composite key"));
        }
        let property =
            PropertyDefinition { references: Some(end.clone()), on_delete: Some(OnDelete::Cascade), ..given };
        properties.shift_insert(position, name.into(), property);
    }
    let key = vec![SOURCE_ID.into(), TARGET_ID.into()];
    Ok(EntityDefinition {
        key,
        cluster_by: link.cluster_by.clone(),
        renamed_from: link.renamed_from.clone(),
        properties,
    })
}

fn end_type(name: &str, definition: &SchemaDefinition) -> Result<PropertyType> {
    let end = definition.entity.get(name).ok_or_else(|| unknown("entity type", name, definition.entity.keys()))?;
    match key_of(end).map_err(|error| error.at(name))?.as_slice() {
        [(_, single)] => Ok(single.kind.clone()),
        _ => {
            Err(Error::validation(format!("{name} has a composite key, and a link's end needs a key of one property")))
        }
    }
}

/// The position and definition of each key property.
fn key_of(body: &EntityDefinition) -> Result<Vec<(usize, &PropertyDefinition)>> {
    let find = |name: &str| body.properties.get_full(name).map(|(position, _, property)| (position, property));
    if body.key.is_empty() {
        return find(DEFAULT_KEY).map(|part| vec![part]).ok_or_else(|| {
            Error::validation(format!("there is no key, and no property named '{DEFAULT_KEY}'"))
                .with_hint("name the key with key = \"…\", or add id = { type = \"string\", generated = true }")
        });
    }
    let parts = body.key.iter().map(|name| find(name).ok_or_else(|| unknown("property", name, body.properties.keys())));
    parts.collect::<Result<_>>().map_err(|error| error.at("key"))
}

fn evolve_type(
    new: &Declared,
    old: Option<&EntityType>,
    ids: &TypeIds,
    allot: &mut dyn FnMut() -> Result<u32>,
) -> Result<EntityType> {
    let here = |error: Error| error.at(new.name);
    let body = &new.body;
    let key: Vec<usize> = key_of(body).map_err(here)?.into_iter().map(|(position, _)| position).collect();
    let before = renames::follow(
        &old.iter().flat_map(|old| &old.properties).map(|property| (property.name.as_str(), property)).collect(),
        &body.properties.iter().map(|(name, property)| (name.as_str(), property.renamed_from.as_deref())).collect(),
    )
    .map_err(here)?;

    let mut properties = Vec::new();
    for (position, ((name, definition), old)) in body.properties.iter().zip(before).enumerate() {
        let id = old.map_or_else(|| allot().map(PropertyId), |old| Ok(old.id))?;
        let property = property::evolve(id, name, definition, old, key.contains(&position), ids);
        properties.push(property.map_err(|error| error.at(format!("{}.{name}", new.name)))?);
    }
    let mut entity = EntityType {
        id: type_id(ids, new.name)?,
        aliases: old.map(|old| old.aliases.clone()).unwrap_or_default(),
        name: new.name.into(),
        key: key.iter().filter_map(|position| Some(properties.get(*position)?.id)).collect(),
        properties,
        cluster: None,
        link: new.link,
        serves: None,
    };
    entity.cluster = match &body.cluster_by {
        Some(name) => {
            Some(entity.property(name).map_err(|e| here(e.with_kind(ErrorKind::Validation).at("cluster_by")))?.id)
        }
        None => entity.first_reference(),
    };
    if let Some(old) = old.filter(|old| old.key != entity.key) {
        let message = format!("the key cannot change from ({}) to ({})", old.key_names(), entity.key_names());
        return Err(here(Error::validation(message))
            .with_hint("if it is only a new name, give renamed_from; otherwise declare a new type and copy the rows"));
    }
    Ok(entity)
}

fn refuse_drops(old: &Schema, new: &Schema) -> Result<()> {
    const LISTED: usize = 10;
    let mut dropped = Vec::new();
    for entity in old.visible() {
        match new.by_id(entity.id) {
            None => dropped.push(entity.name.clone()),
            Some(kept) => {
                let gone = entity.properties.iter().filter(|property| kept.by_id(property.id).is_none());
                dropped.extend(gone.map(|property| format!("{}.{}", entity.name, property.name)));
            }
        }
    }
    if dropped.is_empty() {
        return Ok(());
    }
    let more = dropped.len().saturating_sub(LISTED);
    dropped.truncate(LISTED);
    let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
    Err(Error::validation(format!("this schema would drop {}{rest}", dropped.join(", "))).with_hint(
        "to keep the values under a new name, give renamed_from; to drop them, pass allow_drop (--allow-drop)",
    ))
}

fn type_id(ids: &TypeIds, name: &str) -> Result<TypeId> {
    ids.get(name).copied().ok_or_else(|| unknown("type", name, ids.keys()))
}

fn unknown<S: AsRef<str>>(what: &str, name: &str, known: impl IntoIterator<Item = S>) -> Error {
    Error::unknown(what, name, known).with_kind(ErrorKind::Validation)
}
