//! Python objects as values.

use std::fmt::Display;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use onto_model::{EntityType, Error, Key, PropertyType, Record, Result, Value};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDate, PyDateTime, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::decimal_class;
use crate::error::{self, OrRaise};

/// Also what stops a list that contains itself.
const MAX_DEPTH: usize = 100;
const MAX_DECIMAL_DIGITS: usize = 38;

/// The value of an object, fitted to `kind` if there is one.
pub fn from_python(object: &Bound<'_, PyAny>, kind: Option<&PropertyType>) -> PyResult<Value> {
    kind.map_or_else(|| read(object, 0), |kind| fitted(object, kind)).or_raise()
}

/// The value of an object as one of `kind`.
pub fn fitted(object: &Bound<'_, PyAny>, kind: &PropertyType) -> Result<Value> {
    let value = read(object, 0)?;
    if kind.holds_json() {
        require_json(&value)?;
    }
    pairs_as_maps(value, kind).coerce(kind)
}

/// A key: one value, or a tuple or list of the parts of a composite key.
pub fn key_from_python(key: &Bound<'_, PyAny>) -> PyResult<Key> {
    match read(key, 0).map_err(|cause| cause.at("the key")).or_raise()? {
        Value::List(parts) => Ok(parts),
        only => Ok(vec![only]),
    }
}

/// A mapping of property names to values, each fitted to its property of `entity`.
pub fn record_from_python(values: &Bound<'_, PyAny>, entity: &EntityType) -> PyResult<Record> {
    let record = entries(values, |name, object| {
        let kind = &entity.property(name)?.kind;
        fitted(object, kind).map_err(|cause| cause.at(format_args!("{}.{name}", entity.name)))
    });
    record.or_raise()
}

/// A mapping of names to values of any type, such as the parameters of a query.
pub fn named_values(values: &Bound<'_, PyAny>) -> PyResult<Record> {
    entries(values, |name, object| read(object, 0).map_err(|cause| cause.at(name))).or_raise()
}

/// pyarrow hands a map to Python as a list of pairs, so it must be taken back as one.
fn pairs_as_maps(value: Value, kind: &PropertyType) -> Value {
    match (value, kind) {
        (Value::List(items), PropertyType::List(item)) => {
            Value::List(items.into_iter().map(|value| pairs_as_maps(value, item)).collect())
        }
        (Value::List(items), PropertyType::Map(item)) => {
            let entry = |pair: &Value| {
                let Value::List(pair) = pair else { return None };
                let [Value::String(name), value] = pair.as_slice() else { return None };
                Some((name.clone(), pairs_as_maps(value.clone(), item)))
            };
            items.iter().map(entry).collect::<Option<_>>().map_or(Value::List(items), Value::Map)
        }
        (other, _) => other,
    }
}

/// Refuses what would be stored as text, and so come back as a `str`.
fn require_json(value: &Value) -> Result<()> {
    match value {
        Value::List(items) => items.iter().try_for_each(require_json),
        Value::Map(entries) => entries.iter().try_for_each(|(_, value)| require_json(value)),
        Value::Float(number) if number.is_finite() => Ok(()),
        Value::Float(_) | Value::Date(_) | Value::Timestamp(_) | Value::Bytes(_) => {
            Err(Error::validation(format!("JSON cannot hold {}", value.quoted())).with_hint("convert it to text first"))
        }
        _ => Ok(()),
    }
}

