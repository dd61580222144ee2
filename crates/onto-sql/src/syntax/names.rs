//! Names in any letter case.
//!
//! DataFusion compares names exactly. So each statement gets one spelling for each name, which both its text and
//! its tables are made to use. Names that differ only in case within one table, or two tables that do, stay exact.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use arrow::datatypes::DataType;
use datafusion::sql::sqlparser::ast::{
    AccessExpr, Expr, Ident, Query, Statement, Subscript, TableFactor, Value, Visit, VisitMut, Visitor, VisitorMut,
};
use onto_model::{Error, Result};

use crate::catalog::Shape;

/// The form in which two spellings of a name are equal.
pub(crate) fn fold(name: &str) -> String {
    name.to_lowercase()
}

/// A column name that no user's name will clash with: it begins with a space of no width.
pub(crate) fn unique_name(position: usize) -> Ident {
    Ident::with_quote('"', format!("\u{200b}column {}", position + 1))
}

pub(crate) fn is_unique_name(name: &str) -> bool {
    name.starts_with('\u{200b}')
}

/// The position that goes with `name` among `candidates`: by exact spelling if there is one, else in any case.
pub(crate) fn find_name<'a>(
    what: &str,
    name: &str,
    candidates: impl Iterator<Item = (usize, &'a str)> + Clone,
) -> Result<usize> {
    let folded = fold(name);
    let mut found: Vec<_> = candidates.clone().filter(|(_, candidate)| *candidate == name).collect();
    if found.is_empty() {
        found = candidates.clone().filter(|(_, candidate)| fold(candidate) == folded).collect();
    }
    found.dedup_by_key(|(position, _)| *position);
    let names = |among: &[(usize, &'a str)]| among.iter().map(|(_, name)| *name).collect::<Vec<_>>();
    match found.as_slice() {
        [(position, _)] => Ok(*position),
        [] => Err(Error::unknown(what, name, names(&candidates.collect::<Vec<_>>()))),
        _ => Err(Error::invalid(format!("more than one {what} is named '{name}'"))
            .with_hint(format!("use the exact name of one of: {}", names(&candidates.collect::<Vec<_>>()).join(", ")))),
    }
}

/// The spelling of each name in one statement.
#[derive(Default)]
pub(crate) struct Spellings {
    chosen: HashMap<String, String>,
    exact: HashSet<String>,
    maps: HashSet<String>,
}

impl Spellings {
    /// Chooses the spellings, and rewrites `statement` to use them.
    pub fn apply(statement: &mut Statement, shapes: &[Shape]) -> Self {
        let mut tables = Tables::default();
        let _ = Visit::visit(statement, &mut tables);
        // DataFusion puts the name of a recursive query in lower case, in one place and not in others.
        let chosen = tables.recursive.iter().map(|name| (name.clone(), name.clone())).collect();
        let mut spellings = Self { chosen, ..Self::default() };
        let used = shapes.iter().filter(|shape| shape.names.iter().any(|name| tables.names.contains(&fold(name))));
        for shape in used.clone() {
            spellings.learn(shape.columns.fields().iter().map(|field| field.name()));
            let maps = shape.columns.fields().iter().filter(|field| matches!(field.data_type(), DataType::Map(..)));
            spellings.maps.extend(maps.map(|field| fold(field.name())).filter(|name| !tables.names.contains(name)));
        }
        spellings.learn(used.flat_map(|shape| {
            let mut seen = HashSet::new();
            shape.names.iter().filter(move |name| seen.insert(fold(name)))
        }));
        let _ = VisitMut::visit(statement, &mut spellings);
        spellings
    }

    /// What the statement calls `name`.
    pub fn of<'a>(&'a self, name: &'a str) -> &'a str {
        let folded = fold(name);
        self.chosen.get(&folded).filter(|_| !self.exact.contains(&folded)).map_or(name, String::as_str)
    }

    fn learn<'a>(&mut self, siblings: impl Iterator<Item = &'a String>) {
        let mut seen = HashSet::new();
        for name in siblings {
            let folded = fold(name);
            if !seen.insert(folded.clone()) {
                self.exact.insert(folded.clone());
            }
            self.chosen.entry(folded).or_insert_with(|| name.clone());
        }
    }
}

impl VisitorMut for Spellings {
    type Break = ();

    /// In `weights.Amount` the last part is a map's key: data, whose case matters.
    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let Expr::CompoundIdentifier(parts) = expr
            && let Some(map) = parts.iter().position(|part| self.maps.contains(&fold(&part.value)))
            && map + 1 < parts.len()
        {
            let keys = parts.split_off(map + 1).into_iter().map(|key| Value::SingleQuotedString(key.value));
            let access_chain = keys.map(|key| AccessExpr::Subscript(Subscript::Index { index: Expr::value(key) }));
            let root = match parts.as_slice() {
                [column] => Expr::Identifier(column.clone()),
                _ => Expr::CompoundIdentifier(parts.clone()),
            };
            *expr = Expr::CompoundFieldAccess { root: root.into(), access_chain: access_chain.collect() };
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_ident(&mut self, ident: &mut Ident) -> ControlFlow<()> {
        let folded = fold(&ident.value);
        if !self.exact.contains(&folded) {
            ident.value = self.chosen.entry(folded).or_insert_with(|| ident.value.clone()).clone();
        }
        ControlFlow::Continue(())
    }
}

/// The folded names and aliases of the tables in a statement.
#[derive(Default)]
struct Tables {
    names: HashSet<String>,
    recursive: Vec<String>,
}

impl Visitor for Tables {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let named = query.with.iter().filter(|with| with.recursive).flat_map(|with| &with.cte_tables);
        self.recursive.extend(named.map(|named| fold(&named.alias.name.value)));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { name, .. } = table {
            self.names.extend(name.0.iter().filter_map(|part| part.as_ident()).map(|part| fold(&part.value)));
        }
        if let TableFactor::Table { alias: Some(alias), .. } | TableFactor::Derived { alias: Some(alias), .. } = table {
            self.names.insert(fold(&alias.name.value));
        }
        ControlFlow::Continue(())
    }
}
