//! Three-way merge of whole states, by comparing every cell.

use std::collections::{BTreeMap, BTreeSet};

use onto_model::merge::Side;

use super::kind::{Code, Kind};
use super::state::{Column, ColumnId, Key, Row, State, Table, set};

/// Merges, giving every conflict to `winner`, and tells whether there was any.
pub fn merge(base: &State, source: &State, target: &State, winner: Side) -> (State, bool) {
    let differs = |(a, b): (&Table, &Table)| (&a.name, a.cluster, &a.columns) != (&b.name, b.cluster, &b.columns);
    let mut merger = Merger { winner, conflicted: false, source_redefines: base.0.iter().zip(&source.0).any(differs) };
    let tables = (0..base.0.len()).map(|index| merger.table([base, source, target].map(|state| &state.0[index])));
    (State(tables.collect()), merger.conflicted)
}

/// A cell as a table shows it, or would once it had the column.
pub fn cell(table: &Table, row: &Row, id: ColumnId, column: &Column) -> Option<Code> {
    if table.columns.contains_key(&id) { row.get(&id).copied() } else { column.default }
}

/// The columns of `new` in which a row differs from how it was in `old`.
pub fn changed_columns(old: &Table, old_row: &Row, new: &Table, new_row: &Row) -> Vec<ColumnId> {
    let differs = |(id, column): &(&ColumnId, &Column)| cell(old, old_row, **id, column) != new_row.get(id).copied();
    new.columns.iter().filter(differs).map(|(id, _)| *id).collect()
}

/// Each array of three is the base, the source and the target.
struct Merger {
    winner: Side,
    conflicted: bool,
    /// If not, the target's types stay, even one that a restore has narrowed.
    source_redefines: bool,
}

impl Merger {
    fn conflict<T>(&mut self, [base, source, target]: [T; 3]) -> T {
        self.conflicted = true;
        match self.winner {
            Side::Base => base,
            Side::Source => source,
            Side::Target => target,
        }
    }

    fn pick<T: PartialEq>(&mut self, [base, source, target]: [T; 3]) -> T {
        if source == base || source == target {
            target
        } else if target == base {
            source
        } else {
            self.conflict([base, source, target])
        }
    }

    fn table(&mut self, tables: [&Table; 3]) -> Table {
        let ids: BTreeSet<ColumnId> = tables.iter().flat_map(|table| table.columns.keys().copied()).collect();
        let mut merged = Table {
            name: self.pick(tables.map(|table| &table.name)).clone(),
            key: tables[0].key.clone(),
            cluster: self.pick(tables.map(|table| table.cluster)),
            columns: ids.into_iter().filter_map(|id| Some((id, self.column(tables, id)?))).collect(),
            rows: BTreeMap::new(),
        };
        let keys: BTreeSet<&Key> = tables.iter().flat_map(|table| table.rows.keys()).collect();
        merged.rows = keys.into_iter().filter_map(|key| Some((key.clone(), self.row(tables, &merged, key)?))).collect();
        merged
    }

    fn column(&mut self, tables: [&Table; 3], id: ColumnId) -> Option<Column> {
        let columns = tables.map(|table| table.columns.get(&id));
        match columns {
            [base, Some(source), Some(target)] => Some(Column {
                name: self.pick([base.unwrap_or(source), source, target].map(|column| &column.name)).clone(),
                kind: if self.source_redefines && source.kind == Kind::Decimal { source.kind } else { target.kind },
                ..target.clone()
            }),
            [Some(base), Some(kept), None] | [Some(base), None, Some(kept)] => {
                let keeper = tables[if columns[1].is_some() { 1 } else { 2 }];
                let edits = |(key, row): (&Key, &Row)| match tables[0].rows.get(key) {
                    Some(old) => old.get(&id) != row.get(&id),
                    None => row.get(&id).is_some_and(|value| Some(*value) != kept.default),
                };
                // A virtual base goes without it, so that a side that kept the values does not lose them.
                let edited = self.winner != Side::Base && keeper.rows.iter().any(edits);
                if edited || kept != base { self.conflict(columns).cloned() } else { None }
            }
            [None, source, target] => source.or(target).cloned(),
            [Some(_), None, None] => None,
        }
    }

    fn row(&mut self, tables: [&Table; 3], merged: &Table, key: &Key) -> Option<Row> {
        let rows = tables.map(|table| table.rows.get(key));
        let only = |side: usize| {
            let row = rows[side]?;
            let cells =
                merged.columns.iter().filter_map(|(id, column)| Some((*id, cell(tables[side], row, *id, column)?)));
            Some(cells.collect::<Row>())
        };
        match rows {
            [_, None, None] => None,
            [None, Some(_), None] => only(1),
            [None, None, Some(_)] => only(2),
            [Some(base), Some(kept), None] | [Some(base), None, Some(kept)] => {
                let keeper = tables[if rows[1].is_some() { 1 } else { 2 }];
                let edited =
                    changed_columns(tables[0], base, keeper, kept).iter().any(|id| merged.columns.contains_key(id));
                if edited { only(self.conflict([0, 1, 2])) } else { None }
            }
            [base, Some(source), Some(target)] => {
                let mut row = Row::new();
                for (id, column) in &merged.columns {
                    let has = tables.map(|table| table.columns.contains_key(id));
                    let [source, target] = [source, target].map(|row| row.get(id).copied());
                    let old = base.map(|base| cell(tables[0], base, *id, column));
                    let value = match (has[1], has[2], old) {
                        (true, true, Some(old)) => self.pick([old, source, target]),
                        (true, true, None) if source != target => self.conflict([None, source, target]),
                        (true, _, _) => source,
                        (false, true, _) => target,
                        (false, false, old) => old.unwrap_or(column.default),
                    };
                    set(&mut row, *id, value);
                }
                Some(row)
            }
        }
    }
}
