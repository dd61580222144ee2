//! JSON and JSON Lines, an object to a line.

use arrow::datatypes::Schema;
use onto_model::{Result, Value};

use super::{Batches, Out, for_each_row};
use crate::Format;

pub(super) fn write(out: Out<'_>, schema: &Schema, batches: Batches<'_>, format: Format) -> Result<()> {
    let names: Vec<String> = schema.fields().iter().map(|field| Value::from(field.name().as_str()).to_json()).collect();
    let (open, between, close, empty) = match format {
        Format::Json => ("[\n", ",\n", "\n]\n", "[]\n"),
        _ => ("", "\n", "\n", ""),
    };
    let mut is_first = true;
    for_each_row(batches, schema, |row| {
        write!(out, "{}{{", if std::mem::take(&mut is_first) { open } else { between })?;
        for (position, (name, value)) in names.iter().zip(row).enumerate() {
            write!(out, "{}{name}:{}", if position == 0 { "" } else { "," }, value.to_json())?;
        }
        Ok(out.write_all(b"}")?)
    })?;
    Ok(out.write_all(if is_first { empty } else { close }.as_bytes())?)
}
