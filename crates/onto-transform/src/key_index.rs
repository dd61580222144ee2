//! A hash index from encoded keys to the rows that hold them, with no allocation for each row.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
use arrow::compute;
use arrow::datatypes::Int64Type;
use foldhash::fast::RandomState;
use onto_model::{Error, Keys, PropertyType, Result, Value, key, value};

use crate::positions::Positions;

const VACANT: u32 = u32::MAX;

/// Groups rows by key. Groups are numbered in order of their first rows; null keys are in none.
pub(crate) struct KeyIndex {
    keys: Keys,
    hasher: RandomState,
    /// Open addressing, at most half full. Each slot holds a group's number.
    slots: Vec<u32>,
    first_rows: Vec<u32>,
    /// Where each group begins in `order`, and then where the last one ends.
    starts: Vec<u32>,
    /// The rows by group. `None` when they are that way already, as in a cluster column or distinct keys.
    order: Option<Arc<[u32]>>,
    /// The group last looked up. Loops tend to ask for the same one or the next, which spares a cache miss.
    recent: AtomicUsize,
}

impl KeyIndex {
    pub fn new(keys: Keys) -> Self {
        let begins_run = |row: &usize| *row == 0 || keys.value(*row) != keys.value(row - 1) || keys.is_null(row - 1);
        let runs: Vec<usize> = (0..keys.len()).filter(|row| keys.is_null(*row) || begins_run(row)).collect();
        let mut index = Self {
            slots: vec![VACANT; (2 * runs.len() + 1).next_power_of_two()],
            keys,
            hasher: RandomState::default(),
            first_rows: Vec::with_capacity(runs.len()),
            starts: Vec::new(),
            order: None,
            recent: AtomicUsize::new(0),
        };
        let groups: Vec<u32> = runs.iter().map(|row| index.group_for(*row)).collect();
        if index.first_rows.len() == runs.len() {
            index.starts = index.first_rows.iter().copied().chain([index.keys.len() as u32]).collect();
        } else {
            index.gather(&runs, &groups);
        }
        index
    }

    fn group_for(&mut self, row: usize) -> u32 {
        if self.keys.is_null(row) {
            return VACANT;
        }
        let slot = self.slot(self.keys.value(row));
        if self.slots[slot] == VACANT {
            self.slots[slot] = self.first_rows.len() as u32;
            self.first_rows.push(row as u32);
        }
        self.slots[slot]
    }

    /// A counting sort of the rows by the groups of their runs.
    fn gather(&mut self, runs: &[usize], groups: &[u32]) {
        let ends = runs.iter().copied().skip(1).chain([self.keys.len()]);
        let spans = runs.iter().zip(ends).zip(groups).filter(|(_, group)| **group != VACANT);
        let mut starts = vec![0; self.first_rows.len() + 1];
        for ((start, end), group) in spans.clone() {
            starts[*group as usize + 1] += (end - start) as u32;
        }
        for group in 0..self.first_rows.len() {
            starts[group + 1] += starts[group];
        }
        let (mut next, mut order) = (starts.clone(), vec![0; self.keys.len() - self.keys.null_count()]);
        for ((start, end), group) in spans {
            for row in *start..end {
                order[next[*group as usize] as usize] = row as u32;
                next[*group as usize] += 1;
            }
        }
        (self.starts, self.order) = (starts, Some(order.into()));
    }

    /// The slot that holds `key`, or the vacant one where it would go.
    fn slot(&self, key: &[u8]) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = self.hasher.hash_one(key) as usize & mask;
        while self.slots[slot] != VACANT && self.keys.value(self.first_rows[self.slots[slot] as usize] as usize) != key
        {
            slot = (slot + 1) & mask;
        }
        slot
    }

    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// The number of distinct keys.
    pub fn groups(&self) -> usize {
        self.first_rows.len()
    }

    pub fn group(&self, key: &[u8]) -> Option<usize> {
        let holds =
            |group: &usize| self.first_rows.get(*group).is_some_and(|row| self.keys.value(*row as usize) == key);
        let hashed = || Some(self.slots[self.slot(key)]).filter(|group| *group != VACANT).map(|group| group as usize);
        let recent = self.recent.load(Ordering::Relaxed);
        let group = [recent + 1, recent].into_iter().find(holds).or_else(hashed)?;
        self.recent.store(group, Ordering::Relaxed);
        Some(group)
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.group(key).is_some()
    }

    /// Which of `keys` are here.
    pub fn mask(&self, keys: &Keys) -> BooleanBuffer {
        BooleanBuffer::collect_bool(keys.len(), |row| keys.is_valid(row) && self.contains(keys.value(row)))
    }

    /// The rows of a group, ascending.
    pub fn rows(&self, group: usize) -> Positions {
        Positions::new(self.order.clone(), self.starts[group] as usize..self.starts[group + 1] as usize)
    }

    /// The rows that hold `key`.
    pub fn find(&self, key: &[u8]) -> Positions {
        self.group(key).map(|group| self.rows(group)).unwrap_or_default()
    }

    /// A key that more than one row holds.
    pub fn repeated(&self) -> Option<&[u8]> {
        let group = self.starts.windows(2).position(|span| span[1] - span[0] > 1)?;
        Some(self.keys.value(self.first_rows[group] as usize))
    }
}

/// An index of one column. It needs equality but no order, so text and ints are used as they are stored.
pub(crate) struct ValueIndex(KeyIndex);

impl ValueIndex {
    pub fn new(values: &ArrayRef) -> Result<Self> {
        Ok(Self(KeyIndex::new(Self::bytes(values)?)))
    }

    fn bytes(values: &ArrayRef) -> Result<Keys> {
        if let Some(text) = values.as_string_opt::<i32>() {
            return Ok(text.clone().into());
        }
        let Some(ints) = values.as_primitive_opt::<Int64Type>() else { return encode(values) };
        if i32::try_from(ints.values().inner().len()).is_err() {
            return Err(Error::invalid("too many rows to index at once").with_hint("give the transform `per`"));
        }
        let offsets = OffsetBuffer::from_repeated_length(size_of::<i64>(), ints.len());
        Ok(Keys::try_new(offsets, ints.values().inner().clone(), ints.nulls().cloned())?)
    }

    /// The rows that hold a value of the column's type.
    pub fn find(&self, wanted: &Value, kind: &PropertyType) -> Result<Positions> {
        Ok(match wanted {
            Value::String(text) => self.0.find(text.as_bytes()),
            Value::Int(number) => self.0.find(&number.to_ne_bytes()),
            other => self.0.find(Self::bytes(&value::to_array([other], kind)?)?.value(0)),
        })
    }

    /// Which of `values` are here.
    pub fn mask(&self, values: &ArrayRef) -> Result<BooleanBuffer> {
        Ok(self.0.mask(&Self::bytes(values)?))
    }
}

/// One column's values as keys.
pub(crate) fn encode(values: &ArrayRef) -> Result<Keys> {
    key::encode(std::slice::from_ref(values))
}

pub(crate) fn filter_keys(keys: &Keys, keep: &BooleanBuffer) -> Result<Keys> {
    Ok(compute::filter(keys, &BooleanArray::new(keep.clone(), None))?.as_binary().clone())
}

pub(crate) fn concat_keys(parts: &[Keys]) -> Result<Keys> {
    if parts.is_empty() {
        return Ok(Keys::new_null(0));
    }
    let parts: Vec<&dyn Array> = parts.iter().map(|keys| keys as &dyn Array).collect();
    Ok(compute::concat(&parts)?.as_binary().clone())
}
