//! CSV and TSV. The `csv` crate cannot quote field by field, and only quotes tell empty text from null.

use std::borrow::Cow;

use arrow::datatypes::Schema;
use onto_model::{Error, Result, Value};

use super::{Batches, Out, for_each_row};
use crate::{Format, WriteOptions, options};

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub(super) fn write(
    out: Out<'_>,
    schema: &Schema,
    batches: Batches<'_>,
    format: Format,
    options: &WriteOptions,
) -> Result<()> {
    let delimiter = options::delimiter(options.delimiter.as_deref())?;
    let delimiter = delimiter.unwrap_or(if format == Format::Tsv { b'\t' } else { b',' });
    let null = options.null.as_deref().unwrap_or("");
    if !null.is_empty() && needs_quotes(null, delimiter) {
        return Err(Error::invalid(format!("'{null}' cannot stand for null, since it would need quotes")));
    }
    let mut line = String::new();
    let mut write_row = |row: &[Value]| {
        line.clear();
        for (position, value) in row.iter().enumerate() {
            line.extend((position > 0).then_some(char::from(delimiter)));
            let text: Cow<'_, str> = match value {
                Value::Null => {
                    line.push_str(null);
                    continue;
                }
                Value::String(text) if options.escape_formulas && is_formula(text) => format!("'{text}").into(),
                Value::String(text) => text.into(),
                other => other.to_string().into(),
            };
            if text == null || needs_quotes(&text, delimiter) {
                line.extend(["\"", &text.replace('"', "\"\""), "\""]);
            } else {
                line.push_str(&text);
            }
        }
        line.push('\n');
        Ok(out.write_all(line.as_bytes())?)
    };
    write_row(&schema.fields().iter().map(|field| Value::from(field.name().as_str())).collect::<Vec<_>>())?;
    for_each_row(batches, schema, write_row)
}

/// Whether text would read as something else without quotes.
pub(crate) fn needs_quotes(text: &str, delimiter: u8) -> bool {
    text.is_empty()
        || text.trim().len() != text.len()
        || text.starts_with('\u{feff}')
        || text.bytes().any(|byte| byte == delimiter || matches!(byte, b'"' | b'\r' | b'\n'))
}

/// Text that is already escaped counts too, so that escaping can be undone.
fn is_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

/// The text as it was before [`WriteOptions::escape_formulas`].
pub(crate) fn unescape_formula(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}
