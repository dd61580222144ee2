//! Comparing what the store shows with the model.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use onto_core::{Diff, Snapshot, World};
use onto_model::{Record, TypeChange, key, value};
use onto_storage::Rows;

use super::edits::new_key;
use super::graph::Graph;
use super::merge::changed_columns;
use super::state::{Key, State, Table, sorted};
use super::{Outcome, same};

/// Every table's length and scan, and a sample of look-ups by key and by value.
pub fn contents(rng: &mut Rng, snapshot: &Snapshot, state: &State) -> Outcome {
    tables(rng, snapshot, state, state.0.iter())
}

/// Like [`contents`], for some of the tables.
pub fn tables<'a>(
    rng: &mut Rng,
    snapshot: &Snapshot,
    state: &State,
    models: impl Iterator<Item = &'a Table>,
) -> Outcome {
    for model in models {
        let table = snapshot.table(&model.name)?;
        let in_order = model.in_order();
        same(&format!("the length of {}", model.name), table.len(), in_order.len() as u64)?;
        let expected = in_order.iter().map(|row| model.record(row));
        same_lists(&format!("the scan of {}", model.name), records(&table.scan()?)?, expected.collect())?;

        for key in (0..3).filter_map(|_| new_key(rng, state, model)).chain(model.rows.keys().next_back().cloned()) {
            let found = snapshot.get(&model.name, &model.key_values(&key))?.map(sorted);
            same(&format!("{} {key:?}", model.name), found, model.rows.get(&key).map(|row| model.record(row)))?;
        }
        let searched = model.columns.iter().filter(|(_, column)| column.unique || column.reference.is_some());
        for (id, column) in searched {
            let present = (0..3).filter_map(|_| rng.choice(&in_order)?.get(id).copied());
            let mut codes: Vec<_> = present.collect();
            codes.push(rng.i64(0..40));
            let property = table.entity().property(&column.name)?;
            let values: Vec<_> = codes.iter().map(|code| column.kind.value(Some(*code))).collect();
            let found = table.find(property.id, &value::to_array(&values, &property.kind)?)?;
            let matching = in_order.iter().filter(|row| row.get(id).is_some_and(|code| codes.contains(code)));
            let what = format!("finding {}.{} in {values:?}", model.name, column.name);
            same_lists(&what, records(&[found])?, matching.map(|row| model.record(row)).collect())?;
        }
    }
    Ok(())
}

/// The counts of a commit or a diff.
pub fn counts(changes: &[TypeChange], old: &State, new: &State) -> Outcome {
    let mut found = BTreeMap::new();
    for change in changes {
        let mut counts: BTreeMap<String, u64> =
            change.properties.iter().map(|(_, name, n)| (name.clone(), *n)).collect();
        let totals = [("added", change.added), ("modified", change.modified), ("deleted", change.deleted)];
        counts.extend(totals.into_iter().filter(|(_, n)| *n > 0).map(|(name, n)| (name.to_owned(), n)));
        found.extend(counts.into_iter().map(|(what, n)| ((change.name.clone(), what), n)));
    }
    let mut expected = BTreeMap::new();
    for (old, new) in old.0.iter().zip(&new.0) {
        for (change, properties) in differences(old, new).into_values() {
            for what in properties.into_iter().chain([change.to_owned()]) {
                *expected.entry((new.name.clone(), what)).or_default() += 1;
            }
        }
    }
    same("the counts of changes", found, expected)
}

