//! What a transaction has read and written, to tell whether another's commit has overtaken it.

use std::collections::BTreeMap;

use arrow::array::{Array, AsArray};
use arrow::buffer::BooleanBuffer;
use onto_model::{Keys, PropertyId, Result, TypeId, key};
use onto_storage::{Edits, Op, distinct_keys, holds_key, mask};
use parking_lot::Mutex;

use crate::Diff;

/// Past this many keys, a footprint covers the whole type, so that a bulk write does not keep all its keys.
const MOST_KEYS: usize = 1 << 18;

/// Looking at this many keys on both sides is quicker than finding out what differs.
const FEW_KEYS: usize = 64;

/// One read of a type.
#[derive(Debug, Clone)]
pub enum Read {
    /// Everything about these keys, including that they do not exist.
    Keys(Keys),
    /// Which entities exist, and these properties of them all.
    Properties(Vec<PropertyId>),
}

/// What is relied on about an entity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Aspect {
    Existence,
    Property(PropertyId),
    Everything,
}

/// The keys that an aspect is relied on for, and their number; `None` for all.
type Coverage = Option<(Vec<Keys>, usize)>;

#[derive(Default)]
pub(crate) struct Footprints(Mutex<BTreeMap<TypeId, BTreeMap<Aspect, Coverage>>>);

impl Footprints {
    pub fn note_read(&self, table: TypeId, read: Read) {
        match read {
            Read::Keys(keys) => self.note(table, Aspect::Everything, Some(keys)),
            Read::Properties(properties) => {
                let aspects = properties.into_iter().map(Aspect::Property).chain([Aspect::Existence]);
                aspects.for_each(|aspect| self.note(table, aspect, None));
            }
        }
    }

    /// A write counts even where it changes nothing: it would have, had the other commit come first.
    pub fn note_edits(&self, table: TypeId, edits: &Edits) {
        let among = |rows: &BooleanBuffer| mask::filter(&edits.keys, rows).ok().map(|keys| keys.as_binary().clone());
        self.note(table, Aspect::Existence, Some(edits.keys.clone()));
        if edits.ops.contains(&Op::Delete) {
            self.note(table, Aspect::Everything, among(&edits.ops.iter().map(|op| *op == Op::Delete).collect()));
        }
        for cells in &edits.cells {
            let keys = cells.set.as_ref().map_or_else(|| Some(edits.keys.clone()), among);
            self.note(table, Aspect::Property(cells.property), keys);
        }
    }

    fn note(&self, table: TypeId, aspect: Aspect, keys: Option<Keys>) {
        let mut tables = self.0.lock();
        let coverage = tables.entry(table).or_default().entry(aspect).or_insert_with(|| Some(Default::default()));
        *coverage = coverage.take().zip(keys).and_then(|((mut sets, count), keys)| {
            let count = count + keys.len();
            sets.push(keys);
            (count <= MOST_KEYS).then_some((sets, count))
        });
    }

    /// Describes the first thing relied on that `diff` changes, if there is any.
    pub fn overtaken_by(&self, diff: &Diff) -> Result<Option<String>> {
        let tables = self.0.lock().clone();
        for (table, aspects) in tables {
            let Some(entity) = diff.old().schema().by_id(table) else { continue };
            if diff.new().schema().by_id(table) != Some(entity) {
                return Ok(Some(format!("the definition of {}", entity.name)));
            }
            let sorted = |(aspect, coverage): (Aspect, Coverage)| {
                Ok((aspect, coverage.map(|(sets, _)| distinct_keys(&sets)).transpose()?))
            };
            let aspects = aspects.into_iter().map(sorted).collect::<Result<Vec<_>>>()?;
            let relied_on: Option<Vec<Keys>> = aspects.iter().map(|(_, keys)| keys.clone()).collect();
            let changes = match relied_on.filter(|sets| sets.iter().map(Array::len).sum::<usize>() <= FEW_KEYS) {
                Some(sets) => diff.new().open(entity).changes_since(
                    &diff.old().open(entity),
                    Some(distinct_keys(&sets)?),
                    None,
                )?,
                None => diff.changes(table, None)?,
            };
            for batch in changes {
                let batch = batch?;
                let keys = batch.keys()?;
                for (aspect, covered) in &aspects {
                    let changed = match aspect {
                        Aspect::Existence => !&batch.modified(),
                        Aspect::Property(id) => batch.changed_in(*id),
                        Aspect::Everything => BooleanBuffer::new_set(batch.len()),
                    };
                    let mut changed = changed.set_indices().map(|row| keys.value(row));
                    if let Some(key) =
                        changed.find(|key| covered.as_ref().is_none_or(|covered| holds_key(covered, key)))
                    {
                        return Ok(Some(key::describe(entity, key)));
                    }
                }
            }
        }
        Ok(None)
    }
}
