//! What a caller may say about a file. Whatever is left out is worked out from the file, or asked for.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize};

use crate::Format;

/// How to read a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// By default, what the file's name or first bytes say.
    pub format: Option<Format>,
    /// Spellings of null, beside the empty cell.
    #[serde(deserialize_with = "one_or_many")]
    pub null: Vec<String>,
    /// A label such as `windows-1252`. By default UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// One character, or `tab`.
    pub delimiter: Option<String>,
    /// Reads `"` as a character like any other, as many TSV files need.
    pub no_quotes: bool,
    /// The name of a workbook's sheet, or its number from 1.
    pub sheet: Option<String>,
    /// The line or row of the header, from 1.
    pub header_row: Option<u64>,
    /// Settles dates such as `03/04/2026`.
    pub date_order: Option<DateOrder>,
    /// A `strftime` pattern, for dates in an unusual form.
    pub date_format: Option<String>,
    /// The zone of timestamps that are written without one; UTC by default.
    pub timezone: Option<String>,
    /// Settles numbers such as `1,234`.
    pub decimal_mark: Option<DecimalMark>,
    /// Removes spaces around text. Numbers, dates and booleans never keep them.
    pub trim: bool,
    /// Skips columns that match no property, instead of refusing them.
    pub ignore_unknown: bool,
    /// Undoes [`WriteOptions::escape_formulas`].
    pub escape_formulas: bool,
    /// Saves bad rows to this file and loads the others, instead of refusing all.
    pub rejects: Option<PathBuf>,
}

/// How to write a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WriteOptions {
    /// By default, what the file's name says; CSV on standard output.
    pub format: Option<Format>,
    /// How CSV spells null; by default an empty cell.
    pub null: Option<String>,
    /// One character, or `tab`.
    pub delimiter: Option<String>,
    /// The name of the workbook's sheet.
    pub sheet: Option<String>,
    /// Puts `'` before CSV text that a spreadsheet would run as a formula.
    pub escape_formulas: bool,
}

/// The order of day, month and year in a date written with digits alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub enum DateOrder {
    /// `03/04/2026` is in April.
    Dmy,
    /// `03/04/2026` is in March.
    Mdy,
}

/// What separates a number's whole part from its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

/// Reads an enum from any of its names, in any letter case.
macro_rules! named {
    ($enum:ident, $what:literal, $($name:literal $(| $alias:literal)* => $variant:ident),*) => {
        impl std::str::FromStr for $enum {
            type Err = onto_model::Error;

            fn from_str(name: &str) -> onto_model::Result<Self> {
                match name.to_lowercase().as_str() {
                    $($name $(| $alias)* => Ok(Self::$variant),)*
                    _ => Err(onto_model::Error::invalid(format!(
                        "'{name}' is not a {}: choose from {}", $what, [$($name),*].join(", ")
                    ))),
                }
            }
        }

        impl TryFrom<String> for $enum {
            type Error = onto_model::Error;

            fn try_from(name: String) -> onto_model::Result<Self> {
                name.parse()
            }
        }

        impl std::fmt::Display for $enum {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $name),* })
            }
        }
    };
}
pub(crate) use named;

named!(DateOrder, "date order", "dmy" => Dmy, "mdy" => Mdy);
named!(DecimalMark, "decimal mark", "point" | "." => Point, "comma" | "," => Comma);

/// The byte that a `delimiter` option names.
pub(crate) fn delimiter(option: Option<&str>) -> onto_model::Result<Option<u8>> {
    let Some(name) = option else { return Ok(None) };
    match name.as_bytes() {
        b"tab" | b"\\t" => Ok(Some(b'\t')),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(byte) => Ok(Some(*byte)),
        _ => Err(onto_model::Error::invalid(format!("'{name}' cannot be a delimiter"))
            .with_hint("give one ASCII punctuation mark, or tab")),
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "null must be text or a list of texts")]
    enum Given {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Option::<Given>::deserialize(deserializer)? {
        None => Vec::new(),
        Some(Given::One(text)) => vec![text],
        Some(Given::Many(texts)) => texts,
    })
}
