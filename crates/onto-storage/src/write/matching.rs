//! Matching edits with the rows that exist, and refusing those that cannot apply.

use arrow::array::Array;
use onto_model::{Error, Result, key};

use super::edits::EditBatch;
use super::{Op, WriteOptions};
use crate::order::position_keys;
use crate::read::{is_scattered, packed, unpacked};
use crate::{Rows, Sorter, Table, ipc, parallel};

/// Edits, and the row that each finds.
pub(super) struct Matched {
    pub edits: EditBatch,
    pub rows: Rows,
}

pub(super) type Batches<'a> = Box<dyn Iterator<Item = Result<Matched>> + 'a>;

/// The edits in an order that reads the table once, and how many there are.
pub(super) fn match_rows(
    table: &Table,
    edits: impl Iterator<Item = Result<EditBatch>>,
    options: &WriteOptions,
) -> Result<(Batches<'static>, u64)> {
    let mut by_key = Sorter::new(table.objects().tuning());
    let (stage, mut total) = (format!("Reading {}", table.entity().name), 0);
    for batch in edits {
        let EditBatch(batch) = options.monitor.check().and(batch)?;
        total += batch.num_rows() as u64;
        options.monitor.progress(&stage, total, None);
        by_key.push(batch)?;
    }
    let refusals = Refusals::new(table, options);
    let matched = parallel::map(refusals.clone().distinct(by_key)?, move |edits| {
        let rows = refusals.table.get(edits.keys())?;
        refusals.check_ops(&edits, &rows).map(|()| Matched { edits, rows })
    });
    let matched = if is_scattered(table, total) { by_position(table, matched, options)? } else { Box::new(matched) };
    Ok((matched, total))
}

fn by_position(
    table: &Table,
    matched: impl Iterator<Item = Result<Matched>>,
    options: &WriteOptions,
) -> Result<Batches<'static>> {
    let mut sorter = Sorter::new(table.objects().tuning());
    for batch in matched {
        options.monitor.check()?;
        let Matched { edits, rows } = batch?;
        let front = [position_keys(rows.runs().locs().map(|loc| loc.rank())), packed(&rows)];
        sorter.push(ipc::batch_of([&front, edits.0.columns()].concat())?)?;
    }
    let table = table.clone();
    Ok(Box::new(sorter.finish()?.map(move |batch| {
        let batch = batch?;
        let edits = EditBatch(ipc::batch_of(batch.columns()[2..].to_vec())?);
        Ok(Matched { rows: unpacked(&table, batch.column(1), edits.keys())?, edits })
    })))
}

/// Refuses edits, saying where they came from.
#[derive(Clone)]
pub(super) struct Refusals {
    table: Table,
    source: Option<String>,
    unit: &'static str,
}

impl Refusals {
    pub(super) fn new(table: &Table, options: &WriteOptions) -> Self {
        let unit = if options.counts_rows { "row" } else { "line" };
        Self { table: table.clone(), source: options.source.clone(), unit }
    }

    /// The sorted edits, up to the first key that comes twice.
    pub(super) fn distinct(self, by_key: Sorter) -> Result<impl Iterator<Item = Result<EditBatch>>> {
        let mut previous = None;
        Ok(by_key.finish()?.map(move |batch| {
            let edits = EditBatch(batch?);
            let before = previous.replace(EditBatch(edits.0.slice(edits.0.num_rows() - 1, 1)));
            self.check_distinct(before.as_ref(), &edits).map(|()| edits)
        }))
    }

    /// `before` holds the edit that sorts just before `edits`.
    fn check_distinct(&self, before: Option<&EditBatch>, edits: &EditBatch) -> Result<()> {
        let keys = edits.keys();
        let across = before.filter(|before| before.keys().value(0) == keys.value(0)).map(|before| (before.line(0), 0));
        let within = || (1..keys.len()).find(|row| keys.value(row - 1) == keys.value(*row));
        let Some((other_line, row)) = across.or_else(|| within().map(|row| (edits.line(row - 1), row))) else {
            return Ok(());
        };
        let lines =
            other_line.zip(edits.line(row)).map(|(a, b)| format!(", on {}s {} and {}", self.unit, a.min(b), a.max(b)));
        let message = format!("{} is given twice{}", self.entity(edits, row), lines.unwrap_or_default());
        Err(self.placed(Error::validation(message), None).with_hint("keep one row for each key"))
    }

    pub(super) fn check_ops(&self, edits: &EditBatch, rows: &Rows) -> Result<()> {
        let present = rows.present();
        if let Some(row) = (&edits.doing(Op::Insert) & &present).set_indices().next() {
            let error = Error::already_exists(format!("{} already exists", self.entity(edits, row)));
            return Err(self.placed(error, edits.line(row)).with_hint("update or upsert it instead"));
        }
        if let Some(row) = (&edits.doing(Op::Update) & &!&present).set_indices().next() {
            let error = Error::not_found(format!("{} does not exist", self.entity(edits, row)));
            return Err(self.placed(error, edits.line(row)).with_hint("check the key, or create the entity first"));
        }
        Ok(())
    }

    fn entity(&self, edits: &EditBatch, row: usize) -> String {
        key::describe(self.table.entity(), edits.keys().value(row))
    }

    fn placed(&self, error: Error, line: Option<u64>) -> Error {
        match (&self.source, line) {
            (Some(source), Some(line)) => error.at(format!("{source}, {} {line}", self.unit)),
            (Some(source), None) => error.at(source),
            (None, _) => error,
        }
    }
}
