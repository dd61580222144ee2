//! The file in which people settle conflicts one by one: a JSON list, with an entry for each.

use std::path::Path;

use onto_model::merge::{Choice, Conflict, Resolution};
use onto_model::{Error, PropertyType, Result, Value};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "type")]
    type_name: String,
    key: Option<Box<RawValue>>,
    property: Option<String>,
    take: Option<Take>,
    #[serde(default, deserialize_with = "even_if_null")]
    value: Option<Box<RawValue>>,
    // What `write_conflicts` adds for the reader.
    #[serde(rename = "kind")]
    _kind: Option<IgnoredAny>,
    #[serde(rename = "base")]
    _base: Option<IgnoredAny>,
    #[serde(rename = "source")]
    _source: Option<IgnoredAny>,
    #[serde(rename = "target")]
    _target: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Take {
    Source,
    Target,
}

/// A conflict's fields under the names that the file gives them.
pub fn conflict_record(conflict: &Conflict) -> onto_model::Record {
    let key = match conflict.key.as_slice() {
        [] => Value::Null,
        [single] => single.clone(),
        parts => Value::List(parts.to_vec()),
    };
    let fields = [
        ("kind", conflict.kind.as_str().into()),
        ("type", conflict.type_name.as_str().into()),
        ("key", key),
        ("property", conflict.property.clone().into()),
        ("base", conflict.base.clone()),
        ("source", conflict.source.clone()),
        ("target", conflict.target.clone()),
    ];
    fields.map(|(name, value)| (name.to_owned(), value)).into()
}

/// Writes conflicts to a new file, one a line, each with `"take": null` for a person to fill in.
pub fn write_conflicts(path: &Path, conflicts: &[Conflict]) -> Result<()> {
    let lines = conflicts.iter().map(|conflict| {
        let undecided = [("take".to_owned(), Value::Null)];
        format!("  {}", Value::Map(undecided.into_iter().chain(conflict_record(conflict)).collect()).to_json())
    });
    let text = format!("[\n{}\n]\n", lines.collect::<Vec<_>>().join(",\n"));
    let written =
        std::fs::File::create_new(path).and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes()));
    written.map_err(|cause| match cause.kind() {
        std::io::ErrorKind::AlreadyExists => {
            Error::already_exists(format!("{} exists, and may hold answers", path.display()))
                .with_hint("remove it, or choose another name")
        }
        _ => Error::from(cause).at(path.display()),
    })
}

/// Reads the answers in a file. An entry with neither `take` nor `value` is undecided, and left out.
pub fn read_resolutions(path: &Path) -> Result<Vec<Resolution>> {
    let read = || {
        let entries: Vec<Entry> = serde_json::from_slice(&std::fs::read(path)?).map_err(|cause| {
            Error::invalid(cause.to_string()).with_hint(
                r#"write a list such as [{"type": "Customer", "key": "c1", "property": "name", "take": "source"}]"#,
            )
        })?;
        let numbered = entries.into_iter().zip(1..);
        let answers =
            numbered.map(|(entry, number)| entry.resolution().map_err(|error| error.at(format!("entry {number}"))));
        answers.filter_map(Result::transpose).collect::<Result<_>>()
    };
    read().map_err(|error| error.at(path.display()))
}

impl Entry {
    fn resolution(self) -> Result<Option<Resolution>> {
        let choice = match (self.take, self.value) {
            (None, None) => return Ok(None),
            (Some(Take::Source), None) => Choice::Source,
            (Some(Take::Target), None) => Choice::Target,
            (None, Some(value)) => Choice::Value(exact_value(value.get())?),
            (Some(_), Some(_)) => {
                return Err(Error::invalid("it has both take and value").with_hint("give one of them"));
            }
        };
        // As text, which the merge reads as the key's own types.
        let key = match self.key.as_deref().map(RawValue::get) {
            None => Vec::new(),
            Some(list) if list.starts_with('[') => {
                let parts: Vec<&RawValue> =
                    serde_json::from_str(list).map_err(|cause| Error::invalid(cause.to_string()))?;
                parts.iter().map(|part| Value::from_json(part.get(), &PropertyType::String)).collect::<Result<_>>()?
            }
            Some(single) => vec![Value::from_json(single, &PropertyType::String)?],
        };
        Ok(Some(Resolution { type_name: self.type_name, key, property: self.property, choice }))
    }
}

/// The value of some JSON, with no digit lost on the way to a type that is not known yet.
fn exact_value(json: &str) -> Result<Value> {
    let read = |kind| Value::from_json(json, &kind);
    let places = json.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let decimal = PropertyType::Decimal { precision: 38, scale: places.try_into().unwrap_or_default() };
    match json.as_bytes().first() {
        Some(b'[' | b'{') => read(PropertyType::Json),
        Some(b'"' | b'n') => read(PropertyType::String),
        Some(b't' | b'f') => read(PropertyType::Bool),
        _ => read(decimal).or_else(|_| read(PropertyType::Float)),
    }
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Box::deserialize(deserializer).map(Some)
}
