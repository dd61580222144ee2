//! Fitting a value to a type without changing what it means.

use super::json;
use crate::{Error, PropertyType, Result, Value};

pub(super) const MICROS_PER_DAY: i64 = 86_400_000_000;
/// The years 1 to 9999, which every reader of a world can represent.
const DAYS: std::ops::RangeInclusive<i64> = -719_162..=2_932_896;

impl Value {
    /// The same value as one of `kind`, or an error if anything would be lost.
    /// Text is read only as a date, timestamp or decimal, which many callers have no other way to write.
    pub fn coerce(self, kind: &PropertyType) -> Result<Self> {
        use PropertyType as T;
        let fitted = match (self, kind) {
            (same @ Self::Null, _)
            | (same @ Self::String(_), T::String)
            | (same @ Self::Int(_), T::Int)
            | (same @ Self::Float(_), T::Float)
            | (same @ Self::Bool(_), T::Bool)
            | (same @ Self::Bytes(_), T::Bytes) => same,
            (Self::Json(text), T::Json) => Self::Json(json::canonical(&text)?),
            (other, T::Json) => Self::Json(json::canonical(&other.to_json())?),
            (Self::Json(text), T::List(_) | T::Map(_)) => Self::from_json(&text, kind)?,
            (Self::String(text), T::Date | T::Timestamp | T::Decimal { .. }) => Self::parse(&text, kind)?,
            (Self::List(items), T::List(item)) => {
                Self::List(items.into_iter().map(|value| value.coerce(item)).collect::<Result<_>>()?)
            }
            (Self::Map(entries), T::Map(item)) => {
                let entries = entries.into_iter().map(|(name, value)| Ok((name, value.coerce(item)?)));
                Self::Map(sorted_entries(entries.collect::<Result<_>>()?)?)
            }
            (other, _) => other.convert_scalar(kind).ok_or_else(|| other.misfit(kind))?,
        };
        Ok(fitted)
    }

    fn convert_scalar(&self, kind: &PropertyType) -> Option<Self> {
        use PropertyType as T;
        Some(match (self, kind) {
            (Self::Int(n), T::Float) if *n as f64 as i128 == i128::from(*n) => Self::Float(*n as f64),
            // Past 2^53 a float may already be a rounded integer.
            (Self::Float(x), T::Int) if x.fract() == 0.0 && x.abs() <= (1u64 << 53) as f64 => Self::Int(*x as i64),
            (Self::Int(n), T::Decimal { .. }) => Self::Decimal { units: (*n).into(), scale: 0 }.convert_scalar(kind)?,
            (Self::Float(x), T::Decimal { .. }) => Self::parse(&x.to_string(), kind).ok()?,
            (Self::Decimal { units, scale }, T::Int) => Self::Int(rescale(*units, *scale, 0)?.try_into().ok()?),
            (Self::Decimal { .. }, T::Float) => Self::Float(self.to_string().parse().ok()?),
            (Self::Decimal { units, scale: from }, T::Decimal { precision, scale }) => {
                let units = rescale(*units, *from, *scale)?;
                let fits = units.unsigned_abs() < 10u128.checked_pow((*precision).into())?;
                fits.then_some(Self::Decimal { units, scale: *scale })?
            }
            (Self::Date(days), T::Date) if DAYS.contains(&(*days).into()) => self.clone(),
            (Self::Timestamp(at), T::Timestamp) if DAYS.contains(&at.div_euclid(MICROS_PER_DAY)) => self.clone(),
            (Self::Date(days), T::Timestamp) => {
                Self::Timestamp(i64::from(*days).checked_mul(MICROS_PER_DAY)?).convert_scalar(kind)?
            }
            (Self::Timestamp(at), T::Date) if at % MICROS_PER_DAY == 0 => {
                Self::Date((at / MICROS_PER_DAY).try_into().ok()?).convert_scalar(kind)?
            }
            // Older Parquet writers store text as plain bytes.
            (Self::Bytes(bytes), T::String) => Self::String(String::from_utf8(bytes.clone()).ok()?),
            _ => return None,
        })
    }

    pub(super) fn misfit(&self, kind: &PropertyType) -> Error {
        let found = match self {
            Self::Null => "null",
            Self::Bool(_) => "the bool",
            Self::Int(_) => "the int",
            Self::Float(_) => "the float",
            Self::Decimal { .. } => "the decimal",
            Self::String(_) => "the text",
            Self::Date(_) => "the date",
            Self::Timestamp(_) => "the timestamp",
            Self::Bytes(_) => "the bytes",
            Self::Json(_) => "the JSON",
            Self::List(_) => "the list",
            Self::Map(_) => "the map",
        };
        Error::validation(format!("expected {kind}, found {found} {}", self.quoted()))
            .with_hint("convert or round the value, or change the property's type")
    }
}

pub(super) fn sorted_entries(mut entries: Vec<(String, Value)>) -> Result<Vec<(String, Value)>> {
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    match entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(Error::validation(format!("a map has the key '{}' twice", pair[0].0))),
        None => Ok(entries),
    }
}

/// The units of the same number at another scale, if there are such.
pub(super) fn rescale(units: i128, from: i8, to: i8) -> Option<i128> {
    if units == 0 {
        return Some(0);
    }
    let factor = 10i128.checked_pow(from.abs_diff(to).into())?;
    if to >= from { units.checked_mul(factor) } else { (units % factor == 0).then_some(units / factor) }
}
