//! TOML and JSON as one tree of values, and a table of it that knows its place in the file.

use indexmap::IndexMap;

use crate::{Error, ErrorKind, Result, Value};

pub(super) fn from_toml(toml: toml::Value) -> Value {
    match toml {
        toml::Value::String(text) => Value::String(text),
        toml::Value::Integer(n) => Value::Int(n),
        toml::Value::Float(x) => Value::Float(x),
        toml::Value::Boolean(flag) => Value::Bool(flag),
        toml::Value::Datetime(time) => Value::String(time.to_string()),
        toml::Value::Array(items) => Value::List(items.into_iter().map(from_toml).collect()),
        toml::Value::Table(table) => Value::Map(table.into_iter().map(|(name, v)| (name, from_toml(v))).collect()),
    }
}

pub(super) fn from_json(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => match number.as_i128() {
            Some(units) => units.try_into().map_or(Value::Decimal { units, scale: 0 }, Value::Int),
            None => number.as_f64().into(),
        },
        Json::String(text) => Value::String(text),
        Json::Array(items) => Value::List(items.into_iter().map(from_json).collect()),
        Json::Object(object) => Value::Map(object.into_iter().map(|(name, v)| (name, from_json(v))).collect()),
    }
}

pub(super) fn to_json(toml: toml::Value) -> serde_json::Value {
    match toml {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(n) => n.into(),
        toml::Value::Float(x) => x.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(name, value)| (name, to_json(value))).collect(),
    }
}

/// A table whose fields are all known ones.
pub(super) struct Fields {
    /// Dotted, as in `entity.Customer`; empty for the whole file.
    place: String,
    values: IndexMap<String, Value>,
}

impl Fields {
    pub fn new(value: Value, place: String, known: &[&str]) -> Result<Self> {
        let Value::Map(entries) = value else {
            return Err(expected("a table", &value, if place.is_empty() { "the schema" } else { &place }));
        };
        if let Some((name, _)) = entries.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            let what = if place.is_empty() { "section" } else { "field" };
            let mut error = Error::unknown(what, name, known).with_kind(ErrorKind::Invalid);
            if known.contains(&"properties") && error.hint.as_ref().is_some_and(|hint| hint.starts_with("choose")) {
                error = error.with_hint(format!("a property goes under [{place}.properties]"));
            }
            return Err(if place.is_empty() { error } else { error.at(place) });
        }
        Ok(Self { place, values: entries.into_iter().filter(|(_, value)| !value.is_null()).collect() })
    }

    pub fn place_of(&self, field: &str) -> String {
        if self.place.is_empty() { field.into() } else { format!("{}.{field}", self.place) }
    }

    pub fn value(&mut self, field: &str) -> Option<Value> {
        self.values.swap_remove(field)
    }

    pub fn text(&mut self, field: &str) -> Result<Option<String>> {
        self.value(field).map(|value| text(value, &self.place_of(field))).transpose()
    }

    pub fn required_text(&mut self, field: &str) -> Result<String> {
        self.text(field)?.ok_or_else(|| Error::invalid(format!("{}: '{field}' is missing", self.place)))
    }

    pub fn flag(&mut self, field: &str) -> Result<Option<bool>> {
        match self.value(field) {
            None => Ok(None),
            Some(Value::Bool(flag)) => Ok(Some(flag)),
            Some(other) => Err(expected("true or false", &other, &self.place_of(field))),
        }
    }

    pub fn list(&mut self, field: &str) -> Result<Option<Vec<Value>>> {
        match self.value(field) {
            None => Ok(None),
            Some(Value::List(items)) => Ok(Some(items)),
            Some(other) => Err(expected("a list", &other, &self.place_of(field))),
        }
    }

    /// A table of named things, each read with its place.
    pub fn named<T>(&mut self, field: &str, read: fn(Value, String) -> Result<T>) -> Result<IndexMap<String, T>> {
        let place = self.place_of(field);
        match self.value(field) {
            None => Ok(IndexMap::new()),
            Some(Value::Map(entries)) => entries
                .into_iter()
                .map(|(name, value)| read(value, format!("{place}.{name}")).map(|item| (name, item)))
                .collect(),
            Some(other) => Err(expected("a table of names", &other, &place)),
        }
    }
}

pub(super) fn text(value: Value, place: &str) -> Result<String> {
    match value {
        Value::String(text) => Ok(text),
        other => Err(expected("text", &other, place)),
    }
}

fn expected(what: &str, found: &Value, place: &str) -> Error {
    Error::invalid(format!("{place}: expected {what}, found {}", found.quoted()))
}
