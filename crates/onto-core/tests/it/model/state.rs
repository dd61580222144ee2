//! A world at one commit, as plain maps.

use std::collections::{BTreeMap, BTreeSet};

use onto_model::{Record, Value};

use super::kind::{Code, Kind};

pub const ACCOUNT: usize = 0;
pub const ENTRY: usize = 1;
pub const NOTE: usize = 2;
pub const TIE: usize = 3;

/// Names a column for good, whatever it is called. Those below [`FIRST_ADDED`] are there from the start.
pub type ColumnId = u32;
pub const FIRST_ADDED: ColumnId = 100;

pub type Key = Vec<Code>;
/// The cells that are not null, the key's among them.
pub type Row = BTreeMap<ColumnId, Code>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDelete {
    Restrict,
    Cascade,
    SetNull,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub default: Option<Code>,
    pub unique: bool,
    pub reference: Option<(usize, OnDelete)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub name: String,
    pub key: Vec<ColumnId>,
    pub cluster: Option<ColumnId>,
    pub columns: BTreeMap<ColumnId, Column>,
    pub rows: BTreeMap<Key, Row>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State(pub Vec<Table>);

impl Column {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.into(), kind, default: None, unique: false, reference: None }
    }

    fn refers(self, table: usize, on_delete: OnDelete) -> Self {
        Self { reference: Some((table, on_delete)), ..self }
    }
}

impl Table {
    fn new(name: &str, key_length: u32, cluster: Option<ColumnId>, columns: Vec<Column>) -> Self {
        let columns = (0..).zip(columns).collect();
        Self { name: name.into(), key: (0..key_length).collect(), cluster, columns, rows: BTreeMap::new() }
    }

    pub fn value_columns(&self) -> impl Iterator<Item = ColumnId> {
        self.columns.keys().copied().filter(|id| !self.key.contains(id))
    }

    pub fn value(&self, row: &Row, column: ColumnId) -> Value {
        self.columns[&column].kind.value(row.get(&column).copied())
    }

    pub fn key_values(&self, key: &Key) -> Vec<Value> {
        self.key.iter().zip(key).map(|(id, code)| self.columns[id].kind.value(Some(*code))).collect()
    }

    /// A row's values, in order of name.
    pub fn record(&self, row: &Row) -> Record {
        sorted(self.columns.iter().map(|(id, column)| (column.name.clone(), self.value(row, *id))).collect())
    }

    /// The rows in the order that a scan promises: by cluster, nulls first, then by key.
    pub fn in_order(&self) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.rows.values().collect();
        rows.sort_by_key(|row| self.cluster.and_then(|cluster| row.get(&cluster).copied()));
        rows
    }

    /// What a row holds before anything is written to it.
    pub fn new_row(&self, key: &Key) -> Row {
        let defaults = self.columns.iter().filter_map(|(id, column)| Some((*id, column.default?)));
        defaults.chain(self.key.iter().copied().zip(key.iter().copied())).collect()
    }
}

impl State {
    /// An unclustered type with a unique property, a clustered one with a second reference, one whose composite key
    /// begins with its reference, and a link.
    pub fn initial() -> Self {
        use Kind::{Float, Int, List, Text};
        use OnDelete::{Cascade, Restrict, SetNull};
        let new = Column::new;
        let account =
            vec![new("id", Text), Column { unique: true, ..new("code", Text) }, new("score", Float), new("tags", List)];
        let entry = vec![
            new("id", Int),
            new("account", Text).refers(ACCOUNT, Cascade),
            new("reviewer", Text).refers(ACCOUNT, SetNull),
            new("amount", Int),
        ];
        let note = vec![
            new("entry", Int).refers(ENTRY, Cascade),
            new("line", Text),
            new("approver", Text).refers(ACCOUNT, Restrict),
            new("body", Text),
        ];
        let end = |name| new(name, Text).refers(ACCOUNT, Cascade);
        let tie = vec![end("source_id"), end("target_id"), new("weight", Int)];
        Self(vec![
            Table::new("Account", 1, None, account),
            Table::new("Entry", 1, Some(1), entry),
            Table::new("Note", 2, Some(0), note),
            Table::new("Tie", 2, Some(0), tie),
        ])
    }

    /// Follows the deletions since `base` through the references. A table refers only to those before it.
    pub fn cascade(&mut self, base: &State) {
        for index in 0..self.0.len() {
            for (id, column) in self.0[index].columns.clone() {
                let Some((target, on_delete)) = column.reference else { continue };
                let gone = base.0[target].rows.keys().filter(|key| !self.0[target].rows.contains_key(*key));
                let gone: BTreeSet<Code> = gone.map(|key| key[0]).collect();
                // A reference that was written since is the writer's mistake, and is left to be refused.
                let orphaned = |key: &Key, row: &Row| {
                    let before = base.0[index].rows.get(key).and_then(|old| old.get(&id));
                    row.get(&id).is_some_and(|code| gone.contains(code) && before == Some(code))
                };
                let rows = &mut self.0[index].rows;
                match on_delete {
                    OnDelete::Cascade => rows.retain(|key, row| !orphaned(key, row)),
                    OnDelete::SetNull => {
                        rows.iter_mut().filter(|(key, row)| orphaned(key, row)).for_each(|(_, row)| set(row, id, None))
                    }
                    OnDelete::Restrict => {}
                }
            }
        }
    }

    /// Whether every reference has its target and no unique value repeats.
    pub fn is_valid(&self) -> bool {
        self.0.iter().all(|table| {
            table.columns.iter().all(|(id, column)| {
                let mut seen = BTreeSet::new();
                table.rows.values().filter_map(|row| row.get(id)).all(|code| {
                    let found =
                        column.reference.is_none_or(|(target, _)| self.0[target].rows.contains_key(&vec![*code]));
                    found && (!column.unique || seen.insert(code))
                })
            })
        })
    }
}

pub fn set(row: &mut Row, column: ColumnId, cell: Option<Code>) {
    match cell {
        Some(code) => row.insert(column, code),
        None => row.remove(&column),
    };
}

pub fn sorted(mut record: Record) -> Record {
    record.sort_by(|a, b| a.0.cmp(&b.0));
    record
}
