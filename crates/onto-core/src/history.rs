//! The history of one entity. Commits list the keys that they changed, so only those that name it are opened.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use onto_model::{
    Commit, CommitId, EntityType, HistoryEntry, Keys, Property, PropertyId, Result, Value, equality, key,
};
use onto_storage::Rows;

use crate::diff::ChangedKeys;
use crate::{Snapshot, World};

/// The properties whose present value is still to be traced to its commit.
type Untraced = BTreeSet<PropertyId>;

impl World {
    /// The changes to one entity up to a ref, newest first. It ends where `gc` has pruned the data.
    pub fn history(&self, at: &str, type_name: &str, key: &[Value], limit: Option<usize>) -> Result<Vec<HistoryEntry>> {
        let tip = self.snapshot(at)?;
        let entity = tip.schema().entity(type_name)?.clone();
        let keys = Keys::from_iter_values([key::encode_values(&entity, key)?]);
        let exists = tip.open(&entity).get(&keys)?.present().value(0);
        let untraced = entity.properties.iter().map(|property| property.id).filter(|_| exists).collect();
        let mut walk = Walk { tip: &tip, entity: &entity, keys, waiting: BTreeMap::new() };
        walk.visit_later(tip.commit().id, untraced)?;

        let mut entries = Vec::new();
        while limit.is_none_or(|limit| entries.len() < limit)
            && let Some((_, (commit, untraced))) = walk.waiting.pop_last()
        {
            entries.extend(walk.visit(commit, untraced)?);
        }
        Ok(entries)
    }
}

struct Walk<'a> {
    tip: &'a Snapshot,
    entity: &'a Arc<EntityType>,
    keys: Keys,
    /// By time, so that a commit is visited after all its children.
    waiting: BTreeMap<(DateTime<Utc>, CommitId), (Arc<Commit>, Untraced)>,
}

/// The entity at one commit. The snapshot keeps its files.
struct Version {
    row: Rows,
    _snapshot: Snapshot,
}

impl Walk<'_> {
    fn visit_later(&mut self, id: CommitId, untraced: Untraced) -> Result<()> {
        let commit = self.tip.world().commit(id)?;
        self.waiting.entry((commit.time, id)).or_insert((commit, Untraced::new())).1.extend(untraced);
        Ok(())
    }

    fn visit(&mut self, commit: Arc<Commit>, mut untraced: Untraced) -> Result<Option<HistoryEntry>> {
        let Some(first_parent) = commit.parents.first() else { return Ok(None) };
        if !self.may_change_it(&commit)? {
            return self.visit_later(*first_parent, untraced).map(|()| None);
        }
        let (Some(after), Some(before)) = (self.version(commit.id)?, self.version(*first_parent)?) else {
            return Ok(None);
        };
        let mut own = self.differences(&before, &after)?;
        self.visit_later(*first_parent, untraced.difference(&own).copied().collect())?;
        untraced.retain(|id| own.contains(id));
        // A merge is credited only with what neither parent had.
        if let Some(second_parent) = commit.parents.get(1).filter(|_| !own.is_empty()) {
            let Some(merged) = self.version(*second_parent)? else { return Ok(None) };
            let from_merged = self.differences(&merged, &after)?;
            self.visit_later(*second_parent, untraced.difference(&from_merged).copied().collect())?;
            own.retain(|id| from_merged.contains(id));
        }
        if own.is_empty() {
            return Ok(None);
        }
        let change = match (before.exists(), after.exists()) {
            (false, _) => "added",
            (_, false) => "deleted",
            _ => "modified",
        };
        let names = |among: &Untraced| {
            let existing =
                self.entity.properties.iter().filter(|p| after.row.table().entity().counterpart(p).is_some());
            let set = existing.filter(|p| after.exists() && own.contains(&p.id) && among.contains(&p.id));
            set.map(|property| property.name.clone()).collect()
        };
        let values = after.exists().then(|| after.row.record(0)).transpose()?;
        Ok(Some(HistoryEntry {
            change: change.into(),
            values,
            changed: names(&own),
            current: names(&untraced),
            commit,
        }))
    }

    fn may_change_it(&self, commit: &Commit) -> Result<bool> {
        if !commit.changes.iter().any(|change| self.entity.answers_to(change.type_id)) {
            return Ok(false);
        }
        Ok(ChangedKeys::load(self.tip, commit.id)?.is_none_or(|keys| keys.may_hold(self.entity, self.keys.value(0))))
    }

    /// `None` if the commit is pruned.
    fn version(&self, commit: CommitId) -> Result<Option<Version>> {
        if !self.tip.world().is_readable(commit)? {
            return Ok(None);
        }
        let snapshot = self.tip.world().snapshot_at(commit)?;
        Ok(Some(Version { row: snapshot.counterpart_or_empty(self.entity).get(&self.keys)?, _snapshot: snapshot }))
    }

    /// The properties that differ: all of them if the entity came or went. Those dropped since count too.
    fn differences(&self, before: &Version, after: &Version) -> Result<Untraced> {
        if before.exists() != after.exists() {
            return Ok(self.entity.property_ids().into_iter().collect());
        }
        let present_id = |property: &Property| self.entity.counterpart(property).unwrap_or(property).id;
        let mut differing = Untraced::new();
        for property in after.row.table().entity().value_properties().filter(|_| after.exists()) {
            if equality::differs(&before.row.column_like(property)?, &after.row.column(property.id)?)?.value(0) {
                differing.insert(present_id(property));
            }
        }
        Ok(differing)
    }
}

impl Version {
    fn exists(&self) -> bool {
        self.row.present().value(0)
    }
}
