//! Saving the rows that cannot be loaded, as they came, so that they can be corrected and imported.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray, UInt64Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use onto_model::{Result, value};

use super::faults::Faults;
use crate::table::{Column, RawBatch, Table};
use crate::{Format, ReadOptions, WriteOptions, export};

pub(super) const LINE: &str = "_rejected_line";
pub(super) const REASON: &str = "_rejected_because";

/// How many rows an import has rejected. The count is final once its stream has ended.
#[derive(Debug, Clone, Default)]
pub struct Rejected(Arc<AtomicU64>);

impl Rejected {
    /// The number of rows.
    pub fn count(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Keeps the rows in a temporary file until the source has been read to its end.
pub(super) struct Rejects {
    path: PathBuf,
    /// The columns that are saved; the source may be an earlier rejects file.
    columns: Vec<usize>,
    schema: SchemaRef,
    kept: StreamWriter<BufWriter<File>>,
    rejected: Rejected,
    /// Kept, since with commas a lone `1.234` from such a file would be read back as a fraction.
    has_semicolons: bool,
}

impl Rejects {
    pub fn new(path: &Path, table: &Table, rejected: Rejected) -> Result<Self> {
        let headers = &table.headers;
        let columns: Vec<usize> =
            (0..headers.len()).filter(|at| ![LINE, REASON].contains(&headers[*at].name.as_str())).collect();
        let own = [Field::new(LINE, DataType::Int64, true), Field::new(REASON, DataType::Utf8, true)];
        let fields = columns.iter().map(|at| Field::new(&headers[*at].name, DataType::Utf8, true)).chain(own);
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let kept = StreamWriter::try_new(BufWriter::new(tempfile::tempfile()?), &schema)?;
        Ok(Self { path: path.into(), columns, schema, kept, rejected, has_semicolons: table.has_semicolons })
    }

    pub fn add(&mut self, batch: &RawBatch, faults: &Faults, options: &ReadOptions) -> Result<()> {
        let rows = || faults.keys().copied();
        let mut columns: Vec<ArrayRef> = Vec::new();
        for at in &self.columns {
            columns.push(Arc::new(match &batch.columns[*at] {
                Column::Cells(cells) => {
                    let cells = rows().map(|row| cells.get(row));
                    cells.map(|cell| (!cell.is_null(&options.null)).then_some(cell.text)).collect::<StringArray>()
                }
                Column::Arrow(array) => {
                    let taken = take(array, &rows().map(|row| row as u64).collect::<UInt64Array>(), None)?;
                    let values = value::of_column(&taken, &Field::new("", taken.data_type().clone(), true))?;
                    values.iter().map(|value| (!value.is_null()).then(|| value.to_string())).collect()
                }
            }));
        }
        columns.push(Arc::new(rows().map(|row| batch.lines[row].cast_signed()).collect::<Int64Array>()));
        columns.push(Arc::new(faults.values().map(|fault| Some(fault.reason())).collect::<StringArray>()));
        self.rejected.0.fetch_add(faults.len() as u64, Ordering::Relaxed);
        Ok(self.kept.write(&RecordBatch::try_new(self.schema.clone(), columns)?)?)
    }

    /// Writes the file even with no rows, so that an earlier run's rejects are not taken for this one's.
    pub fn finish(self) -> Result<()> {
        let mut kept = self.kept.into_inner()?.into_inner().map_err(std::io::IntoInnerError::into_error)?;
        kept.rewind()?;
        let format = Format::of_path(&self.path).unwrap_or(Format::Csv);
        let delimiter = (self.has_semicolons && format == Format::Csv).then(|| ";".into());
        let options = WriteOptions { format: Some(format), delimiter, ..Default::default() };
        export::write_file(&self.path, StreamReader::try_new(BufReader::new(kept), None)?, &options).map(drop)
    }
}
