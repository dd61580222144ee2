//! Each kind of id has its own type, so that mixing them up fails to compile.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

macro_rules! counted_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

macro_rules! binary_id {
    ($(#[$doc:meta])* $name:ident, $len:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(#[serde(with = "hex")] pub [u8; $len]);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let bytes = hex::FromHex::from_hex(text);
                bytes.map(Self).map_err(|_| Error::invalid(format!("'{text}' is not {} hex digits", 2 * $len)))
            }
        }
    };
}

counted_id!(
    /// An entity type, for life: a rename keeps it.
    TypeId
);
counted_id!(
    /// A property, for life: a rename keeps it. It is the Parquet field id.
    PropertyId
);
binary_id!(
    /// The BLAKE3 hash of a commit.
    CommitId, 32
);
binary_id!(
    /// The name of a stored object: a version 7 UUID, so never reused, and ordered by time.
    ObjectId, 16
);
binary_id!(
    /// The first 128 bits of a BLAKE3 hash.
    Digest, 16
);

impl CommitId {
    /// The prefix shown to people.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..5])
    }
}

impl ObjectId {
    /// A new id.
    pub fn generate() -> Self {
        Self(uuid::Uuid::now_v7().into_bytes())
    }

    /// When the id was made, to the millisecond.
    pub fn created(&self) -> DateTime<Utc> {
        let millis = self.0[..6].iter().fold(0, |sum, byte| sum << 8 | i64::from(*byte));
        DateTime::from_timestamp_millis(millis).unwrap_or_default()
    }
}

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self::truncating(blake3::hash(bytes))
    }

    fn truncating(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|i| hash.as_bytes()[i]))
    }
}

/// Hashes a sequence of fields so that no two sequences share an encoding.
#[derive(Default)]
pub struct Hasher(blake3::Hasher);

impl Hasher {
    /// Adds eight little-endian bytes.
    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.update(&number.to_le_bytes());
        self
    }

    /// Adds the length, then the bytes.
    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.number(bytes.as_ref().len() as u64).0.update(bytes.as_ref());
        self
    }

    /// The hash so far, as a digest.
    pub fn digest(&self) -> Digest {
        Digest::truncating(self.0.finalize())
    }

    pub(crate) fn commit_id(&self) -> CommitId {
        CommitId(self.0.finalize().into())
    }
}
