//! Files made from a world's data for other engines to read. They can be made again, so losing one costs only time.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use onto_model::{Error, Result};

use crate::files::unless_gone;

/// The folder that holds them, inside the world's own.
pub(crate) const VIEWS_FOLDER: &str = "iceberg";

/// A file as listed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ViewFile {
    /// Its name, with no folder.
    pub name: String,
    /// Its length.
    pub bytes: u64,
    /// When it was last written.
    pub written: SystemTime,
}

/// One world's folder of such files. No commit names them, and no quota counts them.
pub trait ViewFiles: Send + Sync {
    /// Writes or replaces a file. A reader sees all of it or none.
    fn put(&self, name: &str, bytes: Bytes) -> Result<()>;
    /// `None` if there is no such file.
    fn get(&self, name: &str) -> Result<Option<Bytes>>;
    /// Every file.
    fn list(&self) -> Result<Vec<ViewFile>>;
    /// Deleting a file that is gone succeeds.
    fn delete(&self, name: &str) -> Result<()>;
    /// The folder's absolute path, or its `s3://` address, with no slash at the end.
    fn location(&self) -> String;

    /// Deletes every file.
    fn clear(&self) -> Result<()> {
        self.list()?.iter().try_for_each(|file| self.delete(&file.name))
    }
}

/// [`ViewFiles`] on a local disk.
pub(crate) struct LocalViews(pub PathBuf);

impl ViewFiles for LocalViews {
    fn put(&self, name: &str, bytes: Bytes) -> Result<()> {
        let write = || {
            // Only this level is made, so that a deleted world's folder does not come back.
            fs::create_dir(&self.0).or_else(|cause| if self.0.is_dir() { Ok(()) } else { Err(cause) })?;
            let mut draft = tempfile::Builder::new().make_in(&self.0, |path| fs::File::create_new(path))?;
            draft.write_all(&bytes)?;
            draft.as_file().sync_data()?;
            draft.persist(self.0.join(name)).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(failed("write", &self.0.join(name)))
    }

    fn get(&self, name: &str) -> Result<Option<Bytes>> {
        let path = self.0.join(name);
        unless_gone(fs::read(&path).map(Bytes::from)).map_err(failed("read", &path))
    }

    fn list(&self) -> Result<Vec<ViewFile>> {
        let list = || {
            let mut files = Vec::new();
            for entry in unless_gone(fs::read_dir(&self.0))?.into_iter().flatten() {
                let entry = entry?;
                if let (Ok(name), Some(found)) = (entry.file_name().into_string(), unless_gone(entry.metadata())?)
                    && found.is_file()
                {
                    files.push(ViewFile { name, bytes: found.len(), written: found.modified()? });
                }
            }
            Ok(files)
        };
        list().map_err(failed("list", &self.0))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let path = self.0.join(name);
        unless_gone(fs::remove_file(&path)).map(drop).map_err(failed("delete", &path))
    }

    fn location(&self) -> String {
        self.0.display().to_string()
    }
}

fn failed<'a>(action: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Error + 'a {
    move |cause| Error::from(cause).at(format!("cannot {action} {}", path.display()))
}
