//! Immutable objects: small ones inside the catalog, large ones in files.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use onto_model::{Digest, Error, ErrorKind, ObjectId, Result};
use serde::{Deserialize, Serialize};

use crate::files::damaged;
use crate::{Cache, FileKind, FileStore, Tuning};

/// The objects that a world keeps inside the catalog.
pub trait InlineObjects: Send + Sync {
    /// `None` if no published commit has it.
    fn read(&self, id: ObjectId) -> Result<Option<Bytes>>;

    /// Whether the catalog knows for certain that it does not list this object, inline or as a file.
    fn lacks(&self, _id: ObjectId) -> bool {
        false
    }
}

/// Names an object and vouches for its content.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ObjectRef {
    /// Never reused, so it alone decides equality.
    pub id: ObjectId,
    /// The length of the content.
    pub bytes: u64,
    /// The digest of the content.
    pub hash: Digest,
    /// Whether it is kept in the catalog, and not in a file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inline: bool,
    /// The content of an inline object, until the catalog transaction that publishes it.
    #[serde(skip)]
    pub pending: Option<Bytes>,
}

impl PartialEq for ObjectRef {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for ObjectRef {}

impl ObjectRef {
    /// Where an object made by [`Objects::put`] is kept.
    pub fn usage(&self) -> ObjectUse {
        ObjectUse { id: self.id, kind: (!self.inline).then_some(FileKind::Blob), bytes: self.bytes }
    }
}

/// An object that some state needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ObjectUse {
    /// Which object.
    pub id: ObjectId,
    /// `None` for an inline object.
    pub kind: Option<FileKind>,
    /// The length of its content.
    pub bytes: u64,
}

/// One world's objects, with the store's cache and tuning.
#[derive(Clone)]
pub struct Objects(Arc<Parts>);

struct Parts {
    files: Arc<dyn FileStore>,
    inline: Arc<dyn InlineObjects>,
    cache: Arc<Cache>,
    tuning: Tuning,
}

impl Objects {
    /// The objects in `files` and `inline`.
    pub fn new(files: Arc<dyn FileStore>, inline: Arc<dyn InlineObjects>, cache: Arc<Cache>, tuning: Tuning) -> Self {
        Self(Arc::new(Parts { files, inline, cache, tuning }))
    }

    /// The world's files.
    pub fn files(&self) -> &Arc<dyn FileStore> {
        &self.0.files
    }

    /// The world's objects in the catalog.
    pub fn inline(&self) -> &Arc<dyn InlineObjects> {
        &self.0.inline
    }

    /// The store's cache.
    pub fn cache(&self) -> &Cache {
        &self.0.cache
    }

    /// The store's tuning.
    pub fn tuning(&self) -> &Tuning {
        &self.0.tuning
    }

    /// The same objects behind an empty cache, so that what is read comes from storage.
    #[must_use]
    pub fn uncached(&self) -> Self {
        let cache = Arc::new(Cache::new(self.tuning().cache_bytes()));
        Self::new(self.0.files.clone(), self.0.inline.clone(), cache, self.0.tuning)
    }

    /// Stores an object: as a durable file, or if small as pending bytes for the catalog.
    pub fn put(&self, bytes: impl Into<Bytes>) -> Result<ObjectRef> {
        let bytes: Bytes = bytes.into();
        if bytes.len() > self.tuning().inline_bytes {
            return self.put_file(FileKind::Blob, &bytes);
        }
        let object = self.describe(&bytes);
        Ok(ObjectRef { inline: true, pending: Some(bytes), ..object })
    }

    pub(crate) fn put_file(&self, kind: FileKind, bytes: &[u8]) -> Result<ObjectRef> {
        let object = self.describe(bytes);
        self.files().put(object.id, kind, bytes).map(|()| object)
    }

    fn describe(&self, bytes: &[u8]) -> ObjectRef {
        let size = bytes.len() as u64;
        self.cache().bytes_written.fetch_add(size, Relaxed);
        ObjectRef { id: ObjectId::generate(), bytes: size, hash: Digest::of(bytes), inline: false, pending: None }
    }

    /// The content of an object made by [`Self::put`], checked against its hash.
    pub fn get(&self, object: &ObjectRef) -> Result<Bytes> {
        self.get_whole(object, FileKind::Blob)
    }

    pub(crate) fn get_whole(&self, object: &ObjectRef, kind: FileKind) -> Result<Bytes> {
        let bytes = match &object.pending {
            Some(pending) => return Ok(pending.clone()),
            None if object.inline => {
                self.cache().bytes_read.fetch_add(object.bytes, Relaxed);
                self.0.inline.read(object.id)?.ok_or_else(|| self.damaged(object, kind, "it is missing"))?
            }
            None => self.read(object.id, kind, 0..object.bytes)?,
        };
        if Digest::of(&bytes) != object.hash {
            return Err(self.damaged(object, kind, "its content does not match its hash"));
        }
        Ok(bytes)
    }

    pub(crate) fn read(&self, id: ObjectId, kind: FileKind, range: Range<u64>) -> Result<Bytes> {
        self.cache().bytes_read.fetch_add(range.end - range.start, Relaxed);
        self.fetch(id, kind, range)
    }

    /// A file that is gone from the catalog too is no damage: `gc` took it from a process that had lost its lease.
    pub(crate) fn fetch(&self, id: ObjectId, kind: FileKind, range: Range<u64>) -> Result<Bytes> {
        self.files().read(id, kind, range).map_err(|error| match error.kind {
            ErrorKind::Corrupt if self.0.inline.lacks(id) => {
                Error::conflict(format!("{} was removed while it was in use", self.files().locate(id, kind)))
                    .with_hint("its world was deleted, or gc ran while this process was cut off; try again")
            }
            _ => error,
        })
    }

    /// Part of a Parquet file.
    pub(crate) fn read_part(&self, file: &ObjectRef, range: Range<u64>) -> Result<Bytes> {
        let Some(block_bytes) = self.files().block_bytes() else { return self.read(file.id, FileKind::Parquet, range) };
        self.cache().bytes_read.fetch_add(range.end - range.start, Relaxed);
        crate::blocks::read(self, file, range, block_bytes)
    }

    pub(crate) fn damaged(&self, object: &ObjectRef, kind: FileKind, why: impl std::fmt::Display) -> Error {
        if object.inline {
            damaged(&format!("object {} in the catalog", object.id), why)
        } else {
            damaged(&self.files().locate(object.id, kind), why)
        }
    }
}