/// A diff's counts, and each row that it gives with its two sides.
pub fn diff(old_snapshot: &Snapshot, new_snapshot: &Snapshot, old: &State, new: &State) -> Outcome {
    let diff = Diff::between(old_snapshot, new_snapshot)?;
    counts(&diff.summary()?, old, new)?;
    for (old, new) in old.0.iter().zip(&new.0) {
        let entity = new_snapshot.schema().entity(&new.name)?;
        let mut found = Vec::new();
        for batch in diff.changes(entity.id, None)? {
            let batch = batch?;
            let side = |rows: &Rows, row| rows.present().value(row).then(|| rows.record(row).map(sorted)).transpose();
            for (row, key) in batch.keys()?.iter().flatten().enumerate() {
                found.push((key.to_vec(), side(&batch.old, row)?, side(&batch.new, row)?));
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        let expected = differences(old, new).into_keys().map(|key| {
            let [before, after] = [old, new].map(|table| table.rows.get(&key).map(|row| table.record(row)));
            (key::encode_values(entity, &new.key_values(&key)).unwrap(), before, after)
        });
        same_lists(&format!("the diff of {}", new.name), found, expected.collect())?;
    }
    Ok(())
}

/// One entity's history: each entry is a real change, each present value has its setter, and no change is missing
/// since the latest merge.
pub fn history(world: &World, graph: &Graph, head: usize, table: usize, key: &Key) -> Outcome {
    let present = &graph.0[head].state.0[table];
    let entries = world.history(&graph.0[head].id.to_string(), &present.name, &present.key_values(key), None)?;
    let change_at = |node: usize| {
        let parent = &graph.0[*graph.0[node].parents.first()?];
        differences(&parent.state.0[table], &graph.0[node].state.0[table]).remove(key).map(|(change, _)| change)
    };
    let what = format!("the history of {} {key:?} at commit {head}", present.name);
    let ancestors = graph.ancestors(&[head]);
    let mut listed = Vec::new();
    for entry in &entries {
        let node = ancestors.iter().copied().find(|node| graph.0[*node].id == entry.commit.id);
        let node = node.ok_or_else(|| format!("{what} names a commit that is no ancestor"))?;
        same(&format!("{what}, at commit {node}"), Some(entry.change.as_str()), change_at(node))?;
        same(
            &format!("{what}: values at {node}"),
            entry.values.is_some(),
            graph.0[node].state.0[table].rows.contains_key(key),
        )?;
        listed.push(node);
    }
    for (id, code) in present.rows.get(key).into_iter().flatten().filter(|(id, _)| !present.key.contains(id)) {
        let column = &present.columns[id];
        let setters = entries.iter().zip(&listed).filter(|(entry, _)| entry.current.contains(&column.name));
        let set: Vec<_> = setters.map(|(_, node)| graph.0[*node].state.0[table].rows.get(key)?.get(id)).collect();
        // A value that came as the default of a new property was set by nobody.
        if !set.is_empty() || column.default != Some(*code) {
            same(&format!("{what}: what those who last set {} gave it", column.name), set, vec![Some(code)])?;
        }
    }
    let first_parents = std::iter::successors(Some(head), |node| graph.0[*node].parents.first().copied());
    let since_merge = first_parents.take_while(|node| graph.0[*node].parents.len() == 1);
    // Dropping a property may hide the changes that were made to it.
    let same_columns = |node: &usize| graph.0[*node].state.0[table].columns.keys().eq(present.columns.keys());
    let expected: Vec<usize> = since_merge.take_while(same_columns).filter(|node| change_at(*node).is_some()).collect();
    same(&what, &listed[..expected.len().min(listed.len())], &expected)?;
    same(&format!("{what} is empty"), listed.is_empty() && present.rows.contains_key(key), false)
}

/// For each key that differs: how, and if it is modified, in which properties.
fn differences(old: &Table, new: &Table) -> BTreeMap<Key, (&'static str, Vec<String>)> {
    let keys: BTreeSet<&Key> = old.rows.keys().chain(new.rows.keys()).collect();
    let difference = |key: &Key| match (old.rows.get(key), new.rows.get(key)) {
        (Some(before), Some(after)) => {
            let changed = changed_columns(old, before, new, after);
            let names: Vec<_> = changed.iter().map(|id| new.columns[id].name.clone()).collect();
            (!names.is_empty()).then_some(("modified", names))
        }
        (before, _) => Some((if before.is_some() { "deleted" } else { "added" }, Vec::new())),
    };
    keys.into_iter().filter_map(|key| Some((key.clone(), difference(key)?))).collect()
}

/// Reads by column, as scans and transforms do.
fn records(chunks: &[Rows]) -> Outcome<Vec<Record>> {
    let mut all = Vec::new();
    for rows in chunks {
        let mut records = vec![Record::new(); rows.len()];
        for property in &rows.table().entity().properties {
            let values = value::to_values(&rows.column(property.id)?, Some(&property.kind))?;
            same("the length of a column", values.len(), rows.len())?;
            records.iter_mut().zip(values).for_each(|(record, value)| record.push((property.name.clone(), value)));
        }
        all.extend(records.into_iter().map(sorted));
    }
    Ok(all)
}

/// Names the first item that differs, since the lists are long.
fn same_lists<T: PartialEq + std::fmt::Debug>(what: &str, found: Vec<T>, expected: Vec<T>) -> Outcome {
    let mut positions = 0..found.len().max(expected.len());
    match positions.find(|position| found.get(*position) != expected.get(*position)) {
        Some(position) => same(&format!("{what}, item {position}"), found.get(position), expected.get(position)),
        None => Ok(()),
    }
}
