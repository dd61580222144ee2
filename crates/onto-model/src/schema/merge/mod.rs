//! The three-way merge of schemas, field by field.

mod align;
mod namesakes;
mod properties;
#[cfg(test)]
mod tests;
mod three;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::changes::Pair;
use super::{Metric, Rule};
use crate::merge::{Conflict, Side};
use crate::{EntityType, Result, Schema, TypeId};
use align::{Slot, align, settle_clashes};
use three::{Referee, Three};

/// The target's schema with what the source changed since `base`. `settle` answers each conflict.
///
/// - A name that both sides added becomes one type or property, with the target's id and the source's as an alias.
///   If the two cannot hold the same data, the side that `settle` names stays alone, with its own id.
/// - A property's type never narrows, since either side may hold values that need the wider one.
/// - `base` may be a descendant of `source`, as in a revert.
/// - A side whose drop was undone may have two members of one name. That is a conflict too.
pub fn merge(
    base: &Schema,
    source: &Schema,
    target: &Schema,
    settle: &mut dyn FnMut(Conflict) -> Result<Side>,
) -> Result<Schema> {
    if (source == base || source == target) && target.validate().is_ok() {
        return Ok(in_declared_order(target.clone()));
    }
    let schemas = Three { base, source, target };
    let referee = &mut Referee { settle, type_name: String::new(), property: None, internal: false };
    let mut slots = align(&schemas.map(|schema| schema.types.iter().map(Arc::as_ref).collect()));
    let mut merger = Merger { schemas, ids: HashMap::new() };
    for slot in &mut slots {
        merger.unite(slot, referee)?;
    }

    let mut types = Vec::new();
    for slot in &slots {
        types.push(merger.merge_type(*slot, referee)?);
    }
    let mut names: Vec<_> = types.iter().map(|entity| Some(entity.as_ref()?.name.clone())).collect();
    settle_clashes(&slots, &mut names, |entity, says| about(referee, entity).decide(says))?;
    let named = types.into_iter().zip(names).filter_map(|(entity, name)| Some(EntityType { name: name?, ..entity? }));

    let mut merged = Schema {
        types: named.map(Arc::new).collect(),
        rules: merger.merge_rules(referee)?,
        metrics: merge_named("metric", schemas.map(|s| s.metrics.clone()), referee, |m: &Metric| m.sql.clone())?,
    };
    merged.drop_orphans();
    merged.validate().map_err(|error| {
        error.at("the merged schema is not valid").with_hint("make the two schemas agree on this, then merge again")
    })?;
    Ok(in_declared_order(merged))
}

/// The order of a definition, so that showing the schema and applying it again changes nothing.
fn in_declared_order(mut schema: Schema) -> Schema {
    schema.types.sort_by_key(|entity| (entity.is_internal(), !entity.is_internal() && entity.link.is_some()));
    schema
}

struct Merger<'a> {
    schemas: Three<&'a Schema>,
    /// From any side's id of a type to its id in the result.
    ids: HashMap<TypeId, TypeId>,
}

