//! The one way to write each value as text, and to read it back.

use std::fmt;

use chrono::{DateTime, NaiveDate, SecondsFormat, Utc};

use super::coerce::MICROS_PER_DAY;
use crate::{Error, PropertyType, Result, Value};

impl Value {
    /// Reads what `Display` writes. Timestamps may have a space for the `T`, and any offset; with none they are UTC.
    pub fn parse(text: &str, kind: &PropertyType) -> Result<Self> {
        let parsed = match kind {
            PropertyType::String => Some(Self::String(text.into())),
            PropertyType::Json | PropertyType::List(_) | PropertyType::Map(_) => return Self::from_json(text, kind),
            PropertyType::Int => text.parse().ok().map(Self::Int),
            PropertyType::Float => parse_float(text).map(Self::Float),
            PropertyType::Decimal { .. } => parse_decimal(text),
            PropertyType::Bool => text.to_lowercase().parse().ok().map(Self::Bool),
            PropertyType::Date | PropertyType::Timestamp => parse_time(text).map(Self::Timestamp),
            PropertyType::Bytes => hex::decode(text.strip_prefix("0x").unwrap_or(text)).ok().map(Self::Bytes),
        };
        parsed.and_then(|value| value.coerce(kind).ok()).ok_or_else(|| {
            let found = Self::String(text.into()).quoted();
            Error::validation(format!("expected {kind}, found {found}"))
        })
    }

    /// Like [`Self::coerce`], but text is read as any type: for keys and values typed on a command line.
    pub fn coerce_or_parse(self, kind: &PropertyType) -> Result<Self> {
        match self {
            Self::String(text) if *kind != PropertyType::Json => Self::parse(&text, kind),
            other => other.coerce(kind),
        }
    }

    /// For messages: text in quotes, and anything long cut short.
    pub fn quoted(&self) -> String {
        const SHOWN: usize = 80;
        let text = self.to_string();
        let cut = text.char_indices().nth(SHOWN).map(|(end, _)| format!("{}…", &text[..end]));
        let text = cut.unwrap_or(text);
        if matches!(self, Self::String(_)) { format!("'{text}'") } else { text }
    }
}

fn parse_float(text: &str) -> Option<f64> {
    // Rust reads 1e999 as infinity.
    text.parse().ok().filter(|x: &f64| x.is_finite() || !text.contains(|c: char| c.is_ascii_digit()))
}

fn parse_decimal(text: &str) -> Option<Value> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let digits = fraction.trim_end_matches('0');
    let filler = if digits.is_empty() && !fraction.is_empty() && matches!(whole, "" | "-" | "+") { "0" } else { "" };
    let scale = i8::try_from(digits.len()).ok()?.checked_sub(exponent.parse().ok()?)?;
    Some(Value::Decimal { units: format!("{whole}{filler}{digits}").parse().ok()?, scale })
}

fn parse_time(text: &str) -> Option<i64> {
    let time = arrow::compute::kernels::cast_utils::string_to_datetime(&Utc, text).ok()?;
    (time.timestamp_subsec_nanos() % 1000 == 0).then(|| time.timestamp_micros())
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Int(n) => write!(f, "{n}"),
            Self::Float(x) => write!(f, "{x:?}"),
            Self::Decimal { units, scale: scale @ 1.. } => {
                let places = usize::from(scale.unsigned_abs());
                let digits = format!("{:0width$}", units.unsigned_abs(), width = places + 1);
                let (whole, fraction) = digits.split_at(digits.len() - places);
                write!(f, "{}{whole}.{fraction}", if *units < 0 { "-" } else { "" })
            }
            Self::Decimal { units, scale } => write!(f, "{units}{}", "0".repeat(scale.unsigned_abs().into())),
            Self::String(text) | Self::Json(text) => f.write_str(text),
            Self::Date(days) => match NaiveDate::from_epoch_days(*days) {
                Some(date) => write!(f, "{date}"),
                None => write!(f, "{days} days from 1970"),
            },
            Self::Timestamp(micros) => match DateTime::from_timestamp_micros(*micros) {
                Some(time) => f.write_str(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true)),
                None => write!(f, "{} days from 1970", micros / MICROS_PER_DAY),
            },
            Self::Bytes(bytes) => write!(f, "0x{}", hex::encode(bytes)),
            Self::List(_) | Self::Map(_) => f.write_str(&self.to_json()),
        }
    }
}
