//! Receipts of writes that carried an idempotency key.

use chrono::{DateTime, Utc};
use onto_model::{CommitId, ObjectId, Result};

use crate::Tx;
use crate::cell::cells;

/// One try at a write with an idempotency key.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// A hash of the key and of whose it is.
    pub id: [u8; 16],
    /// A hash of what is asked.
    pub request: [u8; 16],
    /// Tells this try from others with the same key.
    pub nonce: ObjectId,
}

impl Tx<'_> {
    /// Records that an attempt lands with this transaction. Returns false if another with its key has landed.
    pub fn put_receipt(&self, attempt: &Attempt, commit: Option<CommitId>, now: DateTime<Utc>) -> Result<bool> {
        let sql = "INSERT INTO receipts (id, request, attempt, commit_id, created_at) VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT (id) DO UPDATE SET commit_id = coalesce(excluded.commit_id, receipts.commit_id)
            WHERE receipts.attempt = excluded.attempt";
        self.changes(sql, cells![attempt.id[..], attempt.request[..], attempt.nonce, commit, now])
    }

    /// The hash of the request that landed with this attempt's key, and its commit.
    pub fn receipt(&self, attempt: &Attempt) -> Result<Option<(Vec<u8>, Option<CommitId>)>> {
        let sql = "SELECT request, commit_id FROM receipts WHERE id = ?1";
        self.optional(sql, cells![attempt.id[..]], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Forgets the receipts of writes before a time.
    pub fn delete_receipts(&self, before: DateTime<Utc>) -> Result<()> {
        self.execute("DELETE FROM receipts WHERE created_at < ?1", cells![before])
    }
}