fn read(object: &Bound<'_, PyAny>, depth: usize) -> Result<Value> {
    if depth > MAX_DEPTH {
        return Err(Error::validation(format!("a value may nest at most {MAX_DEPTH} deep")));
    }
    if let Ok(text) = object.cast::<PyString>() {
        Ok(Value::String(text.to_str().map_err(refusal)?.to_owned()))
    } else if object.is_none() {
        Ok(Value::Null)
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Ok(Value::Bool(flag.is_true()))
    } else if object.is_instance_of::<PyInt>() {
        read_int(object)
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Ok(Value::Float(number.value()))
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        Ok(Value::Bytes(bytes.as_bytes().to_vec()))
    } else if let Ok(list) = object.cast::<PyList>() {
        list.iter().map(|item| read(&item, depth + 1)).collect::<Result<_>>().map(Value::List)
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        tuple.iter().map(|item| read(&item, depth + 1)).collect::<Result<_>>().map(Value::List)
    } else if object.is_instance_of::<PyDict>() {
        entries(object, |_, item| read(item, depth + 1)).map(Value::Map)
    } else if object.is_exact_instance_of::<PyDateTime>() {
        read_datetime(object)
    } else if object.is_exact_instance_of::<PyDate>() {
        Ok(Value::Date(object.extract::<NaiveDate>().map_err(refusal)?.to_epoch_days()))
    } else if decimal_class(object.py()).and_then(|class| object.is_instance(class)).map_err(refusal)? {
        read_decimal(object)
    } else {
        read(&to_builtin(object)?, depth + 1)
    }
}

fn entries(mapping: &Bound<'_, PyAny>, convert: impl Fn(&str, &Bound<'_, PyAny>) -> Result<Value>) -> Result<Record> {
    let dict = match mapping.cast::<PyDict>() {
        Ok(dict) => dict.clone(),
        Err(_) => to_builtin(mapping).ok().and_then(|builtin| builtin.cast_into::<PyDict>().ok()).ok_or_else(|| {
            Error::invalid(format!("expected a dict of names and values, found {}", mapping.get_type()))
        })?,
    };
    let entry = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let not_text = |_| Error::validation(format!("the keys of a dict must be text, and {name:?} is not"));
        let text: String = name.extract().map_err(not_text)?;
        let value = convert(&text, &value)?;
        Ok((text, value))
    };
    dict.iter().map(entry).collect()
}

/// The rarer types, NumPy's and pandas' among them, are easier to take apart in Python.
fn to_builtin<'py>(object: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    let py = object.py();
    let builtin = py.import("ontoworld._convert").and_then(|module| module.call_method1("to_builtin", (object,)));
    builtin.map_err(|exception| error::from_python(py, exception))
}

fn read_int(object: &Bound<'_, PyAny>) -> Result<Value> {
    if let Ok(number) = object.extract() {
        return Ok(Value::Int(number));
    }
    let units = object.extract().map_err(|_| too_many_digits("an int"))?;
    Ok(Value::Decimal { units, scale: 0 })
}

fn read_datetime(object: &Bound<'_, PyAny>) -> Result<Value> {
    if object.call_method0("utcoffset").map_err(refusal)?.is_none() {
        return Err(Error::validation(format!("the datetime {object} has no time zone"))
            .with_hint("give it one, such as tzinfo=datetime.UTC"));
    }
    let elapsed = object.sub(DateTime::<Utc>::UNIX_EPOCH).and_then(|elapsed| elapsed.extract::<TimeDelta>());
    let micros = elapsed.map_err(refusal)?.num_microseconds();
    micros.map(Value::Timestamp).ok_or_else(|| Error::validation(format!("{object} is out of range")))
}

fn read_decimal(object: &Bound<'_, PyAny>) -> Result<Value> {
    let parts = object.call_method0("as_tuple").and_then(|parts| parts.extract::<(u8, Vec<u8>, i64)>());
    let (sign, mut digits, mut exponent) =
        parts.map_err(|_| Error::validation(format!("the decimal {object} is not a finite number")))?;
    while digits.len() > MAX_DECIMAL_DIGITS && digits.pop_if(|digit| *digit == 0).is_some() {
        exponent += 1;
    }
    let exact = || {
        let units =
            digits.iter().try_fold(0i128, |units, digit| units.checked_mul(10)?.checked_add((*digit).into()))?;
        let units = units.checked_mul(10i128.checked_pow(exponent.max(0).try_into().ok()?)?)?;
        Some(Value::Decimal {
            units: if sign == 0 { units } else { -units },
            scale: (-exponent.min(0)).try_into().ok()?,
        })
    };
    exact().ok_or_else(|| too_many_digits("a decimal"))
}

fn too_many_digits(what: &str) -> Error {
    Error::validation(format!("{what} may have at most {MAX_DECIMAL_DIGITS} digits"))
}

fn refusal(cause: impl Display) -> Error {
    Error::validation(cause.to_string())
}
