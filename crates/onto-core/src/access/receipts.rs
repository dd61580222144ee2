//! Idempotency: a write records its key in the transaction that lands it, so a retry finds it or lands alone.

use std::sync::Arc;

use chrono::TimeDelta;
use onto_catalog::{Access, Attempt, Tx};
use onto_model::records::Receipt;
use onto_model::{CommitId, Digest, Error, Hasher, ObjectId, Result};

use crate::Store;

const MAX_KEY_BYTES: usize = 256;
const KEPT_FOR: TimeDelta = TimeDelta::hours(24);

impl Store {
    /// A handle for one try at one write. Of all tries with the same `owner` and `key`, at most one lands.
    pub fn once(&self, owner: &[&str], key: &str, request: &[u8]) -> Result<Self> {
        if key.is_empty() || key.len() > MAX_KEY_BYTES {
            return Err(Error::invalid(format!("an idempotency key must have 1 to {MAX_KEY_BYTES} bytes"))
                .with_hint("use a new UUID for each write"));
        }
        let mut id = Hasher::default();
        for part in owner.iter().chain([&key]) {
            id.bytes(part.as_bytes());
        }
        let attempt = Attempt { id: id.digest().0, request: Digest::of(request).0, nonce: ObjectId::generate() };
        Ok(self.with_attempt(Some(Arc::new(attempt))))
    }

    /// What became of the write with this handle's key, if it has landed.
    pub fn receipt(&self) -> Result<Option<Receipt>> {
        let Some(attempt) = self.attempt() else { return Ok(None) };
        match self.begin(Access::Read)?.receipt(attempt)? {
            Some((request, _)) if request != attempt.request => {
                Err(Error::invalid("this idempotency key was already used for another request")
                    .with_hint("use a new key for each write, and the same key only to retry it"))
            }
            found => Ok(found.map(|(_, commit)| Receipt { commit })),
        }
    }

    /// Forgets the keys of writes that landed more than a day ago.
    pub fn expire_receipts(&self) -> Result<()> {
        let tx = self.begin(Access::WriteUnsynced)?;
        tx.delete_receipts(self.now() - KEPT_FOR)?;
        tx.commit()
    }

    /// Makes `tx` the landing of this handle's write, if it has a key.
    pub(crate) fn record_attempt(&self, tx: &Tx<'_>, commit: Option<CommitId>) -> Result<()> {
        match self.attempt() {
            Some(attempt) if !tx.put_receipt(attempt, commit, self.now())? => {
                Err(Error::already_exists("a write with this idempotency key has already landed"))
            }
            _ => Ok(()),
        }
    }
}
