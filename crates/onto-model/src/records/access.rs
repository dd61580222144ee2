//! Who may do what on a server.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::CommitId;

spelled_enum! {
    /// What a token may do within its tenant. Each role may do all that those before it may.
    #[derive(PartialOrd, Ord)]
    Role, "role" {
        /// Reads data and history.
        Reader = "reader",
        /// Commits, branches, merges, releases and runs transforms.
        Writer = "writer",
        /// Manages worlds and tokens, and deletes releases.
        Admin = "admin",
        /// Sets quotas.
        Operator = "operator",
    }
}

/// Whom a token stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principal {
    /// The only tenant whose worlds it sees.
    pub tenant: String,
    /// The author of what it writes.
    pub user: String,
    /// What it may do.
    pub role: Role,
}

/// What a caller supplies to create a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewToken {
    /// Whom it stands for.
    pub principal: Principal,
    /// Free text.
    pub description: String,
    /// How long it works; until it is revoked if `None`.
    pub lifetime: Option<Duration>,
}

/// A token as listed. Its secret is not kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenInfo {
    /// Names it in lists and for revocation, and grants nothing.
    pub id: String,
    /// Whom it stands for.
    pub principal: Principal,
    /// Free text.
    pub description: String,
    /// When it was made.
    pub created_at: DateTime<Utc>,
    /// When it stops working.
    pub expires_at: Option<DateTime<Utc>>,
    /// When it was revoked.
    pub revoked_at: Option<DateTime<Utc>>,
}

/// Proof that a write with an idempotency key has landed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The commit that it made, if it made one.
    pub commit: Option<CommitId>,
}
