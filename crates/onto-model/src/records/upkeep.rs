//! What `gc` and `verify` report.

use serde::{Deserialize, Serialize};

/// What `gc` removed, or in a dry run would remove.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GcReport {
    /// Whether nothing was really removed.
    pub dry_run: bool,
    /// Commits that no ref reaches.
    pub commits_removed: u64,
    /// Commits older than the retention: still in the log, no longer readable.
    pub commits_pruned: u64,
    /// Data files.
    pub files_removed: u64,
    /// Small objects kept in the catalog.
    pub objects_removed: u64,
    /// The bytes of those files and objects.
    pub bytes_freed: u64,
}

/// What a successful `verify` checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VerifyReport {
    /// Commits whose id was recomputed.
    pub commits: u64,
    /// Branches and releases whose constraints were checked.
    pub refs: u64,
    /// Distinct states of entity types that were checked.
    pub tables: u64,
    /// Data files.
    pub files: u64,
    /// The bytes of those files.
    pub bytes: u64,
}
