//! Following routes through the data: outwards from the `per` entities, and back to them.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::BooleanBuffer;
use onto_core::State;
use onto_model::Result;
use onto_storage::{Rows, Table};
use parking_lot::Mutex;

use crate::binding::{Hop, Route};
use crate::key_index::ValueIndex;

/// Some `per` entities and the rows related to them, each route walked once.
pub(crate) struct Subset {
    snapshot: State,
    pub owners: Rows,
    walked: Mutex<Vec<(Route, Rows)>>,
}

impl Subset {
    pub fn new(snapshot: &State, owners: Rows) -> Self {
        Self { snapshot: snapshot.clone(), owners, walked: Mutex::default() }
    }

    /// The rows at the end of a route.
    pub fn reach(&self, route: &[Hop]) -> Result<Rows> {
        let Some((last, before)) = route.split_last() else { return Ok(self.owners.clone()) };
        if let Some((_, rows)) = self.walked.lock().iter().find(|(walked, _)| walked == route) {
            return Ok(rows.clone());
        }
        let rows = step(&self.snapshot, last, &self.reach(before)?)?;
        self.walked.lock().push((route.to_vec(), rows.clone()));
        Ok(rows)
    }

    /// How many rows have been reached, the owners included.
    pub fn size(&self) -> usize {
        self.owners.len() + self.walked.lock().iter().map(|(_, rows)| rows.len()).sum::<usize>()
    }
}

/// The rows one hop further out than `rows`, which may be of an older state.
pub(crate) fn step(snapshot: &State, hop: &Hop, rows: &Rows) -> Result<Rows> {
    snapshot.table_by_id(hop.to.id)?.find(hop.to_property, &rows.column(hop.from_property)?)
}

/// The `per` entities that reach rows whose last hop arrives at these values.
pub(crate) fn owners_of(snapshot: &State, last: &Hop, before: &[Hop], values: &ArrayRef) -> Result<Rows> {
    let parents = snapshot.table_by_id(last.from.id)?.find(last.from_property, values)?;
    match before.split_last() {
        Some((last, before)) => owners_of(snapshot, last, before, &parents.column(last.to_property)?),
        None => Ok(parents),
    }
}

/// Which of `rows`, at the end of a route, some `per` entity reaches.
pub(crate) fn has_owner(snapshot: &State, route: &[Hop], rows: &Rows) -> Result<BooleanBuffer> {
    let Some((last, before)) = route.split_last() else { return Ok(BooleanBuffer::new_set(rows.len())) };
    let values = rows.column(last.to_property)?;
    if values.null_count() == values.len() {
        return Ok(BooleanBuffer::new_unset(rows.len()));
    }
    let parents = snapshot.table_by_id(last.from.id)?.find(last.from_property, &values)?;
    let reached = parents.filter(&has_owner(snapshot, before, &parents)?);
    ValueIndex::new(&reached.column(last.from_property)?)?.mask(&values)
}

/// A whole table, still unread.
pub(crate) fn all_rows(table: &Table) -> Result<Rows> {
    Ok(Rows::concat(table, &table.scan()?))
}

/// The rows of all parts, in the table's order and each once.
pub(crate) fn union(table: &Table, parts: &[Rows]) -> Result<Rows> {
    Rows::concat(table, parts).sorted()
}

/// `rows` in pieces of at most `size`.
pub(crate) fn pieces(rows: &Rows, size: usize) -> impl Iterator<Item = Rows> {
    (0..rows.len()).step_by(size).map(move |start| rows.slice(start, size.min(rows.len() - start)))
}
