//! What a lease claims, and its form in a holder's file.

use chrono::{DateTime, Utc};
use onto_model::{CommitId, Digest, ObjectId};

pub(super) const SLOT_BYTES: usize = 64;

const READING: u8 = 1;
const WRITING: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    /// This commit, and everything in this manifest of it.
    Reading { commit: CommitId, manifest: ObjectId },
    /// Every file made since this time in the world whose id has this digest.
    Writing { world: Digest, since: DateTime<Utc> },
}

impl Claim {
    pub(super) fn encode(self) -> [u8; SLOT_BYTES] {
        let fields = match self {
            Self::Reading { commit, manifest } => [&[READING], &manifest.0[..], &commit.0].concat(),
            Self::Writing { world, since } => {
                [&[WRITING], &world.0[..], &since.timestamp_millis().to_le_bytes()].concat()
            }
        };
        std::array::from_fn(|at| fields.get(at).copied().unwrap_or(0))
    }

    /// `None` for a free slot.
    pub(super) fn decode(slot: &[u8; SLOT_BYTES]) -> Option<Self> {
        let (tag, rest) = slot.split_first()?;
        let (id, rest) = rest.split_first_chunk()?;
        match *tag {
            READING => Some(Self::Reading { manifest: ObjectId(*id), commit: CommitId(*rest.first_chunk()?) }),
            WRITING => {
                let since = DateTime::from_timestamp_millis(i64::from_le_bytes(*rest.first_chunk()?))?;
                Some(Self::Writing { world: Digest(*id), since })
            }
            _ => None,
        }
    }
}
