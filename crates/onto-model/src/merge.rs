//! What a caller says to a merge, and hears back.

use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Commit, CommitId, Error, Key, Monitor, Result, TypeChange, Value};

/// How to settle the conflicts that no [`Resolution`] names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// Land nothing, and list them.
    #[default]
    FailOnConflict,
    /// Take what the merged branch has.
    SourceWins,
    /// Keep what the receiving branch has.
    TargetWins,
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().replace('-', "_").as_str() {
            "fail_on_conflict" => Ok(Self::FailOnConflict),
            "source_wins" => Ok(Self::SourceWins),
            "target_wins" => Ok(Self::TargetWins),
            _ => Err(Error::invalid(format!("'{text}' is not a merge strategy"))
                .with_hint("choose from: fail_on_conflict, source_wins, target_wins")),
        }
    }
}

/// One of the three states in a merge. `Base` settles only the conflicts inside a virtual merge base.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The state that the other two grew from.
    Base,
    /// The state whose changes are brought over.
    Source,
    /// The state that receives them.
    Target,
}

/// How two sides disagree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConflictKind {
    /// Both changed one cell, to different values.
    Cell,
    /// Both added one key, and this cell differs.
    AddAdd,
    /// One deleted an entity that the other changed.
    DeleteModify,
    /// One dropped a property or type whose data the other changed.
    DropModify,
    /// Both changed one part of the schema, in different ways.
    Schema,
}

impl ConflictKind {
    /// The name that users see.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cell => "cell",
            Self::AddAdd => "add_add",
            Self::DeleteModify => "delete_modify",
            Self::DropModify => "drop_modify",
            Self::Schema => "schema",
        }
    }
}

/// One disagreement. Without a property, the three values are whole entities as maps, or null where absent.
/// In a schema conflict the key is empty and the values are text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    /// How the sides disagree.
    pub kind: ConflictKind,
    /// The type; for a rule or metric, `rule.NAME` or `metric.NAME`.
    pub type_name: String,
    /// The entity.
    pub key: Key,
    /// The property, where the conflict is about only one.
    pub property: Option<String>,
    /// What was there before either change.
    pub base: Value,
    /// What the source made of it.
    pub source: Value,
    /// What the target made of it.
    pub target: Value,
}

/// The answer to one conflict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// Take what the source has.
    Source,
    /// Keep what the target has.
    Target,
    /// A value of the caller's own, for a conflict on one cell.
    Value(Value),
}

/// Settles the conflict on this type, key and property. Without a property it settles all of the entity's.
/// Keys and values may be given as text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    /// As in the [`Conflict`].
    pub type_name: String,
    /// The entity; empty for a schema conflict.
    pub key: Key,
    /// The one property to settle.
    pub property: Option<String>,
    /// What wins.
    pub choice: Choice,
}

/// How to merge, revert or cherry-pick.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MergeOptions {
    /// For the conflicts that `resolutions` leaves.
    pub strategy: Strategy,
    /// Answers to single conflicts.
    pub resolutions: Vec<Resolution>,
    /// Work everything out, constraints too, and land nothing.
    pub dry_run: bool,
    /// The author of the new commit.
    pub author: String,
    /// A message is made up if there is none.
    pub message: Option<String>,
    /// Refuse unless the source is at this commit.
    pub expected_source: Option<CommitId>,
    /// Refuse unless the target is at this commit.
    pub expected_target: Option<CommitId>,
    /// Hears of progress, and can stop the work with nothing landed.
    #[serde(skip)]
    pub monitor: Monitor,
}

/// How a merge ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MergeOutcome {
    /// The target now holds the source's work or, in a dry run, would.
    pub merged: bool,
    /// `None` in a dry run, on conflicts, and when there was nothing to do.
    pub commit: Option<Arc<Commit>>,
    /// The first [`MergeOutcome::MAX_CONFLICTS`] conflicts that stopped the merge.
    pub conflicts: Vec<Conflict>,
    /// How many conflicts stopped the merge.
    pub conflict_count: u64,
    /// How many conflicts the strategy or a resolution settled.
    pub resolved: u64,
    /// What the merge changes in the target.
    pub changes: Vec<TypeChange>,
    /// What it changes in the target's schema, a line for each difference.
    pub schema_changes: Vec<String>,
}

impl MergeOutcome {
    /// Conflicts beyond this many are counted but not listed.
    pub const MAX_CONFLICTS: usize = 100_000;
}
