//! From a definition to a document, leaving out whatever is the default.

use indexmap::IndexMap;
use toml::{Table, Value as Toml};

use super::{EntityDefinition, LinkDefinition, PropertyDefinition, SchemaDefinition};
use crate::Value;

pub(super) fn schema(definition: &SchemaDefinition) -> Table {
    let rules =
        named(&definition.rule, |rule| table([("entity", text(&rule.entity)), ("check", text(&rule.check))]).into());
    table([
        ("entity", named(&definition.entity, entity)),
        ("link", named(&definition.link, link)),
        ("rule", rules),
        ("metric", named(&definition.metric, |metric| table([("sql", text(&metric.sql))]).into())),
    ])
}

fn entity(entity: &EntityDefinition) -> Toml {
    let key = match entity.key.as_slice() {
        [] => None,
        [single] => text(single),
        parts => Some(parts.to_vec().into()),
    };
    Toml::Table(table([
        ("key", key),
        ("cluster_by", entity.cluster_by.as_deref().and_then(text)),
        ("renamed_from", entity.renamed_from.as_deref().and_then(text)),
        ("properties", named(&entity.properties, property)),
    ]))
}

fn link(link: &LinkDefinition) -> Toml {
    Toml::Table(table([
        ("source", text(&link.source)),
        ("target", text(&link.target)),
        ("create_target", flag(link.create_target)),
        ("cluster_by", link.cluster_by.as_deref().and_then(text)),
        ("renamed_from", link.renamed_from.as_deref().and_then(text)),
        ("properties", named(&link.properties, property)),
    ]))
}

pub(super) fn property(property: &PropertyDefinition) -> Toml {
    let fields = table([
        ("type", text(&property.kind.to_string())),
        ("references", property.references.as_deref().and_then(text)),
        ("on_delete", property.on_delete.and_then(|action| text(action.as_str()))),
        ("enforce", property.enforce.map(Toml::Boolean)),
        ("required", flag(property.required)),
        ("unique", flag(property.unique)),
        ("generated", flag(property.generated)),
        ("default", property.default.as_ref().map(literal)),
        ("min", property.min.as_ref().map(literal)),
        ("max", property.max.as_ref().map(literal)),
        ("one_of", property.one_of.as_ref().map(|allowed| Toml::Array(allowed.iter().map(literal).collect()))),
        ("renamed_from", property.renamed_from.as_deref().and_then(text)),
    ]);
    if fields.len() == 1 { property.kind.to_string().into() } else { fields.into() }
}

/// A value that TOML or JSON cannot hold exactly is written as its text, which any type can be read from.
fn literal(value: &Value) -> Toml {
    native(value).unwrap_or_else(|| value.to_string().into())
}

fn native(value: &Value) -> Option<Toml> {
    Some(match value {
        Value::Bool(flag) => Toml::Boolean(*flag),
        Value::Int(n) => Toml::Integer(*n),
        Value::Float(x) if x.is_finite() => Toml::Float(*x),
        Value::String(_) | Value::Decimal { .. } | Value::Date(_) | Value::Timestamp(_) => value.to_string().into(),
        Value::List(items) => Toml::Array(items.iter().map(native).collect::<Option<_>>()?),
        Value::Map(entries) => Toml::Table(
            entries.iter().map(|(name, value)| Some((name.clone(), native(value)?))).collect::<Option<_>>()?,
        ),
        Value::Null | Value::Float(_) | Value::Bytes(_) | Value::Json(_) => return None,
    })
}

fn table<const N: usize>(fields: [(&str, Option<Toml>); N]) -> Table {
    fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

fn named<T>(items: &IndexMap<String, T>, write: fn(&T) -> Toml) -> Option<Toml> {
    (!items.is_empty()).then(|| Toml::Table(items.iter().map(|(name, item)| (name.clone(), write(item))).collect()))
}

fn text(text: &str) -> Option<Toml> {
    Some(text.into())
}

fn flag(set: bool) -> Option<Toml> {
    set.then_some(Toml::Boolean(true))
}

/// Lays the document out as people do. The `toml` crate would give each constrained property a header of its own,
/// and move it behind the plain ones.
pub(super) fn toml_text(document: &Table) -> String {
    let mut blocks = Vec::new();
    for (section, items) in tables(document) {
        for (name, item) in tables(items) {
            let header = format!("{section}.{}", toml_key(name));
            let settings = lines(item.iter().filter(|(_, value)| !value.is_table()));
            let properties: String =
                tables(item).map(|(field, inner)| format!("[{header}.{field}]\n{}", lines(inner.iter()))).collect();
            let needs_header = !settings.is_empty() || properties.is_empty();
            blocks.push(if needs_header { format!("[{header}]\n{settings}{properties}") } else { properties });
        }
    }
    blocks.join("\n")
}

fn tables(parent: &Table) -> impl Iterator<Item = (&String, &Table)> {
    parent.iter().filter_map(|(name, value)| Some((name, value.as_table()?)))
}

fn lines<'a>(fields: impl Iterator<Item = (&'a String, &'a Toml)>) -> String {
    fields.map(|(name, value)| format!("{} = {value}\n", toml_key(name))).collect()
}

/// A name, quoted if TOML needs that.
fn toml_key(name: &str) -> String {
    let line = Table::from_iter([(name.to_owned(), Toml::Integer(0))]).to_string();
    line.strip_suffix(" = 0\n").unwrap_or(&line).to_owned()
}
