//! Decoded pages, layers and footers, within a memory budget. Objects never change, so nothing is invalidated.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use onto_model::{ObjectId, Result};
use quick_cache::sync::DefaultLifecycle;
use quick_cache::{OptionsBuilder, Weighter};
use serde::{Deserialize, Serialize};

use crate::s3::Requests;

/// Which decoded part of an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Whole,
    Page {
        column: u32,
        page: u32,
    },
    /// A page of a segment or index, as encoded sort keys.
    SortKeys {
        page: u32,
    },
    /// Undecoded bytes of a distant file.
    Block {
        number: u64,
    },
}

type Slot = (ObjectId, Part);
type Entry = (Arc<dyn Any + Send + Sync>, u64);

#[derive(Clone)]
struct ByBytes;

impl Weighter<Slot, Entry> for ByBytes {
    fn weight(&self, _: &Slot, entry: &Entry) -> u64 {
        entry.1
    }
}

/// The work done on files and objects since a store was opened.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IoStats {
    /// Asked of files and the catalog, before decoding.
    pub bytes_read: u64,
    /// Of new objects, published or not.
    pub bytes_written: u64,
    /// Parquet pages; one that the cache had does not count.
    pub pages_decoded: u64,
    /// What the cache holds now.
    pub cached_bytes: u64,
    /// Reads sent to S3. Like the other requests, they include retries.
    pub get_requests: u64,
    /// Writes sent to S3.
    pub put_requests: u64,
    /// Pages of listings asked of S3.
    pub list_requests: u64,
    /// Deletions sent to S3, each of up to a thousand files.
    pub delete_requests: u64,
}

/// The cache of one store.
pub struct Cache {
    entries: quick_cache::sync::Cache<Slot, Entry, ByBytes, foldhash::fast::RandomState>,
    pub(crate) bytes_read: AtomicU64,
    pub(crate) bytes_written: AtomicU64,
    pub(crate) pages_decoded: AtomicU64,
    pub(crate) requests: Arc<Requests>,
}

impl Cache {
    /// A cache that holds about `bytes`.
    pub fn new(bytes: usize) -> Self {
        const TYPICAL_ENTRY: usize = 16 << 10;
        let items = (bytes / TYPICAL_ENTRY).max(16);
        // One shard, since an entry must fit in its shard and a layer can be large.
        let options =
            OptionsBuilder::new().shards(1).estimated_items_capacity(items).weight_capacity(bytes as u64).build();
        let entries = match options {
            Ok(options) => quick_cache::sync::Cache::with_options(
                options,
                ByBytes,
                Default::default(),
                DefaultLifecycle::default(),
            ),
            Err(_) => {
                quick_cache::sync::Cache::with(items, bytes as u64, ByBytes, Default::default(), Default::default())
            }
        };
        Self {
            entries,
            bytes_read: 0.into(),
            bytes_written: 0.into(),
            pages_decoded: 0.into(),
            requests: Arc::default(),
        }
    }

    /// The work done so far.
    pub fn stats(&self) -> IoStats {
        IoStats {
            bytes_read: self.bytes_read.load(Relaxed),
            bytes_written: self.bytes_written.load(Relaxed),
            pages_decoded: self.pages_decoded.load(Relaxed),
            cached_bytes: self.entries.weight(),
            get_requests: self.requests.get.load(Relaxed),
            put_requests: self.requests.put.load(Relaxed),
            list_requests: self.requests.list.load(Relaxed),
            delete_requests: self.requests.delete.load(Relaxed),
        }
    }

    pub(crate) fn get<T: Any + Send + Sync>(&self, id: ObjectId, part: Part) -> Option<Arc<T>> {
        self.entries.get(&(id, part))?.0.downcast().ok()
    }

    pub(crate) fn insert<T: Any + Send + Sync>(&self, id: ObjectId, part: Part, value: T, bytes: usize) -> Arc<T> {
        const BOOKKEEPING: usize = 200;
        let value = Arc::new(value);
        self.entries.insert((id, part), (value.clone(), (bytes + BOOKKEEPING) as u64));
        value
    }

    /// `load` gives the value and its size. Two threads may both load; no lock is held meanwhile.
    pub(crate) fn get_or_load<T: Any + Send + Sync>(
        &self,
        id: ObjectId,
        part: Part,
        load: impl FnOnce() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        match self.get(id, part) {
            Some(found) => Ok(found),
            None => load().map(|(value, bytes)| self.insert(id, part, value, bytes)),
        }
    }
}
