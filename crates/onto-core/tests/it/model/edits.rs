//! Random writes, each of which can be made in the model and in a real transaction.

use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use fastrand::Rng;
use onto_core::Transaction;
use onto_model::{Record, Result, SourceBatch, Value, WriteMode, value};

use super::kind::Code;
use super::state::{ACCOUNT, ColumnId, Key, OnDelete, State, Table, set};

/// Cells to write to some rows of one table.
#[derive(Clone, Debug)]
pub struct Write {
    table: usize,
    mode: WriteMode,
    columns: Vec<ColumnId>,
    rows: Vec<(Key, Vec<Option<Code>>)>,
    /// Rows in each Arrow batch; `None` writes the rows one call at a time.
    batch_rows: Option<usize>,
}

impl Write {
    /// One row, written by `upsert`, `insert`, `update` or `delete`.
    pub fn single(rng: &mut Rng, state: &State) -> Self {
        use WriteMode::{Delete, Insert, Update, Upsert};
        let table = rng.usize(..state.0.len());
        let mode = rng.choice([Upsert, Upsert, Insert, Update, Update, Delete]).unwrap();
        Self::new(rng, state, table, mode, 1, None)
    }

    /// A table of rows, from a few to all that there are.
    pub fn bulk(rng: &mut Rng, state: &State, table: usize) -> Self {
        use WriteMode::{Delete, Insert, Replace, Update, Upsert};
        let present = state.0[table].rows.len();
        let mode = if present < 6 {
            Upsert
        } else {
            rng.choice([Upsert, Upsert, Insert, Update, Update, Replace, Delete]).unwrap()
        };
        let count = match mode {
            Update => rng.choice([present, present / 2, 3]).unwrap(),
            Delete => rng.usize(..=present / 2),
            Replace => present + 2,
            Upsert | Insert => rng.usize(5..45),
        };
        let batch_rows = rng.usize(1..20);
        Self::new(rng, state, table, mode, count, Some(batch_rows))
    }

    fn new(
        rng: &mut Rng,
        state: &State,
        index: usize,
        mode: WriteMode,
        count: usize,
        batch_rows: Option<usize>,
    ) -> Self {
        let table = &state.0[index];
        let mut present: Vec<Key> = table.rows.keys().cloned().collect();
        // Leaning towards the first keys makes branches edit the same rows.
        let pool = if count == 1 && rng.bool() { present.len().min(4) } else { present.len() };
        rng.shuffle(&mut present[..pool]);
        let mut keys: Vec<Key> = match mode {
            WriteMode::Update | WriteMode::Delete => present.into_iter().take(count).collect(),
            WriteMode::Replace => {
                present.into_iter().skip(3).chain((0..5).filter_map(|_| new_key(rng, state, table))).collect()
            }
            WriteMode::Upsert | WriteMode::Insert => (0..count).filter_map(|_| new_key(rng, state, table)).collect(),
        };
        keys.sort();
        keys.dedup();
        keys.retain(|key| mode != WriteMode::Insert || !table.rows.contains_key(key));
        rng.shuffle(&mut keys);
        let columns: Vec<_> = table.value_columns().filter(|_| mode != WriteMode::Delete && rng.u8(..5) < 3).collect();
        // Most writes are valid; a careless one may break a constraint.
        let careless = rng.u8(..12) == 0;
        let mut cells = || columns.iter().map(|id| cell(rng, state, table, *id, careless)).collect();
        let rows = keys.into_iter().map(|key| (key, cells())).collect();
        Self { table: index, mode, columns, rows, batch_rows }
    }

    /// Makes the write in the model. False if it inserts a key that is there, or updates one that is not.
    pub fn model(&self, state: &mut State) -> bool {
        let table = &mut state.0[self.table];
        if self.mode == WriteMode::Replace {
            let given: BTreeMap<_, _> = self.rows.iter().cloned().collect();
            table.rows.retain(|key, _| given.contains_key(key));
        }
        for (key, cells) in &self.rows {
            let old = table.rows.remove(key);
            match (self.mode, &old) {
                (WriteMode::Delete, _) => continue,
                (WriteMode::Insert, Some(_)) | (WriteMode::Update, None) => return false,
                _ => {}
            }
            let mut row = old.unwrap_or_else(|| table.new_row(key));
            self.columns.iter().zip(cells).for_each(|(id, cell)| set(&mut row, *id, *cell));
            table.rows.insert(key.clone(), row);
        }
        true
    }

