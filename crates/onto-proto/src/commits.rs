//! Commits, and what they change.

use std::sync::Arc;

use onto_model::{Commit, Error, HistoryEntry, PropertyId, Result, RunStamp, TypeChange, TypeId};
use onto_service::DiffSummary;

use crate::{from_all, from_fields, from_timestamp, required, to_all, to_record, to_timestamp, v1};

impl From<&Commit> for v1::Commit {
    fn from(commit: &Commit) -> Self {
        let run = commit.run.clone();
        Self {
            id: commit.id.to_string(),
            parents: commit.parents.iter().map(ToString::to_string).collect(),
            generation: commit.generation,
            author: commit.author.clone(),
            time: Some(to_timestamp(commit.time)),
            message: commit.message.clone(),
            schema_digest: commit.schema_digest.to_string(),
            change_digest: commit.change_digest.to_string(),
            changes: to_all(&commit.changes),
            schema_changes: commit.schema_changes.clone(),
            run: run.map(|RunStamp { id, transform, version }| v1::RunStamp { id, transform, version }),
        }
    }
}

impl From<&Arc<Commit>> for v1::Commit {
    fn from(commit: &Arc<Commit>) -> Self {
        Self::from(&**commit)
    }
}

impl TryFrom<v1::Commit> for Commit {
    type Error = Error;

    fn try_from(commit: v1::Commit) -> Result<Self> {
        Ok(Self {
            id: commit.id.parse()?,
            parents: commit.parents.iter().map(|parent| parent.parse()).collect::<Result<_>>()?,
            generation: commit.generation,
            author: commit.author,
            time: from_timestamp(commit.time)?,
            message: commit.message,
            schema_digest: commit.schema_digest.parse()?,
            change_digest: commit.change_digest.parse()?,
            changes: from_all(commit.changes)?,
            schema_changes: commit.schema_changes,
            run: commit.run.map(|v1::RunStamp { id, transform, version }| RunStamp { id, transform, version }),
        })
    }
}

impl TryFrom<v1::Commit> for Arc<Commit> {
    type Error = Error;

    fn try_from(commit: v1::Commit) -> Result<Self> {
        Commit::try_from(commit).map(Arc::new)
    }
}

impl From<&TypeChange> for v1::TypeChange {
    fn from(change: &TypeChange) -> Self {
        let properties = change.properties.iter().cloned();
        Self {
            type_id: change.type_id.0,
            name: change.name.clone(),
            added: change.added,
            modified: change.modified,
            deleted: change.deleted,
            properties: properties
                .map(|(id, name, count)| v1::PropertyChange { property_id: id.0, name, count })
                .collect(),
        }
    }
}

impl TryFrom<v1::TypeChange> for TypeChange {
    type Error = Error;

    fn try_from(change: v1::TypeChange) -> Result<Self> {
        let properties = change.properties.into_iter();
        Ok(Self {
            type_id: TypeId(change.type_id),
            name: change.name,
            added: change.added,
            modified: change.modified,
            deleted: change.deleted,
            properties: properties.map(|each| (PropertyId(each.property_id), each.name, each.count)).collect(),
        })
    }
}

impl From<&HistoryEntry> for v1::HistoryEntry {
    fn from(entry: &HistoryEntry) -> Self {
        Self {
            commit: Some((&entry.commit).into()),
            change: entry.change.clone(),
            values: entry.values.as_ref().map(to_record),
            changed: entry.changed.clone(),
            current: entry.current.clone(),
        }
    }
}

impl TryFrom<v1::HistoryEntry> for HistoryEntry {
    type Error = Error;

    fn try_from(entry: v1::HistoryEntry) -> Result<Self> {
        Ok(Self {
            commit: required(entry.commit, "commit")?.try_into()?,
            change: entry.change,
            values: entry.values.map(|record| from_fields(record.fields)).transpose()?,
            changed: entry.changed,
            current: entry.current,
        })
    }
}

impl From<&DiffSummary> for v1::DiffSummary {
    fn from(summary: &DiffSummary) -> Self {
        Self {
            from_commit: summary.from.to_string(),
            to_commit: summary.to.to_string(),
            added: summary.added,
            modified: summary.modified,
            deleted: summary.deleted,
            changes: to_all(&summary.changes),
            schema_changes: summary.schema_changes.clone(),
        }
    }
}

impl TryFrom<v1::DiffSummary> for DiffSummary {
    type Error = Error;

    fn try_from(summary: v1::DiffSummary) -> Result<Self> {
        Ok(Self {
            from: summary.from_commit.parse()?,
            to: summary.to_commit.parse()?,
            added: summary.added,
            modified: summary.modified,
            deleted: summary.deleted,
            changes: from_all(summary.changes)?,
            schema_changes: summary.schema_changes,
        })
    }
}
