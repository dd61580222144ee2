//! Limits on a world's resources, and its use of them.

use serde::{Deserialize, Serialize};

spelled_enum! {
    /// Something that a quota limits.
    Resource, "quota" {
        /// Branches, scenarios among them. Runs' branches do not count.
        Branches = "branches",
        /// Releases.
        Releases = "releases",
        /// Entities and links on the largest branch.
        Entities = "entities",
        /// Bytes of data in files and in the catalog.
        StorageBytes = "storage_bytes",
    }
}

impl Resource {
    /// Every resource, in the order in which they are shown.
    pub const ALL: [Resource; 4] = [Self::Branches, Self::Releases, Self::Entities, Self::StorageBytes];
}

/// A limit for each resource; `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuotaLimits {
    /// The most branches.
    pub branches: Option<u64>,
    /// The most releases.
    pub releases: Option<u64>,
    /// The most entities on one branch.
    pub entities: Option<u64>,
    /// The most bytes stored.
    pub storage_bytes: Option<u64>,
}

impl QuotaLimits {
    /// The limit on one resource.
    pub fn get(&self, resource: Resource) -> Option<u64> {
        match resource {
            Resource::Branches => self.branches,
            Resource::Releases => self.releases,
            Resource::Entities => self.entities,
            Resource::StorageBytes => self.storage_bytes,
        }
    }

    /// Sets or lifts the limit on one resource.
    pub fn set(&mut self, resource: Resource, limit: Option<u64>) {
        match resource {
            Resource::Branches => self.branches = limit,
            Resource::Releases => self.releases = limit,
            Resource::Entities => self.entities = limit,
            Resource::StorageBytes => self.storage_bytes = limit,
        }
    }
}

/// Each resource's limit (`None` is no limit) and current use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quota {
    /// The most branches.
    pub max_branches: Option<u64>,
    /// Branches now, `main` and scenarios included.
    pub current_branches: u64,
    /// The most releases.
    pub max_releases: Option<u64>,
    /// Releases now.
    pub current_releases: u64,
    /// The most entities on one branch.
    pub max_entities: Option<u64>,
    /// Entities on the largest branch.
    pub current_entities: u64,
    /// The most bytes stored.
    pub max_storage_bytes: Option<u64>,
    /// Bytes of published files and objects that `gc` has not removed.
    pub current_storage_bytes: u64,
}

impl Quota {
    /// The limit on one resource, and its current use.
    pub fn of(&self, resource: Resource) -> (Option<u64>, u64) {
        match resource {
            Resource::Branches => (self.max_branches, self.current_branches),
            Resource::Releases => (self.max_releases, self.current_releases),
            Resource::Entities => (self.max_entities, self.current_entities),
            Resource::StorageBytes => (self.max_storage_bytes, self.current_storage_bytes),
        }
    }

    /// The first resource whose use is past its limit.
    pub fn exceeded(&self) -> Option<Resource> {
        Resource::ALL.into_iter().find(|resource| matches!(self.of(*resource), (Some(limit), used) if used > limit))
    }
}
