//! The files written for one world's views.
//!
//! Servers share them with no lock. A file is named by its content or by what decides its content, and appears whole,
//! so two that write one name do no harm. A table's metadata is written last and lists the files here that it needs;
//! a table that has lost one is written again.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use onto_model::{Digest, Result};
use onto_storage::{ViewFile, ViewFiles};
use serde_json::Value;

/// The end of the name of a table's metadata.
pub(super) const METADATA: &str = ".metadata.json";
/// The table property that lists its files here.
pub(super) const FILES_PROPERTY: &str = "onto.cached-files";

/// Every load lists the folder, which this keeps short.
const MAX_TABLES: usize = 1000;
/// The time of a table's metadata tells when it was last loaded, to within this.
const TOUCH_AFTER: Duration = Duration::from_secs(60);
/// A file that no table lists may belong to one that is being written, until it is this old.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// The cache as it was listed at one moment, with what has been written through it since.
pub(super) struct Cache {
    store: Arc<dyn ViewFiles>,
    listed: HashMap<String, ViewFile>,
    /// The files of the table that is being written.
    used: BTreeSet<String>,
}

impl Cache {
    pub fn list(store: &Arc<dyn ViewFiles>) -> Result<Self> {
        let listed = store.list()?.into_iter().map(|file| (file.name.clone(), file)).collect();
        Ok(Self { store: store.clone(), listed, used: BTreeSet::new() })
    }

    /// A table's metadata, if all its files are here. It then counts as just used.
    pub fn table(&self, name: &str) -> Result<Option<Value>> {
        let Some(file) = self.listed.get(name) else { return Ok(None) };
        let is_whole = |metadata: &Value| files_of(metadata).all(|name| self.listed.contains_key(name));
        let metadata = self.metadata(name)?.filter(is_whole);
        if let Some(metadata) = metadata.as_ref().filter(|_| is_older(file, TOUCH_AFTER)) {
            self.put_table(name, metadata)?;
        }
        Ok(metadata)
    }

    /// Stores a table's metadata, after all its files.
    pub fn put_table(&self, name: &str, metadata: &Value) -> Result<()> {
        self.store.put(name, metadata.to_string().into())
    }

    /// The address and length of the file that `key` decides, which is written only if it is missing.
    pub fn share(
        &mut self,
        key: Digest,
        extension: &str,
        make: impl FnOnce() -> Result<Bytes>,
    ) -> Result<(String, u64)> {
        let name = format!("{key}.{extension}");
        let bytes = match self.listed.get(&name) {
            Some(file) => file.bytes,
            None => {
                let content = make()?;
                self.store.put(&name, content.clone()).map(|()| content.len() as u64)?
            }
        };
        let address = super::address(&format!("{}/{name}", self.store.location()));
        self.used.insert(name);
        Ok((address, bytes))
    }

    /// Stores a file, and gives its address.
    pub fn save(&mut self, extension: &str, content: Bytes) -> Result<String> {
        Ok(self.share(Digest::of(&content), extension, || Ok(content))?.0)
    }

    /// The value of [`FILES_PROPERTY`] for the files shared and saved so far.
    pub fn used(&self) -> String {
        self.used.iter().map(String::as_str).collect::<Vec<_>>().join(",")
    }

    /// If the cache is over its limit, removes the tables loaded longest ago. The table `current` always stays.
    pub fn trim(&self, limit: u64, current: &str) -> Result<()> {
        let mut tables: Vec<_> = self.listed.values().filter(|file| file.name.ends_with(METADATA)).collect();
        if tables.len() <= MAX_TABLES && self.listed.values().map(|file| file.bytes).sum::<u64>() <= limit {
            return Ok(());
        }
        tables.sort_by_key(|table| (table.name != current, Reverse(table.written)));
        let (mut kept, mut evicted, mut bytes) = (HashSet::new(), HashSet::new(), 0);
        for (rank, table) in tables.into_iter().enumerate() {
            let metadata = self.metadata(&table.name)?.unwrap_or_default();
            let names = files_of(&metadata).chain([table.name.as_str()]).filter(|name| !kept.contains(name));
            let files: Vec<_> = names.filter_map(|name| self.listed.get(name)).collect();
            let more: u64 = files.iter().map(|file| file.bytes).sum();
            // Leaving a quarter free spares the next few loads this work.
            let fits = rank < MAX_TABLES / 4 * 3 && bytes + more <= limit / 4 * 3;
            let stays = fits || table.name == current;
            bytes += if stays { more } else { 0 };
            if stays { &mut kept } else { &mut evicted }.extend(files.iter().map(|file| file.name.as_str()));
        }
        let goes = |file: &&ViewFile| {
            !kept.contains(file.name.as_str())
                && (evicted.contains(file.name.as_str()) || is_older(file, ABANDONED_AFTER))
        };
        self.listed.values().filter(goes).try_for_each(|file| self.store.delete(&file.name))
    }

    /// `None` if it is gone or damaged.
    fn metadata(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.store.get(name)?.and_then(|content| serde_json::from_slice(&content).ok()))
    }
}

fn files_of(metadata: &Value) -> impl Iterator<Item = &str> {
    metadata["properties"][FILES_PROPERTY].as_str().unwrap_or_default().split(',')
}

fn is_older(file: &ViewFile, age: Duration) -> bool {
    file.written.elapsed().is_ok_and(|elapsed| elapsed > age)
}
