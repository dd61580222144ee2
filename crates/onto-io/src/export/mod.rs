//! Writing an Arrow stream as a file that imports as the same values.

mod caveat;
mod delimited;
mod json;
mod workbook;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::Schema;
use arrow::ipc::writer::FileWriter;
use flate2::write::GzEncoder;
use onto_model::{Error, Result, Value, slices, value};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::{Format, WriteOptions, format, read};
pub use caveat::Caveat;
pub(crate) use delimited::{needs_quotes, unescape_formula};

type Out<'a> = &'a mut (dyn Write + Send);
type Batches<'a> = &'a mut dyn Iterator<Item = Result<RecordBatch>>;

/// Writes a file whole or not at all, or standard output if the path is `-`, and returns the number of rows.
pub fn write_file(path: &Path, reader: impl RecordBatchReader, options: &WriteOptions) -> Result<u64> {
    if read::is_standard(path) {
        return write_to(&mut io::stdout(), reader, options);
    }
    let failed = |cause: io::Error| Error::from(cause).at(format_args!("cannot write {}", path.display()));
    let options = WriteOptions { format: options.format.or(Format::of_path(path)), ..options.clone() };
    // A rename would put a plain file in the place of a device or a pipe.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return write_to(&mut File::options().write(true).open(path).map_err(failed)?, reader, &options);
    }
    let format = options.format.ok_or_else(|| {
        Error::invalid(format!("the name {} does not say which format to write", path.display()))
            .with_hint("end it in .csv, .tsv, .json, .jsonl, .parquet, .arrow or .xlsx, or give --format")
    })?;
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    folder.metadata().map_err(failed)?;
    let create = |path: &Path| File::create_new(path);
    let mut draft = tempfile::Builder::new().prefix(".onto-").make_in(folder, create).map_err(failed)?;
    if let Ok(replaced) = target.metadata() {
        draft.as_file().set_permissions(replaced.permissions()).map_err(failed)?;
    }
    let rows = match (format::is_gz(path), format.is_text()) {
        (false, _) => write_to(draft.as_file_mut(), reader, &options)?,
        (true, true) => {
            let mut zipped = GzEncoder::new(draft.as_file_mut(), flate2::Compression::default());
            let rows = write_to(&mut zipped, reader, &options)?;
            zipped.finish().map_err(failed)?;
            rows
        }
        (true, false) => return Err(Error::invalid(format!("{format} is not gzipped")).with_hint("leave out the .gz")),
    };
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist(&target).map_err(|cause| failed(cause.error))?;
    Ok(rows)
}

/// Writes the stream, as CSV unless the options say otherwise, and returns the number of rows.
pub fn write_to(out: &mut (dyn Write + Send), reader: impl RecordBatchReader, options: &WriteOptions) -> Result<u64> {
    let schema = reader.schema();
    let mut rows = 0;
    let mut batches = reader.map(|batch| Ok(batch.inspect(|batch| rows += batch.num_rows() as u64)?));
    let out = &mut BufWriter::with_capacity(256 << 10, out);
    match options.format.unwrap_or(Format::Csv) {
        format @ (Format::Csv | Format::Tsv) => delimited::write(out, &schema, &mut batches, format, options)?,
        format @ (Format::Json | Format::Jsonl) => json::write(out, &schema, &mut batches, format)?,
        Format::Xlsx => workbook::write(out, &schema, &mut batches, options)?,
        Format::Parquet => write_parquet(out, &schema, &mut batches)?,
        Format::Iceberg => {
            return Err(Error::invalid("only a whole type can be written as an Iceberg table, and only to a folder")
                .with_hint("use `onto export TYPE FOLDER --format iceberg`"));
        }
        Format::Arrow => {
            let mut writer = FileWriter::try_new(&mut *out, &schema)?;
            batches.try_for_each(|batch: Result<RecordBatch>| Ok::<_, Error>(writer.write(&batch?)?))?;
            writer.finish()?;
        }
    }
    out.flush()?;
    Ok(rows)
}

fn write_parquet(out: Out<'_>, schema: &Schema, batches: Batches<'_>) -> Result<()> {
    const ROW_GROUP_BYTES: usize = 64 << 20;
    let failed = |cause| Error::io(format!("cannot write Parquet: {cause}"));
    let properties = WriterProperties::builder().set_compression(Compression::ZSTD(Default::default())).build();
    let mut writer = ArrowWriter::try_new(out, schema.clone().into(), Some(properties)).map_err(failed)?;
    for batch in batches {
        writer.write(&batch?).map_err(failed)?;
        if writer.memory_size() > ROW_GROUP_BYTES {
            writer.flush().map_err(failed)?;
        }
    }
    writer.close().map(drop).map_err(failed)
}

/// Calls `write` with each row's values.
fn for_each_row(batches: Batches<'_>, schema: &Schema, mut write: impl FnMut(&[Value]) -> Result<()>) -> Result<()> {
    const ROWS_AT_ONCE: usize = 4096;
    let mut row = Vec::new();
    for batch in batches {
        for part in slices(batch?, ROWS_AT_ONCE) {
            let columns = part.columns().iter().zip(schema.fields());
            let columns = columns.map(|(array, field)| value::of_column(array, field).map(Vec::into_iter));
            let mut columns = columns.collect::<Result<Vec<_>>>()?;
            for _ in 0..part.num_rows() {
                row.clear();
                row.extend(columns.iter_mut().filter_map(Iterator::next));
                write(&row)?;
            }
        }
    }
    Ok(())
}
