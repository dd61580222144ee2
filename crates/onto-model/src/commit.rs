//! Commits: immutable, and named by their hash.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{CommitId, Digest, Hasher, PropertyId, Record, TypeId};

/// One state of a world and how it came about. Its files are listed apart, in a manifest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    /// What [`Self::compute_id`] gives.
    pub id: CommitId,
    /// The first parent is the state that the branch had before; a merge has the source as its second.
    pub parents: Vec<CommitId>,
    /// One more than the greatest of the parents'; 0 for the root.
    pub generation: u64,
    /// Who made it.
    pub author: String,
    /// In whole microseconds, and later than every parent's.
    pub time: DateTime<Utc>,
    /// Why, in their words.
    pub message: String,
    /// The [`Schema::digest`](crate::Schema::digest) of its schema.
    pub schema_digest: Digest,
    /// Vouches for the data that it wrote.
    pub change_digest: Digest,
    /// What differs from the first parent, for each type that does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<TypeChange>,
    /// How its schema differs from the first parent's, a line for each difference.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub schema_changes: Vec<String>,
    /// The run that made it, unless a person did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunStamp>,
}

/// How many entities of one type differ between two states.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeChange {
    /// The type, through any rename.
    pub type_id: TypeId,
    /// What the type was called then.
    pub name: String,
    /// Entities that only the newer state has.
    pub added: u64,
    /// Entities that both have, with some cell different.
    pub modified: u64,
    /// Entities that only the older state has.
    pub deleted: u64,
    /// For each property that differs in a modified entity: its id, its name, and in how many.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<(PropertyId, String, u64)>,
}

/// The run of a transform that made a commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunStamp {
    /// The id of its [`RunRecord`](crate::records::RunRecord).
    pub id: String,
    /// The transform's name.
    pub transform: String,
    /// The transform's declared version.
    pub version: String,
}

/// What the maker of a commit says about it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitInfo {
    /// Who makes it.
    pub author: String,
    /// Why, in their words.
    pub message: String,
    /// The run that makes it, unless a person does.
    pub run: Option<RunStamp>,
}

/// One change in the life of an entity.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HistoryEntry {
    /// The commit that made the change, not a merge that brought it along.
    pub commit: Arc<Commit>,
    /// `added`, `modified` or `deleted`.
    pub change: String,
    /// The whole entity after the change; `None` once deleted.
    pub values: Option<Record>,
    /// The properties that this commit set, by their present names.
    pub changed: Vec<String>,
    /// Those of `changed` whose present value this commit set.
    pub current: Vec<String>,
}

impl CommitInfo {
    /// A commit made by hand.
    pub fn new(author: impl Into<String>, message: impl Into<String>) -> Self {
        Self { author: author.into(), message: message.into(), run: None }
    }
}

impl Commit {
    /// The hash of every field but `id`.
    pub fn compute_id(&self) -> CommitId {
        let mut hasher = Hasher::default();
        hasher.bytes("onto commit 1").number(self.parents.len() as u64);
        for parent in &self.parents {
            hasher.bytes(parent.0);
        }
        hasher.number(self.generation).bytes(&self.author).number(self.time.timestamp_micros().cast_unsigned());
        hasher.bytes(&self.message).bytes(self.schema_digest.0).bytes(self.change_digest.0);
        hasher.number(self.changes.len() as u64);
        for change in &self.changes {
            hasher.number(change.type_id.0.into()).bytes(&change.name);
            hasher.number(change.added).number(change.modified).number(change.deleted);
            hasher.number(change.properties.len() as u64);
            for (id, name, count) in &change.properties {
                hasher.number(id.0.into()).bytes(name).number(*count);
            }
        }
        hasher.number(self.schema_changes.len() as u64);
        for line in &self.schema_changes {
            hasher.bytes(line);
        }
        if let Some(run) = &self.run {
            hasher.bytes(&run.id).bytes(&run.transform).bytes(&run.version);
        }
        hasher.commit_id()
    }

    /// The commit with its `id` filled in.
    #[must_use]
    pub fn sealed(self) -> Self {
        Self { id: self.compute_id(), ..self }
    }
}
