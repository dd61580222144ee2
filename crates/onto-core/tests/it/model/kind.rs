//! The model keeps every value as a small number, which a property's kind turns into a real one.

use onto_model::Value;

/// Equal codes are equal values. Among integers and text, the order of codes is the order of values.
pub type Code = i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    /// What an `Int` is widened to.
    Decimal,
    Text,
    Float,
    Date,
    Bytes,
    List,
    Map,
}

impl Kind {
    pub const ALL: [Kind; 8] =
        [Self::Int, Self::Decimal, Self::Text, Self::Float, Self::Date, Self::Bytes, Self::List, Self::Map];

    pub fn name(self) -> &'static str {
        match self {
            Self::Int => "int",
            Self::Decimal => "decimal(30,2)",
            Self::Text => "string",
            Self::Float => "float",
            Self::Date => "date",
            Self::Bytes => "bytes",
            Self::List => "list<int>",
            Self::Map => "map<string>",
        }
    }

    /// Code 0 is the value most easily taken for null: empty text, NaN, an empty list.
    pub fn value(self, code: Option<Code>) -> Value {
        let Some(code) = code else { return Value::Null };
        let number = (code - 3) * 100;
        let text = if code == 0 { String::new() } else { format!("k{code:04}{}", "é".repeat(code as usize % 3)) };
        match self {
            Self::Int => Value::Int(number),
            Self::Decimal => Value::Decimal { units: i128::from(number) * 100, scale: 2 },
            Self::Text => Value::String(text),
            Self::Float if code == 0 => Value::Float(f64::NAN),
            Self::Float => Value::Float(number as f64 / 8.0),
            Self::Date => Value::Date(number as i32),
            Self::Bytes => Value::Bytes(vec![0; code as usize]),
            Self::List => Value::List((0..code).map(|item| Value::from((item != 1).then_some(item))).collect()),
            Self::Map => Value::Map((0..code).map(|item| (format!("m{item}"), text.as_str().into())).collect()),
        }
    }
}
