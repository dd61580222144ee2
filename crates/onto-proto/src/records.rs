//! Worlds, refs, quotas and reports.

use onto_model::records::{BranchInfo, GcReport, Quota, RefLogEntry, Release, Scenario, VerifyReport, WorldInfo};
use onto_model::{Error, Result};

use crate::{enum_from, from_timestamp, to_timestamp, v1};

impl From<&WorldInfo> for v1::World {
    fn from(world: &WorldInfo) -> Self {
        let WorldInfo { id, name, description, tenant, creator, status, suspension, created_at } = world.clone();
        let status = v1::WorldStatus::from(status).into();
        let suspension = suspension.map(v1::Suspension::from).unwrap_or_default().into();
        Self { id, name, description, tenant, creator, status, suspension, created_at: Some(to_timestamp(created_at)) }
    }
}

impl TryFrom<v1::World> for WorldInfo {
    type Error = Error;

    fn try_from(world: v1::World) -> Result<Self> {
        let v1::World { id, name, description, tenant, creator, status, suspension, created_at } = world;
        let status = enum_from::<v1::WorldStatus, _>(status)?;
        let suspension = (suspension != 0).then(|| enum_from::<v1::Suspension, _>(suspension)).transpose()?;
        Ok(Self { id, name, description, tenant, creator, status, suspension, created_at: from_timestamp(created_at)? })
    }
}

impl From<&BranchInfo> for v1::Branch {
    fn from(branch: &BranchInfo) -> Self {
        Self {
            name: branch.name.clone(),
            kind: v1::BranchKind::from(branch.kind).into(),
            head: branch.head.to_string(),
            source: branch.source.clone(),
            description: branch.description.clone(),
            creator: branch.creator.clone(),
            entities: branch.entities,
            created_at: Some(to_timestamp(branch.created_at)),
            updated_at: Some(to_timestamp(branch.updated_at)),
        }
    }
}

impl TryFrom<v1::Branch> for BranchInfo {
    type Error = Error;

    fn try_from(branch: v1::Branch) -> Result<Self> {
        Ok(Self {
            name: branch.name,
            kind: enum_from::<v1::BranchKind, _>(branch.kind)?,
            head: branch.head.parse()?,
            source: branch.source,
            description: branch.description,
            creator: branch.creator,
            entities: branch.entities,
            created_at: from_timestamp(branch.created_at)?,
            updated_at: from_timestamp(branch.updated_at)?,
        })
    }
}

impl From<&Release> for v1::Release {
    fn from(release: &Release) -> Self {
        let Release { id, name, source, commit, description, creator, created_at } = release.clone();
        let (commit, created_at) = (commit.to_string(), Some(to_timestamp(created_at)));
        Self { id, name, source, commit, description, creator, created_at }
    }
}

impl TryFrom<v1::Release> for Release {
    type Error = Error;

    fn try_from(release: v1::Release) -> Result<Self> {
        let v1::Release { id, name, source, commit, description, creator, created_at } = release;
        let (commit, created_at) = (commit.parse()?, from_timestamp(created_at)?);
        Ok(Self { id, name, source, commit, description, creator, created_at })
    }
}

impl From<&RefLogEntry> for v1::RefLogEntry {
    fn from(entry: &RefLogEntry) -> Self {
        Self { time: Some(to_timestamp(entry.time)), commit: entry.commit.to_string() }
    }
}

impl TryFrom<v1::RefLogEntry> for RefLogEntry {
    type Error = Error;

    fn try_from(entry: v1::RefLogEntry) -> Result<Self> {
        Ok(Self { time: from_timestamp(entry.time)?, commit: entry.commit.parse()? })
    }
}

impl From<&Scenario> for v1::CounterfactualBranch {
    fn from(scenario: &Scenario) -> Self {
        Self {
            name: scenario.name.clone(),
            branch: scenario.branch.clone(),
            source: scenario.source.clone(),
            source_commit: scenario.source_commit.to_string(),
            description: scenario.description.clone(),
            creator: scenario.creator.clone(),
            status: v1::CounterfactualStatus::from(scenario.status).into(),
            created_at: Some(to_timestamp(scenario.created_at)),
        }
    }
}

impl TryFrom<v1::CounterfactualBranch> for Scenario {
    type Error = Error;

    fn try_from(scenario: v1::CounterfactualBranch) -> Result<Self> {
        Ok(Self {
            name: scenario.name,
            branch: scenario.branch,
            source: scenario.source,
            source_commit: scenario.source_commit.parse()?,
            description: scenario.description,
            creator: scenario.creator,
            status: enum_from::<v1::CounterfactualStatus, _>(scenario.status)?,
            created_at: from_timestamp(scenario.created_at)?,
        })
    }
}

/// For records whose fields are plain numbers, the same on both sides.
macro_rules! alike {
    ($($name:ident { $($field:ident),+ })+) => {$(
        impl From<&$name> for v1::$name {
            fn from(record: &$name) -> Self {
                Self { $($field: record.$field),+ }
            }
        }

        impl TryFrom<v1::$name> for $name {
            type Error = Error;

            fn try_from(message: v1::$name) -> Result<Self> {
                Ok(Self { $($field: message.$field),+ })
            }
        }
    )+};
}

alike! {
    GcReport { dry_run, commits_removed, commits_pruned, files_removed, objects_removed, bytes_freed }
    VerifyReport { commits, refs, tables, files, bytes }
    Quota {
        max_branches, current_branches, max_releases, current_releases,
        max_entities, current_entities, max_storage_bytes, current_storage_bytes
    }
}
