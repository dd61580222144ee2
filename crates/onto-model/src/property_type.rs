//! The types that a property can have.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, FieldRef, Fields, TimeUnit};
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Result};

/// The type of a property. It is written and stored as in a schema file: `decimal(10,2)`, `list<int>`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum PropertyType {
    /// UTF-8 text.
    String,
    /// A signed 64-bit integer.
    Int,
    /// A 64-bit float, which may be NaN or infinite.
    Float,
    /// An exact number with a fixed count of decimals.
    Decimal {
        /// How many digits it has in all, from 1 to 38.
        precision: u8,
        /// How many of them follow the point.
        scale: i8,
    },
    /// True or false.
    Bool,
    /// A day in the years 1 to 9999.
    Date,
    /// An instant in those years, to the microsecond.
    Timestamp,
    /// Binary data of any length.
    Bytes,
    /// Any JSON document.
    Json,
    /// Values of one type, in order.
    List(Box<PropertyType>),
    /// Values of one type, by text keys.
    Map(Box<PropertyType>),
}

const SIMPLE: [(&str, PropertyType); 8] = [
    ("string", PropertyType::String),
    ("int", PropertyType::Int),
    ("float", PropertyType::Float),
    ("bool", PropertyType::Bool),
    ("date", PropertyType::Date),
    ("timestamp", PropertyType::Timestamp),
    ("bytes", PropertyType::Bytes),
    ("json", PropertyType::Json),
];

impl PropertyType {
    /// How deep lists and maps may nest.
    pub const MAX_DEPTH: usize = 16;

    /// The one Arrow type that holds it. Map entries are sorted by key, and `json` is compact text with sorted keys.
    pub fn arrow(&self) -> DataType {
        match self {
            Self::String | Self::Json => DataType::Utf8,
            Self::Int => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale),
            Self::Bool => DataType::Boolean,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::Bytes => DataType::Binary,
            Self::List(item) => DataType::List(item.item_field()),
            Self::Map(value) => DataType::Map(value.entries_field(), false),
        }
    }

    pub(crate) fn item_field(&self) -> FieldRef {
        Arc::new(Field::new_list_field(self.arrow(), true))
    }

    pub(crate) fn entry_fields(&self) -> Fields {
        vec![Field::new("key", DataType::Utf8, false), Field::new("value", self.arrow(), true)].into()
    }

    pub(crate) fn entries_field(&self) -> FieldRef {
        Arc::new(Field::new("entries", DataType::Struct(self.entry_fields()), false))
    }

    /// The type that naturally holds an Arrow type, if any does. A struct is `json`.
    pub fn of_arrow(arrow: &DataType) -> Option<Self> {
        use DataType as A;
        Some(match arrow {
            A::Utf8 | A::LargeUtf8 | A::Utf8View | A::Null => Self::String,
            A::Boolean => Self::Bool,
            _ if arrow.is_integer() => Self::Int,
            _ if arrow.is_floating() => Self::Float,
            A::Decimal32(p, s) | A::Decimal64(p, s) | A::Decimal128(p, s) | A::Decimal256(p, s) => {
                let precision = (*p).min(DECIMAL128_MAX_PRECISION);
                if *s < 0 {
                    Self::Decimal { precision: DECIMAL128_MAX_PRECISION, scale: 0 }
                } else {
                    Self::Decimal { precision, scale: (*s).min(precision.cast_signed()) }
                }
            }
            A::Date32 | A::Date64 => Self::Date,
            A::Timestamp(..) => Self::Timestamp,
            A::Binary | A::LargeBinary | A::BinaryView | A::FixedSizeBinary(_) => Self::Bytes,
            A::List(item) | A::LargeList(item) | A::FixedSizeList(item, _) => {
                Self::List(Self::of_arrow(item.data_type())?.into())
            }
            A::Map(entries, _) => match entries.data_type() {
                A::Struct(pair) if Self::of_arrow(pair.first()?.data_type())? == Self::String => {
                    Self::Map(Self::of_arrow(pair.get(1)?.data_type())?.into())
                }
                _ => return None,
            },
            A::Struct(_) => Self::Json,
            A::Dictionary(_, values) => Self::of_arrow(values)?,
            _ => return None,
        })
    }

    /// Whether it is `json`, or a list or map of that.
    pub fn holds_json(&self) -> bool {
        match self {
            Self::List(item) | Self::Map(item) => item.holds_json(),
            other => *other == Self::Json,
        }
    }

    /// Whether it can be part of a key.
    pub fn is_key_type(&self) -> bool {
        self.is_scalar() && !matches!(self, Self::Float | Self::Json)
    }

    /// Whether it can be indexed, and so be `unique` or order a type.
    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::List(_) | Self::Map(_))
    }

    /// Whether stored values can be read as `wider` without being rewritten. `int` to `float` and to a
    /// narrow `decimal` depend on the values, which the commit checks.
    pub fn widens_to(&self, wider: &Self) -> bool {
        match (self, wider) {
            (Self::Int, Self::Float | Self::Decimal { .. }) | (Self::Date, Self::Timestamp) => true,
            (Self::Decimal { precision, scale }, Self::Decimal { precision: to_precision, scale: to_scale }) => {
                to_scale >= scale && to_precision.cast_signed() - to_scale >= precision.cast_signed() - scale
            }
            (Self::List(from), Self::List(to)) | (Self::Map(from), Self::Map(to)) => from.widens_to(to),
            _ => self == wider,
        }
    }

    fn parse(text: &str, depth: usize) -> Result<Self> {
        if depth > Self::MAX_DEPTH {
            return Err(Error::invalid(format!("a type may nest at most {} deep", Self::MAX_DEPTH))
                .with_hint("use json for deeper values"));
        }
        let inside = |open: &str, close: char| text.strip_prefix(open)?.strip_suffix(close);
        if let Some(item) = inside("list<", '>') {
            return Ok(Self::List(Self::parse(item, depth + 1)?.into()));
        }
        if let Some(value) = inside("map<", '>') {
            return Ok(Self::Map(Self::parse(value, depth + 1)?.into()));
        }
        if let Some(digits) = inside("decimal(", ')') {
            return match digits.split_once(',').map(|(p, s)| (p.parse::<u8>(), s.parse::<i8>())) {
                Some((Ok(precision @ 1..=DECIMAL128_MAX_PRECISION), Ok(scale @ 0..)))
                    if scale <= precision.cast_signed() =>
                {
                    Ok(Self::Decimal { precision, scale })
                }
                _ => Err(Error::invalid(format!("'{text}' is not a valid decimal type"))
                    .with_hint("write decimal(p,s), with p digits from 1 to 38, and s of them after the point")),
            };
        }
        SIMPLE.into_iter().find(|(name, _)| *name == text).map(|(_, found)| found).ok_or_else(|| {
            let names = SIMPLE.iter().map(|(name, _)| *name).chain(["decimal(p,s)", "list<T>", "map<T>"]);
            Error::unknown("property type", text, names.collect::<Vec<_>>()).with_kind(ErrorKind::Invalid)
        })
    }
}

impl FromStr for PropertyType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(&text.to_lowercase().replace(char::is_whitespace, ""), 0)
    }
}

impl fmt::Display for PropertyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Map(value) => write!(f, "map<{value}>"),
            simple => f.write_str(SIMPLE.iter().find(|(_, found)| found == simple).map_or("", |(name, _)| name)),
        }
    }
}

impl TryFrom<String> for PropertyType {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<PropertyType> for String {
    fn from(property_type: PropertyType) -> Self {
        property_type.to_string()
    }
}
