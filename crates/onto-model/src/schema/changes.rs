//! How two schemas differ, in words.

use std::collections::BTreeMap;

use super::Reference;
use crate::{EntityType, Property, PropertyType, Schema, TypeId, Value};

/// One line for each difference that users can see. Types and properties are followed through renames.
pub fn changes(old: &Schema, new: &Schema) -> Vec<String> {
    let pair = Pair { old, new };
    let mut lines = Vec::new();
    for entity in new.visible() {
        match old.counterpart(entity) {
            None => lines.push(format!("added {} {}", noun(entity), entity.name)),
            Some(before) => lines.extend(pair.of_type(before, entity)),
        }
    }
    let dropped = old.visible().filter(|entity| new.counterpart(entity).is_none());
    lines.extend(dropped.map(|entity| format!("dropped {} {}", noun(entity), entity.name)));
    if !new.visible().filter_map(|entity| old.types.iter().position(|t| entity.answers_to(t.id))).is_sorted() {
        lines.push("reordered the types".into());
    }
    of_named("rule", &old.rules, &new.rules, &mut lines, |before, after| {
        before.check == after.check && pair.same_type(before.entity, after.entity)
    });
    of_named("metric", &old.metrics, &new.metrics, &mut lines, |before, after| before == after);
    lines
}

/// Two schemas, in which one type may go by different ids.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub old: &'a Schema,
    pub new: &'a Schema,
}

impl Pair<'_> {
    pub fn of_type(self, before: &EntityType, after: &EntityType) -> Vec<String> {
        let name = &after.name;
        let mut lines = Vec::new();
        if before.name != *name {
            lines.push(format!("renamed {} {} to {name}", noun(after), before.name));
        }
        let mut positions = Vec::new();
        for property in &after.properties {
            let mut earlier = before.properties.iter().enumerate();
            match earlier.find(|(_, old)| property.ids().any(|id| old.answers_to(id))) {
                None => lines.push(format!("added property {name}.{} ({})", property.name, property.kind)),
                Some((position, old)) => {
                    positions.push(position);
                    lines.extend(self.of_property(name, old, property));
                }
            }
        }
        let dropped = before.properties.iter().filter(|property| after.counterpart(property).is_none());
        lines.extend(dropped.map(|property| format!("dropped property {name}.{}", property.name)));
        if !positions.is_sorted() {
            lines.push(format!("reordered the properties of {name}"));
        }
        if before.link != after.link {
            let role = |entity: &EntityType| match entity.link {
                None => "an entity",
                Some(link) if link.create_target => "a link that creates its targets",
                Some(_) => "a link",
            };
            lines.push(format!("changed {name} from {} to {}", role(before), role(after)));
        }
        let [was, is] = [before, after].map(|entity| entity.by_id(entity.cluster?));
        if was.map(|property| after.counterpart(property)) != is.map(Some) {
            lines.push(format!("clustered {name} by {}", is.map_or("its key", |property| &property.name)));
        }
        lines
    }

    pub fn of_property(self, type_name: &str, before: &Property, after: &Property) -> Vec<String> {
        let place = format!("{type_name}.{}", after.name);
        let mut lines = Vec::new();
        if before.name != after.name {
            lines.push(format!("renamed property {type_name}.{} to {}", before.name, after.name));
        }
        if before.kind != after.kind {
            lines.push(format!("changed the type of {place} from {} to {}", before.kind, after.kind));
        }
        let before = before.read_as(&after.kind);
        let mut note = |field: &str, same: bool, was: String, is: String| {
            if !same {
                lines.push(format!("changed {field} of {place} from {was} to {is}"));
            }
        };
        for (field, was, is) in [
            ("required", before.required, after.required),
            ("unique", before.unique, after.unique),
            ("generated", before.generated, after.generated),
        ] {
            note(field, was == is, was.to_string(), is.to_string());
        }
        for ((field, was), (_, is)) in before.settings().into_iter().zip(after.settings()) {
            note(field, was == is, setting_text(&was), setting_text(&is));
        }
        let same = match (before.reference, after.reference) {
            (Some(was), Some(is)) => {
                self.same_type(was.target, is.target) && Reference { target: is.target, ..was } == is
            }
            (was, is) => was == is,
        };
        note(
            "the reference",
            same,
            self.old.reference_text(before.reference),
            self.new.reference_text(after.reference),
        );
        lines
    }

    fn same_type(self, old: TypeId, new: TypeId) -> bool {
        old == new || self.old.by_id(old).and_then(|was| self.new.counterpart(was)).is_some_and(|is| is.answers_to(new))
    }
}

impl Schema {
    pub(super) fn reference_text(&self, reference: Option<Reference>) -> String {
        reference.map_or("none".into(), |to| {
            let enforced = if to.enforce { "" } else { ", not enforced" };
            format!("{} (on delete {}{enforced})", self.name_of(to.target), to.on_delete.as_str())
        })
    }
}

impl Property {
    /// The property with its values as another type, so that a widening alone alters none of them.
    /// A value that does not fit stays as it is, for validation to refuse.
    pub(super) fn read_as(&self, kind: &PropertyType) -> Self {
        let fit = |value: &Value| value.clone().coerce(kind).unwrap_or_else(|_| value.clone());
        Self {
            kind: kind.clone(),
            default: fit(&self.default),
            fill: fit(&self.fill),
            min: self.min.as_ref().map(fit),
            max: self.max.as_ref().map(fit),
            one_of: self.one_of.as_ref().map(|allowed| allowed.iter().map(fit).collect()),
            ..self.clone()
        }
    }

    fn settings(&self) -> [(&'static str, Value); 4] {
        [
            ("the default", self.default.clone()),
            ("min", self.min.clone().into()),
            ("max", self.max.clone().into()),
            ("one_of", self.one_of.clone().map(Value::List).into()),
        ]
    }
}

pub(super) fn setting_text(value: &Value) -> String {
    if value.is_null() { "none".into() } else { value.quoted() }
}

fn noun(entity: &EntityType) -> &'static str {
    if entity.link.is_some() { "link" } else { "type" }
}

fn of_named<T>(
    what: &str,
    old: &BTreeMap<String, T>,
    new: &BTreeMap<String, T>,
    lines: &mut Vec<String>,
    same: impl Fn(&T, &T) -> bool,
) {
    for (name, after) in new {
        match old.get(name) {
            None => lines.push(format!("added {what} {name}")),
            Some(before) if !same(before, after) => lines.push(format!("changed {what} {name}")),
            Some(_) => {}
        }
    }
    lines.extend(old.keys().filter(|name| !new.contains_key(*name)).map(|name| format!("dropped {what} {name}")));
}
