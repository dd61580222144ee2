//! Where a world's immutable files live.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use onto_model::{Error, ObjectId, Result};

use crate::views::{LocalViews, VIEWS_FOLDER, ViewFiles};

/// What a file holds, which its extension shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FileKind {
    /// A segment, a column file or part of an index.
    Parquet,
    /// An object too large for the catalog.
    Blob,
}

impl FileKind {
    fn extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Blob => "blob",
        }
    }
}

pub(crate) fn file_name(id: ObjectId, kind: FileKind) -> String {
    format!("{id}.{}", kind.extension())
}

/// `None` for a name that the store did not give.
pub(crate) fn parse_file_name(name: &str) -> Option<(ObjectId, FileKind)> {
    let (stem, extension) = name.split_once('.')?;
    let kind = [FileKind::Parquet, FileKind::Blob].into_iter().find(|kind| kind.extension() == extension)?;
    Some((stem.parse().ok()?, kind))
}

/// A file as listed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredFile {
    /// The stem of its name.
    pub id: ObjectId,
    /// What its extension says.
    pub kind: FileKind,
    /// Its length.
    pub bytes: u64,
}

/// The files of one world. An id is written once and never again.
pub trait FileStore: Send + Sync {
    /// The file survives a power cut once this returns. After an error, part of it may be left.
    fn put(&self, id: ObjectId, kind: FileKind, bytes: &[u8]) -> Result<()>;
    /// Exactly these bytes. A file that is missing or too short is corrupt.
    fn read(&self, id: ObjectId, kind: FileKind, range: Range<u64>) -> Result<Bytes>;
    /// Where a read has a high fixed cost, how much is worth fetching at once and keeping.
    fn block_bytes(&self) -> Option<u64> {
        None
    }
    /// Every file, published or not.
    fn list(&self) -> Result<Vec<StoredFile>>;
    /// Deleting a file that is gone succeeds.
    fn delete(&self, id: ObjectId, kind: FileKind) -> Result<()>;
    /// As [`Self::delete`], for many.
    fn delete_all(&self, files: &[StoredFile]) -> Result<()> {
        files.iter().try_for_each(|file| self.delete(file.id, file.kind))
    }
    /// The file's path or address, for messages.
    fn locate(&self, id: ObjectId, kind: FileKind) -> String;
    /// The place beside these files for what other engines read, if there is one.
    fn views(&self) -> Option<Arc<dyn ViewFiles>> {
        None
    }
}

/// A [`FileStore`] in one folder, which must exist before the first write.
#[derive(Debug, Clone)]
pub struct LocalFiles {
    folder: PathBuf,
}

impl LocalFiles {
    /// The files in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Makes the names in `folder` survive a power cut.
    pub fn sync_folder(folder: &Path) -> io::Result<()> {
        // Windows cannot open a folder, and journals names by itself.
        if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
    }

    fn path(&self, id: ObjectId, kind: FileKind) -> PathBuf {
        self.folder.join(file_name(id, kind))
    }
}

impl FileStore for LocalFiles {
    fn put(&self, id: ObjectId, kind: FileKind, bytes: &[u8]) -> Result<()> {
        let path = self.path(id, kind);
        let written = File::create_new(&path).and_then(|mut file| {
            file.write_all(bytes)?;
            file.sync_data()?;
            Self::sync_folder(&self.folder)
        });
        written.map_err(|cause| Error::from(cause).at(format!("cannot write {}", path.display())))
    }

    fn read(&self, id: ObjectId, kind: FileKind, range: Range<u64>) -> Result<Bytes> {
        let path = self.path(id, kind);
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let read = File::open(&path).and_then(|mut file| {
            file.seek(SeekFrom::Start(range.start))?;
            file.read_exact(&mut bytes)
        });
        read.map(|()| bytes.into()).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => damaged(&self.locate(id, kind), "it is missing"),
            io::ErrorKind::UnexpectedEof => damaged(&self.locate(id, kind), "it is cut short"),
            _ => Error::from(cause).at(format!("cannot read {}", path.display())),
        })
    }

    fn list(&self) -> Result<Vec<StoredFile>> {
        let failed = |cause: io::Error| Error::from(cause).at(format!("cannot list {}", self.folder.display()));
        let mut files = Vec::new();
        for entry in unless_gone(fs::read_dir(&self.folder)).map_err(failed)?.into_iter().flatten() {
            let entry = entry.map_err(failed)?;
            let Some((id, kind)) = entry.file_name().to_str().and_then(parse_file_name) else { continue };
            if let Some(metadata) = unless_gone(entry.metadata()).map_err(failed)? {
                files.push(StoredFile { id, kind, bytes: metadata.len() });
            }
        }
        Ok(files)
    }

    fn delete(&self, id: ObjectId, kind: FileKind) -> Result<()> {
        let path = self.path(id, kind);
        let deleted = unless_gone(fs::remove_file(&path));
        deleted.map(drop).map_err(|cause| Error::from(cause).at(format!("cannot delete {}", path.display())))
    }

    fn locate(&self, id: ObjectId, kind: FileKind) -> String {
        self.path(id, kind).display().to_string()
    }

    fn views(&self) -> Option<Arc<dyn ViewFiles>> {
        Some(Arc::new(LocalViews(self.folder.join(VIEWS_FOLDER))))
    }
}

pub(crate) fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn damaged(place: &str, why: impl std::fmt::Display) -> Error {
    Error::corrupt(format!("{place} is damaged: {why}"))
        .with_hint("restore it from a backup; `onto verify` checks the rest of the world")
}
