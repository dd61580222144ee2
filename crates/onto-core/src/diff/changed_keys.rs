//! The keys that a commit changed, so that a diff or a history looks only at those.

use std::collections::BTreeMap;

use arrow::array::{Array, BinaryBuilder};
use bytes::{Buf, BufMut, Bytes};
use onto_model::{CommitId, EntityType, Error, Keys, Result, TypeId};
use onto_storage::distinct_keys;

use crate::Snapshot;

const UNLISTED: u32 = u32::MAX;

/// For each type that differs from the first parent, its keys that do. `None` where any may:
/// there were too many to list, or the type's definition changed.
#[derive(Debug, Clone, Default)]
pub(crate) struct ChangedKeys(BTreeMap<TypeId, Option<Keys>>);

impl ChangedKeys {
    /// Adds to the keys of a type. Past `most`, they are no longer listed.
    pub fn add(&mut self, table: TypeId, keys: Option<Keys>, most: usize) -> Result<()> {
        let all = match (self.0.remove(&table), keys) {
            (Some(None), _) | (_, None) => None,
            (earlier, Some(keys)) => {
                Some(distinct_keys(&earlier.flatten().into_iter().chain([keys]).collect::<Vec<_>>())?)
            }
        };
        self.0.insert(table, all.filter(|keys| keys.len() <= most));
        Ok(())
    }

    /// Whether any key of the type is listed, or may differ.
    pub fn touches(&self, entity: &EntityType) -> bool {
        entity.ids().any(|id| self.0.contains_key(&id))
    }

    /// The sorted keys of a type that may differ, if they are known.
    pub fn of(&self, entity: &EntityType) -> Option<Keys> {
        entity.ids().find_map(|id| self.0.get(&id)).map_or_else(|| Some(Keys::new_null(0)), Clone::clone)
    }

    pub fn may_hold(&self, entity: &EntityType, key: &[u8]) -> bool {
        self.of(entity).is_none_or(|keys| onto_storage::holds_key(&keys, key))
    }

    /// Those of a commit that `snapshot` descends from; `None` if `gc` has pruned them.
    pub fn load(snapshot: &Snapshot, commit: CommitId) -> Result<Option<Self>> {
        let stored = match snapshot.unpublished_commit(commit) {
            Some(new) => new.changed_keys.clone(),
            None => snapshot.world().changed_keys(commit)?,
        };
        let malformed = || Error::corrupt(format!("the changed keys of commit {} are damaged", commit.short()));
        stored.map(|bytes| Self::decode(&bytes).ok_or_else(malformed)).transpose()
    }

    pub fn encode(&self) -> Bytes {
        let mut bytes = Vec::new();
        for (table, keys) in &self.0 {
            bytes.put_u32_le(table.0);
            bytes.put_u32_le(keys.as_ref().map_or(UNLISTED, |keys| keys.len() as u32));
            for key in keys.iter().flatten().flatten() {
                bytes.put_u32_le(key.len() as u32);
                bytes.put_slice(key);
            }
        }
        lz4_flex::compress_prepend_size(&bytes).into()
    }

    fn decode(stored: &[u8]) -> Option<Self> {
        let bytes = lz4_flex::decompress_size_prepended(stored).ok()?;
        let (mut rest, mut all) = (bytes.as_slice(), BTreeMap::new());
        while !rest.is_empty() {
            let (table, count) = (TypeId(rest.try_get_u32_le().ok()?), rest.try_get_u32_le().ok()?);
            let mut keys = BinaryBuilder::with_capacity(0, 0);
            for _ in (0..count).take_while(|_| count != UNLISTED) {
                let length = rest.try_get_u32_le().ok()? as usize;
                keys.append_value(rest.split_off(..length)?);
            }
            all.insert(table, (count != UNLISTED).then(|| keys.finish()));
        }
        Some(Self(all))
    }
}