impl Merger<'_> {
    fn type_id(&self, id: TypeId) -> TypeId {
        self.ids.get(&id).copied().unwrap_or(id)
    }

    /// A schema that has this type, for its name.
    fn home_of(&self, id: Option<TypeId>) -> &Schema {
        let Three { base, source, target } = self.schemas;
        [target, source].into_iter().find(|schema| id.is_some_and(|id| schema.by_id(id).is_some())).unwrap_or(base)
    }

    /// Fixes the type's id, after settling twins whose keys differ.
    fn unite(&mut self, slot: &mut Slot<EntityType>, referee: &mut Referee) -> Result<()> {
        let numbers = slot.numbers();
        if let (true, Some(source), Some(target)) = (slot.is_twins(), slot.source, slot.target)
            && !same_key(source, target)
        {
            slot.keep_only(about(referee, target).decide(slot.map(|entity| entity.map(outline)))?);
        }
        if let Some(entity) = slot.foremost() {
            self.ids.extend(numbers.into_iter().map(|id| (TypeId(id), entity.id)));
        }
        Ok(())
    }

    fn merge_type(&self, mut slot: Slot<EntityType>, referee: &mut Referee) -> Result<Option<EntityType>> {
        let Some(foremost) = slot.foremost() else { return Ok(None) };
        let referee = &mut about(referee, foremost);
        if let Some(base) = slot.base
            && slot.source.is_some() != slot.target.is_some()
        {
            let keeper = if slot.source.is_some() { self.schemas.source } else { self.schemas.target };
            let changes = Pair { old: self.schemas.base, new: keeper }.against_dropping(base, foremost);
            if changes.is_empty() {
                return Ok(None);
            }
            let mut says = slot.map(|entity| entity.map(|_| changes.join("; ")));
            says.base = Some(outline(base));
            let Some(kept) = slot.take(referee.decide(says)?) else { return Ok(None) };
            // Beside a side that left it alone, the kept version comes through whole.
            slot = Three { base: Some(kept), source: Some(kept), target: Some(kept) };
        }

        let sides = slot.map(|entity| entity.unwrap_or(foremost));
        let name = referee.field("name", sides.map(|entity| &entity.name), ToString::to_string)?.clone();
        let links = Three {
            base: slot.base.map_or(foremost.link.map(|_| Default::default()), |e| e.link),
            ..sides.map(|e| e.link)
        };
        let link = referee.field("create_target", links, |link| link.is_some_and(|l| l.create_target).to_string())?;
        let mut merged = EntityType {
            id: self.type_id(foremost.id),
            aliases: slot.numbers().into_iter().map(TypeId).filter(|id| *id != self.type_id(foremost.id)).collect(),
            name,
            properties: self.merge_properties(slot, referee)?,
            key: Vec::new(),
            cluster: None,
            link,
            serves: foremost.serves.map(|id| self.type_id(id)),
        };
        merged.key = foremost.key_properties().filter_map(|part| Some(merged.counterpart(part)?.id)).collect();
        let clusters = slot.map(|entity| merged.counterpart(entity?.cluster_by()?));
        let cluster_by = referee.field("cluster_by", clusters, |by| by.map_or("none".into(), |p| p.name.clone()))?;
        merged.cluster = match cluster_by {
            _ if merged.is_internal() => foremost.cluster.and_then(|id| Some(merged.by_id(id)?.id)),
            Some(property) => Some(property.id),
            None => merged.first_reference(),
        };
        Ok(Some(merged))
    }

    fn merge_rules(&self, referee: &mut Referee) -> Result<BTreeMap<String, Rule>> {
        let moved = |rule: &Rule| Rule { entity: self.type_id(rule.entity), check: rule.check.clone() };
        let rules = self.schemas.map(|s| s.rules.iter().map(|(name, rule)| (name.clone(), moved(rule))).collect());
        merge_named("rule", rules, referee, |rule: &Rule| {
            format!("{}: {}", self.home_of(Some(rule.entity)).name_of(rule.entity), rule.check)
        })
    }
}

impl Pair<'_> {
    /// What the new schema did that needs the type: changes to it, and to the references and rules that use it.
    fn against_dropping(self, before: &EntityType, after: &EntityType) -> Vec<String> {
        let mut lines = self.of_type(before, after);
        for (user, property, _) in self.new.references_to(after).filter(|(u, ..)| u.id != after.id && !u.is_internal())
        {
            let old_user = self.old.counterpart(user);
            match old_user.and_then(|old| Some((old, old.counterpart(property)?))) {
                None => lines.push(format!("added the reference {}.{}", user.name, property.name)),
                Some((old, _)) if user.link.is_some() => lines.extend(self.of_type(old, user)),
                Some((_, old)) => lines.extend(self.of_property(&user.name, old, property)),
            }
        }
        for (name, rule) in self.new.rules_of(after) {
            if self.old.rules.get(name).is_none_or(|old| old.check != rule.check || !before.answers_to(old.entity)) {
                lines.push(format!("set rule {name}"));
            }
        }
        lines
    }
}

fn about<'a>(referee: &'a mut Referee, entity: &EntityType) -> Referee<'a> {
    referee.about(&entity.name, None, entity.is_internal())
}

fn same_key(a: &EntityType, b: &EntityType) -> bool {
    a.link.is_some() == b.link.is_some()
        && a.key.len() == b.key.len()
        && a.key_properties().zip(b.key_properties()).all(|(a, b)| a.name == b.name && properties::can_unite(a, b))
}

fn outline(entity: &EntityType) -> String {
    let key: Vec<String> = entity.key_properties().map(|part| format!("{}: {}", part.name, part.kind)).collect();
    format!("{} with key ({})", if entity.link.is_some() { "link" } else { "entity" }, key.join(", "))
}

/// Rules or metrics, by name. A conflict goes by the name of its table in a schema file, such as `rule.positive`.
fn merge_named<T: Clone + PartialEq>(
    section: &str,
    items: Three<BTreeMap<String, T>>,
    referee: &mut Referee,
    say: impl Fn(&T) -> String,
) -> Result<BTreeMap<String, T>> {
    let mut merged = BTreeMap::new();
    for name in items.source.keys().chain(items.target.keys()).collect::<BTreeSet<_>>() {
        let mut referee = referee.about(&format!("{section}.{name}"), None, false);
        if let Some(item) = referee.pick(items.as_ref().map(|items| items.get(name)), |item| item.map(&say))? {
            merged.insert(name.clone(), item.clone());
        }
    }
    Ok(merged)
}
