//! A world's identity and status.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

/// The tenant of a store that is used without a server.
pub const DEFAULT_TENANT: &str = "default";

spelled_enum! {
    /// Where a world is in its life.
    WorldStatus, "world status" {
        /// Its name is taken; its folder and first commit are being made.
        Creating = "CREATING",
        /// It takes reads and writes.
        Active = "ACTIVE",
        /// It takes reads, and writes that free resources.
        Suspended = "SUSPENDED",
        /// Its files are being removed.
        Deleting = "DELETING",
        /// Only its record is left.
        Deleted = "DELETED",
    }
}

spelled_enum! {
    /// Why a world is suspended.
    Suspension, "cause of suspension" {
        /// It is over a quota, and resumes by itself once within it.
        Quota = "quota",
        /// A person suspended it, and only a person resumes it.
        Manual = "manual",
    }
}

/// What a caller supplies to create a world.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewWorld {
    /// Unique within the tenant, in any letter case.
    pub name: String,
    /// Free text.
    pub description: String,
    /// The owner.
    pub tenant: String,
    /// Who asks for it.
    pub creator: String,
}

impl NewWorld {
    /// A world of the default tenant, with no description or creator.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), description: String::new(), tenant: DEFAULT_TENANT.into(), creator: String::new() }
    }
}

/// A world as listed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorldInfo {
    /// A UUID that is never used again; it also names the world's folder.
    pub id: String,
    /// Unique within the tenant, in any letter case.
    pub name: String,
    /// Free text.
    pub description: String,
    /// The owner.
    pub tenant: String,
    /// Who created it.
    pub creator: String,
    /// Where it is in its life.
    pub status: WorldStatus,
    /// Set exactly when the status is `Suspended`.
    pub suspension: Option<Suspension>,
    /// When creation began.
    pub created_at: DateTime<Utc>,
}
