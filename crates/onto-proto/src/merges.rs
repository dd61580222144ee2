//! What a caller says to a merge, and hears back.

use onto_model::merge::{Choice, Conflict, MergeOptions, MergeOutcome, Resolution};
use onto_model::{Error, Result};

use crate::fields::parse_optional;
use crate::v1::resolution::Choice as WireChoice;
use crate::values::from_nullable;
use crate::{enum_from, from_all, from_optional, known, required, to_all, v1};

impl From<&MergeOptions> for v1::MergeOptions {
    fn from(options: &MergeOptions) -> Self {
        Self {
            strategy: v1::MergeStrategy::from(options.strategy).into(),
            resolutions: to_all(&options.resolutions),
            dry_run: options.dry_run,
            message: options.message.clone(),
            expected_source: options.expected_source.map(|id| id.to_string()),
            expected_target: options.expected_target.map(|id| id.to_string()),
            max_conflicts: MergeOutcome::MAX_CONFLICTS as u32,
        }
    }
}

impl TryFrom<v1::MergeOptions> for MergeOptions {
    type Error = Error;

    fn try_from(options: v1::MergeOptions) -> Result<Self> {
        Ok(Self {
            strategy: enum_from::<v1::MergeStrategy, _>(options.strategy)?,
            resolutions: from_all(options.resolutions)?,
            dry_run: options.dry_run,
            message: options.message,
            expected_source: parse_optional(options.expected_source).map_err(|error| error.at("expected_source"))?,
            expected_target: parse_optional(options.expected_target).map_err(|error| error.at("expected_target"))?,
            ..Self::default()
        })
    }
}

impl From<&Resolution> for v1::Resolution {
    fn from(resolution: &Resolution) -> Self {
        Self {
            type_name: resolution.type_name.clone(),
            key: to_all(&resolution.key),
            property: resolution.property.clone(),
            choice: Some(match &resolution.choice {
                Choice::Source => WireChoice::Side(v1::MergeSide::Source.into()),
                Choice::Target => WireChoice::Side(v1::MergeSide::Target.into()),
                Choice::Value(value) => WireChoice::Value(value.into()),
            }),
        }
    }
}

impl TryFrom<v1::Resolution> for Resolution {
    type Error = Error;

    fn try_from(resolution: v1::Resolution) -> Result<Self> {
        let choice = match required(resolution.choice, "choice")? {
            WireChoice::Value(value) => Choice::Value(value.try_into()?),
            WireChoice::Side(side) => match known(side)? {
                v1::MergeSide::Source => Choice::Source,
                v1::MergeSide::Target => Choice::Target,
                v1::MergeSide::Unspecified => required(None, "side")?,
            },
        };
        let key = from_all(resolution.key)?;
        Ok(Self { type_name: resolution.type_name, key, property: resolution.property, choice })
    }
}

impl From<&Conflict> for v1::Conflict {
    fn from(conflict: &Conflict) -> Self {
        Self {
            kind: v1::ConflictKind::from(conflict.kind).into(),
            type_name: conflict.type_name.clone(),
            key: to_all(&conflict.key),
            property: conflict.property.clone(),
            base: Some((&conflict.base).into()),
            source: Some((&conflict.source).into()),
            target: Some((&conflict.target).into()),
        }
    }
}

impl TryFrom<v1::Conflict> for Conflict {
    type Error = Error;

    fn try_from(conflict: v1::Conflict) -> Result<Self> {
        Ok(Self {
            kind: enum_from::<v1::ConflictKind, _>(conflict.kind)?,
            type_name: conflict.type_name,
            key: from_all(conflict.key)?,
            property: conflict.property,
            base: from_nullable(conflict.base)?,
            source: from_nullable(conflict.source)?,
            target: from_nullable(conflict.target)?,
        })
    }
}

impl From<&MergeOutcome> for v1::MergeOutcome {
    fn from(outcome: &MergeOutcome) -> Self {
        Self {
            merged: outcome.merged,
            commit: outcome.commit.as_ref().map(Into::into),
            conflicts: to_all(&outcome.conflicts),
            conflict_count: outcome.conflict_count,
            resolved: outcome.resolved,
            changes: to_all(&outcome.changes),
            schema_changes: outcome.schema_changes.clone(),
            replayed: false,
        }
    }
}

impl TryFrom<v1::MergeOutcome> for MergeOutcome {
    type Error = Error;

    fn try_from(outcome: v1::MergeOutcome) -> Result<Self> {
        Ok(Self {
            merged: outcome.merged,
            commit: from_optional(outcome.commit)?,
            conflicts: from_all(outcome.conflicts)?,
            conflict_count: outcome.conflict_count,
            resolved: outcome.resolved,
            changes: from_all(outcome.changes)?,
            schema_changes: outcome.schema_changes,
        })
    }
}
