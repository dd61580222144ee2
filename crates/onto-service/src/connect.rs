//! Opening a store in this process.

use std::sync::Arc;

use onto_core::{Store, StoreLocation, StoreOptions};
use onto_model::{Error, Result};
use onto_sql::SqlRules;

use crate::embedded::EmbeddedStore;
use crate::{ConnectOptions, Service};

/// Opens a store in a folder, or in PostgreSQL and S3.
pub fn connect(location: &str, options: &ConnectOptions) -> Result<Arc<dyn Service>> {
    Ok(Arc::new(EmbeddedStore::open(location, options)?))
}

impl EmbeddedStore {
    /// Opens a store directly, with every right.
    pub fn open(location: &str, options: &ConnectOptions) -> Result<Self> {
        let location = StoreLocation::parse(location, options.files.as_deref())?;
        let author = options.author.clone().unwrap_or_else(default_author);
        let mut tuning = options.tuning.unwrap_or_default();
        if let Some(bytes) = options.memory_bytes.map(Ok).or_else(default_memory_bytes).transpose()? {
            tuning.memory_bytes = bytes;
        }
        let core_options = StoreOptions {
            create: !options.must_exist,
            tuning,
            rules: Some(Arc::new(SqlRules::default())),
            check_metrics: onto_sql::check_metrics,
            ..Default::default()
        };
        let store = Store::open_at(&location, core_options)?;
        let location = store.location().to_string();
        Ok(Self::new(store, &location, &author))
    }
}

fn default_memory_bytes() -> Option<Result<usize>> {
    let text = std::env::var("ONTO_MEMORY_BYTES").ok().filter(|text| !text.is_empty())?;
    Some(text.parse().map_err(|_| {
        Error::invalid(format!("ONTO_MEMORY_BYTES is '{text}'")).with_hint("give a whole number of bytes")
    }))
}

fn default_author() -> String {
    let named = ["ONTO_AUTHOR", "USER", "LOGNAME", "USERNAME"].into_iter().filter_map(|name| std::env::var(name).ok());
    // Containers and cron often set none of those, but do set the home folder.
    let from_home = std::env::home_dir().and_then(|home| Some(home.file_name()?.to_str()?.to_owned()));
    named.chain(from_home).find(|name| !name.is_empty()).unwrap_or_else(|| "unknown".into())
}
