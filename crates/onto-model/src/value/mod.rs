//! Single values, for the edges of the system: bulk data stays in Arrow.

mod arrays;
mod coerce;
mod json;
mod text;

use serde::{Deserialize, Serialize};

pub(crate) use arrays::read;
pub use arrays::{from_array, of_column, to_array, to_values};

/// Property names with their values.
pub type Record = Vec<(String, Value)>;

/// One cell. Equality is the world's: NaN equals NaN, and -0.0 equals 0.0.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// No value, of any type.
    #[default]
    Null,
    /// A `bool`.
    Bool(bool),
    /// An `int`.
    Int(i64),
    /// A `float`.
    Float(#[serde(with = "as_text")] f64),
    /// `units` × 10^-`scale`.
    Decimal {
        /// Its digits, without the point.
        #[serde(with = "as_text")]
        units: i128,
        /// How many of them follow the point.
        scale: i8,
    },
    /// A `string`, or text that is yet to be read as another type.
    String(String),
    /// Days since 1970-01-01.
    Date(i32),
    /// Microseconds since 1970-01-01T00:00:00Z.
    Timestamp(i64),
    /// Binary data, serialised as hex.
    Bytes(#[serde(with = "hex")] Vec<u8>),
    /// JSON text. A `String` given for a `json` property is a JSON string instead.
    Json(String),
    /// Items in order, which may be null.
    List(Vec<Value>),
    /// Entries, which [`Self::coerce`] sorts by key.
    Map(Vec<(String, Value)>),
}

impl Value {
    /// Whether it is null.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) | (Self::Timestamp(a), Self::Timestamp(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => crate::equality::same_float(*a, *b),
            (Self::Decimal { units: a, scale: s }, Self::Decimal { units: b, scale: t }) => {
                coerce::rescale(*a, *s, *t) == Some(*b)
            }
            (Self::String(a), Self::String(b)) | (Self::Json(a), Self::Json(b)) => a == b,
            (Self::Date(a), Self::Date(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

macro_rules! from_native {
    ($($native:ty => $variant:ident),*) => {$(
        impl From<$native> for Value {
            fn from(native: $native) -> Self {
                Self::$variant(native.into())
            }
        }
    )*};
}

from_native!(bool => Bool, i32 => Int, i64 => Int, f64 => Float, &str => String, String => String);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

/// JSON has no NaN and no 128-bit numbers.
mod as_text {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(number: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(number)
    }

    pub fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
