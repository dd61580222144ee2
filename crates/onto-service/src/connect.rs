//! Choosing an implementation by a store's location.

use std::path::Path;
use std::sync::Arc;

use onto_model::{Error, Result};

use crate::embedded::EmbeddedStore;
use crate::{ConnectOptions, Service};

/// Opens the store in a folder.
pub fn connect(location: &str, options: &ConnectOptions) -> Result<Arc<dyn Service>> {
    if location.is_empty() {
        return Err(Error::invalid("the store's location is empty").with_hint("give a folder, such as .onto"));
    }
    // The rest of an address may hold a password, so only its scheme is shown.
    if let Some((scheme, _)) = location.split_once("://").filter(|(scheme, _)| !scheme.contains('/')) {
        return Err(Error::invalid(format!("{scheme}:// stores are not supported in this version"))
            .with_hint("give the path of a folder"));
    }
    let author = options.author.clone().unwrap_or_else(default_author);
    let mut tuning = options.tuning.unwrap_or_default();
    if let Some(bytes) = options.memory_bytes.map(Ok).or_else(default_memory_bytes).transpose()? {
        tuning.memory_bytes = bytes;
    }
    Ok(Arc::new(EmbeddedStore::open(Path::new(location), author, tuning, options.must_exist)?))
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
