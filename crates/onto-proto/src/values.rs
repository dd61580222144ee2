//! Single values, records and statements.

use onto_model::{Error, Record, Result, Value};
use onto_service::Query;
use prost_types::Timestamp;

use crate::fields::{nanos_of, out_of_range};
use crate::v1::value::Kind;
use crate::{from_all, from_optional, to_all, v1};

const MICROS_PER_SECOND: i64 = 1_000_000;

impl From<&Value> for v1::Value {
    fn from(value: &Value) -> Self {
        let kind = match value {
            Value::Null => return Self { kind: None },
            Value::Bool(flag) => Kind::BoolValue(*flag),
            Value::Int(number) => Kind::IntValue(*number),
            Value::Float(number) => Kind::FloatValue(*number),
            Value::Decimal { .. } => Kind::DecimalValue(value.to_string()),
            Value::String(text) => Kind::StringValue(text.clone()),
            Value::Date(days) => Kind::DateValue(*days),
            Value::Timestamp(micros) => Kind::TimestampValue(Timestamp {
                seconds: micros.div_euclid(MICROS_PER_SECOND),
                nanos: micros.rem_euclid(MICROS_PER_SECOND) as i32 * 1000,
            }),
            Value::Bytes(bytes) => Kind::BytesValue(bytes.clone()),
            Value::Json(text) => Kind::JsonValue(text.clone()),
            Value::List(items) => Kind::ListValue(v1::ValueList { values: to_all(items) }),
            Value::Map(entries) => Kind::MapValue(to_record(entries)),
        };
        Self { kind: Some(kind) }
    }
}

impl TryFrom<v1::Value> for Value {
    type Error = Error;

    fn try_from(value: v1::Value) -> Result<Self> {
        let Some(kind) = value.kind else { return Ok(Self::Null) };
        Ok(match kind {
            Kind::BoolValue(flag) => Self::Bool(flag),
            Kind::IntValue(number) => Self::Int(number),
            Kind::FloatValue(number) => Self::Float(number),
            Kind::DecimalValue(digits) => decimal(&digits).ok_or_else(|| {
                Error::invalid(format!("{} is not a decimal", Self::String(digits.clone()).quoted()))
                    .with_hint("write at most 38 plain digits, such as -12.50")
            })?,
            Kind::StringValue(text) => Self::String(text),
            Kind::DateValue(days) => Self::Date(days),
            Kind::TimestampValue(time) => {
                let micros = i128::from(time.seconds) * i128::from(MICROS_PER_SECOND);
                let micros = micros + i128::from(nanos_of(time)? / 1000);
                Self::Timestamp(micros.try_into().map_err(|_| out_of_range(time))?)
            }
            Kind::BytesValue(bytes) => Self::Bytes(bytes),
            Kind::JsonValue(text) => Self::Json(text),
            Kind::ListValue(list) => Self::List(from_all(list.values)?),
            Kind::MapValue(map) => Self::Map(from_fields(map.fields)?),
        })
    }
}

/// Keeps trailing zeros, since they tell the scale.
fn decimal(text: &str) -> Option<Value> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let scale = i8::try_from(fraction.len()).ok().filter(|_| fraction.bytes().all(|byte| byte.is_ascii_digit()))?;
    let mut digits = format!("{whole}{fraction}");
    // A negative scale is written as zeros, which may be more than the units have room for.
    for scale in (i8::MIN..=scale).rev() {
        if let Ok(units) = digits.parse() {
            return Some(Value::Decimal { units, scale });
        }
        digits.pop().filter(|last| *last == '0')?;
    }
    None
}

/// A value that is null if left out.
pub(crate) fn from_nullable(value: Option<v1::Value>) -> Result<Value> {
    Ok(from_optional(value)?.unwrap_or_default())
}

/// Named values, as fields.
pub fn to_fields(record: &Record) -> Vec<v1::Field> {
    record.iter().map(|(name, value)| v1::Field { name: name.clone(), value: Some(value.into()) }).collect()
}

/// Named values, as a message.
pub fn to_record(record: &Record) -> v1::Record {
    v1::Record { fields: to_fields(record) }
}

/// The named values in fields.
pub fn from_fields(fields: Vec<v1::Field>) -> Result<Record> {
    let entry = |field: v1::Field| match from_nullable(field.value) {
        Ok(value) => Ok((field.name, value)),
        Err(error) => Err(error.at(field.name)),
    };
    fields.into_iter().map(entry).collect()
}

impl From<&Query> for v1::Statement {
    fn from(query: &Query) -> Self {
        Self { sql: query.sql.clone(), parameters: to_fields(&query.parameters) }
    }
}

impl TryFrom<v1::Statement> for Query {
    type Error = Error;

    fn try_from(statement: v1::Statement) -> Result<Self> {
        Ok(Self { sql: statement.sql, parameters: from_fields(statement.parameters)? })
    }
}