    /// Makes the write in a transaction whose schema is that of `state`.
    pub fn real(&self, transaction: &mut Transaction, state: &State) -> Result<()> {
        let table = &state.0[self.table];
        let records: Vec<Record> = self.rows.iter().map(|(key, cells)| self.record(table, key, cells)).collect();
        if let Some(batch_rows) = self.batch_rows {
            let batch = self.batch(transaction, table, &records)?;
            let starts = (0..records.len().max(1)).step_by(batch_rows);
            let batches = starts.map(move |start| batch.slice(start, batch_rows.min(batch.num_rows() - start)));
            let stream = Box::new(batches.map(|batch| Ok(SourceBatch::from(batch))));
            return transaction.write(&table.name, self.mode, "the model", stream).map(drop);
        }
        for ((key, _), mut record) in self.rows.iter().zip(records) {
            let key = table.key_values(key);
            match self.mode {
                WriteMode::Insert => transaction.insert(&table.name, record)?,
                WriteMode::Update => transaction.update(&table.name, &key, record.split_off(key.len()))?,
                WriteMode::Delete => transaction.delete(&table.name, &key)?,
                WriteMode::Upsert | WriteMode::Replace => transaction.upsert(&table.name, record)?,
            }
        }
        Ok(())
    }

    /// The table, and a key that it writes.
    pub fn first_key(&self) -> Option<(usize, &Key)> {
        self.rows.first().map(|(key, _)| (self.table, key))
    }

    fn record(&self, table: &Table, key: &Key, cells: &[Option<Code>]) -> Record {
        let codes = key.iter().map(|code| Some(*code)).chain(cells.iter().copied());
        let columns = table.key.iter().chain(&self.columns).map(|id| &table.columns[id]);
        let spelled = |value| match value {
            // The other spelling of zero must count as no change.
            Value::Float(zero) if zero == 0.0 && key[0] % 2 == 0 && self.batch_rows.is_none() => Value::Float(-0.0),
            other => other,
        };
        columns.zip(codes).map(|(column, code)| (column.name.clone(), spelled(column.kind.value(code)))).collect()
    }

    fn batch(&self, transaction: &mut Transaction, table: &Table, records: &[Record]) -> Result<RecordBatch> {
        let entity = transaction.schema().entity(&table.name)?.clone();
        let arrays = table.key.iter().chain(&self.columns).enumerate().map(|(position, id)| {
            let property = entity.property(&table.columns[id].name)?;
            Ok((&property.name, value::to_array(records.iter().map(|record| &record[position].1), &property.kind)?))
        });
        Ok(RecordBatch::try_from_iter(arrays.collect::<Result<Vec<_>>>()?)?)
    }
}

/// Any key that the table could hold, there or not.
pub fn new_key(rng: &mut Rng, state: &State, table: &Table) -> Option<Key> {
    let part = |id: &ColumnId| match table.columns[id].reference {
        Some((target, _)) => existing(rng, state, target),
        None if table.key.len() > 1 => Some(rng.i64(0..3)),
        None => Some(rng.i64(0..if std::ptr::eq(table, &state.0[ACCOUNT]) { 40 } else { 90 })),
    };
    table.key.iter().map(part).collect()
}

fn existing(rng: &mut Rng, state: &State, table: usize) -> Option<Code> {
    rng.choice(state.0[table].rows.keys()).map(|key| key[0])
}

fn cell(rng: &mut Rng, state: &State, table: &Table, id: ColumnId, careless: bool) -> Option<Code> {
    let column = &table.columns[&id];
    match column.reference {
        _ if rng.u8(..6) == 0 => None,
        Some(_) if careless => Some(rng.i64(0..40)),
        // Were these common, hardly any account could be deleted.
        Some((_, OnDelete::Restrict)) if rng.u8(..8) > 0 => None,
        Some((target, _)) => existing(rng, state, target),
        None if column.unique && !careless && rng.u8(..20) > 0 => Some(rng.i64(0..10_000)),
        None => Some(rng.i64(0..6)),
    }
}

impl std::fmt::Display for Write {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} in table {}, columns {:?}: ", self.mode, self.table, self.columns)?;
        match &self.rows[..] {
            rows @ ([] | [_] | [_, _]) => write!(f, "{rows:?}"),
            rows => write!(f, "{} rows", rows.len()),
        }
    }
}
