//! The tables, keys and references that a database declares.
//!
//! Each engine has one query for them. Its rows are a table, a role (`table`, `key` or `reference`), a column, and the
//! table and column that it refers to; a key's columns come in order.

use indexmap::IndexMap;
use onto_model::Result;

use super::{Database, Selection, quoted};
use crate::table::Column;

/// What a database says about one of its tables.
#[derive(Debug, Clone, Default)]
pub(crate) struct Declared {
    pub key: Vec<String>,
    /// A column, the table that it refers to, and the column there, which is empty for that table's key.
    pub references: Vec<[String; 3]>,
}

impl Database {
    /// Each table's name, the way to select it, and its declarations.
    pub(crate) fn tables(&self) -> Result<Vec<(String, Selection, Declared)>> {
        let (engine, _) = self.engine()?;
        let catalog = self.open(&Selection::Query(engine.catalog_query().into()), self.to_string())?;
        let mut tables = IndexMap::<String, Declared>::new();
        for batch in catalog.rows.into_batches() {
            let batch = batch?;
            for row in 0..batch.lines.len() {
                let [table, role, column, target, target_column] =
                    [0, 1, 2, 3, 4].map(|at| match batch.columns.get(at) {
                        Some(Column::Cells(cells)) => cells.get(row).text.to_owned(),
                        _ => String::new(),
                    });
                let declared = tables.entry(table).or_default();
                match role.as_str() {
                    "key" => declared.key.push(column),
                    "reference" => declared.references.push([column, target, target_column]),
                    _ => {}
                }
            }
        }
        tables.sort_keys();
        let select = |name: &str| match name.contains('.') {
            true => Selection::Query(format!("SELECT * FROM {}", quoted(name, engine.quote()))),
            false => Selection::Table(name.into()),
        };
        Ok(tables.into_iter().map(|(name, declared)| (name.clone(), select(&name), declared)).collect())
    }
}
