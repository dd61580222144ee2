//! Values as JSON. Numbers keep their digits: none passes through a float.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Error, PropertyType, Result, Value};

const MAX_DEPTH: usize = 100;

impl Value {
    /// Compact JSON. What JSON lacks (dates, bytes, NaN) is a string of its text.
    pub fn to_json(&self) -> String {
        match self {
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Decimal { .. } | Self::Json(_) => self.to_string(),
            Self::Float(x) if x.is_finite() => self.to_string(),
            Self::List(items) => array(items.iter().map(Self::to_json).collect()),
            Self::Map(entries) => object(entries.iter().map(|(name, value)| (name, value.to_json()))),
            _ => quote(&self.to_string()),
        }
    }

    /// Reads what [`Self::to_json`] writes. For `json` itself, `null` is a value; for other types it is null.
    pub fn from_json(text: &str, kind: &PropertyType) -> Result<Self> {
        let raw: &RawValue = read(text)?;
        let nested = |raw: &RawValue, kind| match raw.get() {
            "null" => Ok(Self::Null),
            text => Self::from_json(text, kind),
        };
        match (raw.get().as_bytes().first(), kind) {
            (_, PropertyType::Json) => Ok(Self::Json(canonical(text)?)),
            (Some(b'n'), _) => Ok(Self::Null),
            (Some(b'['), PropertyType::List(item)) => {
                let items = read::<Vec<&RawValue>>(text)?.into_iter().map(|raw| nested(raw, item));
                Ok(Self::List(items.collect::<Result<_>>()?))
            }
            (Some(b'{'), PropertyType::Map(item)) => {
                let entries = read::<BTreeMap<String, &RawValue>>(text)?.into_iter();
                Ok(Self::Map(entries.map(|(name, raw)| Ok((name, nested(raw, item)?))).collect::<Result<_>>()?))
            }
            (Some(b'[' | b'{'), _) | (_, PropertyType::List(_) | PropertyType::Map(_)) => {
                Err(Self::Json(raw.get().into()).misfit(kind))
            }
            (Some(b'"'), _) => Self::parse(&read::<String>(text)?, kind),
            _ => Self::parse(raw.get(), kind),
        }
    }
}

/// The same JSON with no spaces and with sorted keys, so that equal documents are equal text.
pub(crate) fn canonical(text: &str) -> Result<String> {
    rewrite(read(text)?, 0)
}

fn rewrite(raw: &RawValue, depth: usize) -> Result<String> {
    if depth > MAX_DEPTH {
        return Err(Error::validation(format!("JSON may nest at most {MAX_DEPTH} deep")));
    }
    let text = raw.get();
    Ok(match text.as_bytes().first() {
        Some(b'[') => {
            array(read::<Vec<&RawValue>>(text)?.into_iter().map(|raw| rewrite(raw, depth + 1)).collect::<Result<_>>()?)
        }
        Some(b'{') => {
            let entries = read::<BTreeMap<String, &RawValue>>(text)?;
            let values = entries.values().map(|raw| rewrite(raw, depth + 1)).collect::<Result<Vec<_>>>()?;
            object(entries.keys().zip(values))
        }
        Some(b'"') => quote(&read::<String>(text)?),
        _ => text.into(),
    })
}

fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|cause| Error::validation(format!("{} is not JSON: {cause}", Value::from(text).quoted())))
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn array(items: Vec<String>) -> String {
    format!("[{}]", items.join(","))
}

fn object<'a>(entries: impl Iterator<Item = (&'a String, String)>) -> String {
    format!("{{{}}}", entries.map(|(name, value)| format!("{}:{value}", quote(name))).collect::<Vec<_>>().join(","))
}
