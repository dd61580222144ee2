//! A world's files, and those made from them for other engines, under one prefix.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use onto_model::{ObjectId, Result};

use super::Bucket;
use crate::files::{damaged, file_name, parse_file_name};
use crate::views::VIEWS_FOLDER;
use crate::{FileKind, FileStore, StoredFile, ViewFile, ViewFiles};

/// S3 sends this much in less time than it takes to begin its answer.
const BLOCK_BYTES: u64 = 1 << 20;

impl FileStore for Bucket {
    fn put(&self, id: ObjectId, kind: FileKind, bytes: &[u8]) -> Result<()> {
        Bucket::put(self, &file_name(id, kind), Bytes::copy_from_slice(bytes))
    }

    fn read(&self, id: ObjectId, kind: FileKind, range: Range<u64>) -> Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        match Bucket::get(self, &file_name(id, kind), Some(range.clone()))? {
            Some(bytes) if bytes.len() as u64 == range.end - range.start => Ok(bytes),
            Some(_) => Err(damaged(&self.locate(id, kind), "it is cut short")),
            None => Err(damaged(&self.locate(id, kind), "it is missing")),
        }
    }

    fn block_bytes(&self) -> Option<u64> {
        Some(BLOCK_BYTES)
    }

    fn list(&self) -> Result<Vec<StoredFile>> {
        let files = Bucket::list(self)?.into_iter().filter_map(|entry| {
            parse_file_name(&entry.key).map(|(id, kind)| StoredFile { id, kind, bytes: entry.bytes })
        });
        Ok(files.collect())
    }

    fn delete(&self, id: ObjectId, kind: FileKind) -> Result<()> {
        Bucket::delete(self, &[file_name(id, kind)])
    }

    fn delete_all(&self, files: &[StoredFile]) -> Result<()> {
        Bucket::delete(self, &files.iter().map(|file| file_name(file.id, file.kind)).collect::<Vec<_>>())
    }

    fn locate(&self, id: ObjectId, kind: FileKind) -> String {
        self.url(&file_name(id, kind))
    }

    fn views(&self) -> Option<Arc<dyn ViewFiles>> {
        Some(Arc::new(self.within(VIEWS_FOLDER)))
    }
}

impl ViewFiles for Bucket {
    fn put(&self, name: &str, bytes: Bytes) -> Result<()> {
        Bucket::put(self, name, bytes)
    }

    fn get(&self, name: &str) -> Result<Option<Bytes>> {
        Bucket::get(self, name, None)
    }

    fn list(&self) -> Result<Vec<ViewFile>> {
        let entries = Bucket::list(self)?.into_iter();
        Ok(entries.map(|entry| ViewFile { name: entry.key, bytes: entry.bytes, written: entry.modified }).collect())
    }

    fn delete(&self, name: &str) -> Result<()> {
        Bucket::delete(self, &[name.into()])
    }

    fn location(&self) -> String {
        self.address().place()
    }

    fn clear(&self) -> Result<()> {
        Bucket::clear(self)
    }
}
