//! The rows of a query.

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::Schema;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use onto_model::{Result, value};
use onto_service::{Batches, ExportOptions, Format};

use crate::arguments::RowFormat;
use crate::context::Context;
use crate::output::{Span, Table, Tone, text};

/// A longer result comes as several tables, so that memory stays bounded.
const PAGE_ROWS: usize = 10_000;

/// Writes rows in a format.
pub fn show(context: &Context, rows: Batches, format: RowFormat) -> Result<()> {
    let format = match format {
        RowFormat::Table if !context.out.json => return as_tables(context, rows),
        RowFormat::Table | RowFormat::Json => Format::Json,
        RowFormat::Csv => Format::Csv,
        RowFormat::Jsonl => Format::Jsonl,
    };
    let options = ExportOptions { format: Some(format), ..ExportOptions::default() };
    context.out.stream(|writer| onto_service::write_to(writer, rows.into_reader(), &options)).map(drop)
}

/// A result that is already in memory, as one table.
pub fn table(batch: &RecordBatch) -> Result<Table> {
    let mut table = headed(batch.schema_ref());
    add_rows(&mut table, batch)?;
    Ok(table)
}

/// A label and its figures on each row, with a gap where there is no figure.
pub fn figures(batch: &RecordBatch) -> Result<Table> {
    let mut table = headed(batch.schema_ref()).numbers(1..batch.num_columns());
    let columns = batch.columns().iter().map(|column| value::to_values(column, None)).collect::<Result<Vec<_>>>()?;
    for row in 0..batch.num_rows() {
        let figures = columns.iter().filter_map(|column| column.get(row));
        table.row(figures.map(|figure| if figure.is_null() { "".into() } else { text::value(figure) }));
    }
    Ok(table)
}

fn as_tables(context: &Context, rows: Batches) -> Result<()> {
    let schema = rows.schema();
    let (mut page, mut total) = (headed(&schema), 0);
    for batch in rows {
        let batch = batch?;
        context.monitor.check()?;
        if page.len() >= PAGE_ROWS && batch.num_rows() > 0 {
            context.out.table(std::mem::replace(&mut page, headed(&schema)), "")?;
        }
        add_rows(&mut page, &batch)?;
        total += batch.num_rows() as u64;
    }
    context.out.table(page, "")?;
    if context.out.is_terminal {
        context.out.line([Tone::Faint.of(text::count(total, "row"))])?;
    }
    Ok(())
}

fn headed(schema: &Schema) -> Table {
    let numeric = schema.fields().iter().enumerate().filter(|(_, field)| field.data_type().is_numeric());
    Table::new(schema.fields().iter().map(|field| field.name())).numbers(numeric.map(|(index, _)| index))
}

fn add_rows(table: &mut Table, batch: &RecordBatch) -> Result<()> {
    let columns = batch.columns().iter().map(|column| Ok(cells(column)?.into_iter()));
    let mut columns = columns.collect::<Result<Vec<_>>>()?;
    for _ in 0..batch.num_rows() {
        table.row(columns.iter_mut().filter_map(Iterator::next));
    }
    Ok(())
}

fn cells(column: &dyn Array) -> Result<Vec<Span>> {
    if let Ok(values) = value::to_values(column, None) {
        return Ok(values.iter().map(text::value).collect());
    }
    // SQL has types that no property has, such as intervals.
    let formatter = ArrayFormatter::try_new(column, &FormatOptions::new().with_null("null"))?;
    (0..column.len()).map(|row| Ok(formatter.value(row).try_to_string()?.into())).collect()
}
