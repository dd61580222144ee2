//! Values that a format cannot carry safely, so that the user can be told.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, AsArray, RecordBatch, RecordBatchIterator, RecordBatchReader};
use onto_model::PropertyType;

use crate::{Format, WriteOptions};

/// What to tell the user about an export. It is final once the rows have been written.
#[derive(Debug, Clone, Default)]
pub struct Caveat(Arc<OnceLock<String>>);

impl Caveat {
    /// Passes on the rows of an export to `path`, and looks at them on the way.
    pub fn watch<R: RecordBatchReader>(
        &self,
        rows: R,
        path: &Path,
        options: &WriteOptions,
    ) -> impl RecordBatchReader + use<R> {
        let format = options.format.or(Format::of_path(path)).unwrap_or(Format::Csv);
        let (found, is_escaped, schema) = (self.0.clone(), options.escape_formulas, rows.schema());
        let batches = rows.inspect(move |batch| {
            let Some(batch) = batch.as_ref().ok().filter(|_| found.get().is_none()) else { return };
            let caveat = match format {
                Format::Csv | Format::Tsv if !is_escaped => formula(batch),
                Format::Json | Format::Jsonl => null_document(batch),
                _ => None,
            };
            if let Some(caveat) = caveat {
                found.set(caveat).ok();
            }
        });
        RecordBatchIterator::new(batches, schema)
    }

    /// The note, if there is one.
    pub fn text(&self) -> Option<&str> {
        self.0.get().map(String::as_str)
    }
}

fn formula(batch: &RecordBatch) -> Option<String> {
    let name = column_with(batch, &PropertyType::String, |text| text.starts_with('='))?;
    Some(format!(
        "{name} has text that begins with =, which a spreadsheet would run. To open it in one, export to .xlsx or give --escape-formulas"
    ))
}

fn null_document(batch: &RecordBatch) -> Option<String> {
    let name = column_with(batch, &PropertyType::Json, |text| text == "null")?;
    Some(format!("{name} holds the document null, which JSON cannot tell from no value. CSV and Parquet keep it"))
}

/// The name of the first column of this type in which some text is `wanted`.
fn column_with<'a>(batch: &'a RecordBatch, kind: &PropertyType, wanted: fn(&str) -> bool) -> Option<&'a String> {
    let has_wanted = |array: &dyn Array| {
        array.as_string_opt::<i32>().is_some_and(|texts| texts.iter().flatten().any(wanted))
            || array.as_string_view_opt().is_some_and(|texts| texts.iter().flatten().any(wanted))
    };
    let mut columns = batch.schema_ref().fields().iter().zip(batch.columns());
    columns
        .find(|(field, array)| PropertyType::of_field(field).as_ref() == Some(kind) && has_wanted(array))
        .map(|(field, _)| field.name())
}
