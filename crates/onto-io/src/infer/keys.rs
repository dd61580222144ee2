//! Choosing keys and references. Names suggest them, and the values must agree.

use std::cell::LazyCell;

use foldhash::HashSet;
use onto_model::PropertyType;

use super::profile::{ColumnProfile, LEADING_COLUMNS, NULL, TableProfile};
use super::words;
use crate::names;

/// Fewer values than this may all differ by chance.
const CONVINCING_ROWS: u64 = 20;

pub(super) fn choose(tables: &mut [TableProfile], notes: &mut Vec<String>) {
    let names: Vec<String> = tables.iter().map(|table| table.name.clone()).collect();
    for table in tables.iter_mut() {
        table.key = key_of(table, &names).unwrap_or_default();
        if table.key.is_empty() {
            notes.push(format!("{} has no key, so one is generated and each import appends its rows", table.name));
        }
    }
    for from in 0..tables.len() {
        for at in 0..tables[from].columns.len() {
            let Some((to, dangling)) = target_of(tables, from, at) else { continue };
            let (target, kind) = (tables[to].name.clone(), tables[to].columns[tables[to].key[0]].kind.clone());
            if dangling > 0 {
                let place = format!("{}.{}", tables[from].name, tables[from].columns[at].name);
                notes.push(format!(
                    "{place} refers to {target}, unenforced, since {dangling} of its values are not there"
                ));
            }
            let column = &mut tables[from].columns[at];
            (column.references, column.kind, column.dangles) = (Some(target), kind, dangling > 0);
        }
    }
}

fn key_of(table: &TableProfile, table_names: &[String]) -> Option<Vec<usize>> {
    let declared: Option<Vec<usize>> = table.declared.key.iter().map(|name| table.position(name)).collect();
    let name = |at: &usize| table.columns[*at].name.as_str();
    let is_foreign =
        |at: &usize| table_names.iter().any(|other| *other != table.name && words::names_table(name(at), other));
    let is_named_like_key = |at: &usize| words::is_identifier(name(at));
    let is_first_code = |at: &usize| {
        let column = &table.columns[*at];
        let is_code = matches!(column.kind, PropertyType::String | PropertyType::Int) && !column.has_spaces;
        *at == 0 && is_code && table.rows >= CONVINCING_ROWS
    };
    let leading = || 0..table.columns.len().min(LEADING_COLUMNS);

    let own = (0..table.columns.len()).filter(|at| words::identifies(name(at), &table.name));
    let first = leading().take(1).filter(|at| !is_foreign(at) && (is_named_like_key(at) || is_first_code(at)));
    let pairs = leading().flat_map(|second| (0..second).map(move |first| vec![first, second]));
    let pairs = pairs.filter(|pair| pair[0] == 0 && pair.iter().all(is_named_like_key));
    let singles = own.chain(first).map(|at| vec![at]);
    declared.filter(|key| !key.is_empty()).into_iter().chain(singles).chain(pairs).find(|key| is_key(table, key))
}

fn is_key(table: &TableProfile, key: &[usize]) -> bool {
    let mut combined = vec![0u64; table.rows as usize];
    for column in key.iter().map(|at| &table.columns[*at]) {
        match &column.hashes {
            Some(hashes) if column.kind.is_key_type() && !hashes.contains(&NULL) => {
                combined.iter_mut().zip(hashes).for_each(|(sum, hash)| *sum = sum.rotate_left(23).wrapping_add(*hash));
            }
            _ => return false,
        }
    }
    combined.sort_unstable();
    combined.windows(2).all(|pair| pair[0] != pair[1])
}

/// The table that a column refers to, and how many of its values are not there.
fn target_of(tables: &[TableProfile], from: usize, at: usize) -> Option<(usize, usize)> {
    let (table, column) = (&tables[from], &tables[from].columns[at]);
    let hashes = column.hashes.as_ref()?;
    // Most columns have no candidate, and the set is the largest thing that inference holds.
    let values = LazyCell::new(|| hashes.iter().copied().filter(|hash| *hash != NULL).collect::<HashSet<u64>>());
    let candidates = tables.iter().enumerate().filter_map(|(to, target)| {
        let &[key_at] = target.key.as_slice() else { return None };
        let key = &target.columns[key_at];
        let is_declared = table.declared.references.iter().any(|[own, other, other_key]| {
            *own == column.name
                && other.eq_ignore_ascii_case(&target.name)
                && (other_key.is_empty() || other_key.eq_ignore_ascii_case(&key.name))
        });
        let has_same_name = names::fold(&column.name) == names::fold(&key.name) && names::fold(&key.name) != "id";
        let is_named = to != from && (has_same_name || words::names_table(&column.name, &target.name));
        let is_hinted = words::hints_at(&column.name, &target.name, to == from);
        // Two tables with the same key would otherwise each refer to the other.
        if !(is_declared || (table.key != [at] && (is_named || is_hinted))) || (to, key_at) == (from, at) {
            return None;
        }
        let found = key.hashes.as_ref()?.iter().filter(|hash| values.contains(hash)).count();
        let dangling = values.len() - found;
        let is_likely = is_declared || (found > 0 && (dangling == 0 || (is_named && found >= dangling)));
        (is_likely && can_hold(key, column, dangling)).then_some(((!is_declared, dangling, !is_named), to, dangling))
    });
    candidates.min().map(|(_, to, dangling)| (to, dangling))
}

/// Whether the column's values survive being read as the key's type.
fn can_hold(key: &ColumnProfile, column: &ColumnProfile, dangling: usize) -> bool {
    key.kind == column.kind || dangling == 0 || (key.kind == PropertyType::String && column.kind == PropertyType::Int)
}
