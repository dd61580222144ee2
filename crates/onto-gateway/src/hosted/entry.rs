//! One `--transforms WORLD=PATH`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use onto_model::records::{DEFAULT_TENANT, WorldInfo};
use onto_model::{Error, Result, Schema};
use onto_service::lending::Offer;
use parking_lot::Mutex;

/// How far below a transform's folder its helpers are looked for.
const WATCHED_DEPTH: usize = 3;

pub(super) struct Entry {
    pub world: Selector,
    pub path: PathBuf,
    pub known: Mutex<Option<Known>>,
}

/// What the code declared when it was last loaded.
pub(super) struct Known {
    pub stamp: Stamp,
    pub schema: Arc<Schema>,
    pub offers: Vec<Offer>,
}

/// The time and size of each file that may hold part of the code.
pub(super) type Stamp = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

/// Names a world that need not exist yet. Any tenant can choose any name, so a name never reaches across tenants.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Selector {
    Id(uuid::Uuid),
    Named { tenant: String, name: String },
}

impl Selector {
    fn parse(text: &str) -> Self {
        let (tenant, name) = text.rsplit_once('/').unwrap_or((DEFAULT_TENANT, text));
        text.parse().map_or_else(|_| Self::Named { tenant: tenant.to_owned(), name: name.to_lowercase() }, Self::Id)
    }

    pub fn is(&self, world: &WorldInfo) -> bool {
        match self {
            Self::Id(id) => world.id.parse() == Ok(*id),
            Self::Named { tenant, name } => world.tenant == *tenant && world.name.to_lowercase() == *name,
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "{id}"),
            Self::Named { tenant, name } => write!(f, "{tenant}/{name}"),
        }
    }
}

impl Entry {
    pub fn parse(flag: &str) -> Result<Self> {
        let parts = flag.split_once('=').filter(|(world, path)| !world.is_empty() && !path.is_empty());
        let (world, path) = parts.ok_or_else(|| {
            Error::invalid(format!("--transforms cannot be '{flag}'"))
                .with_hint("give WORLD=PATH, where WORLD is a name, TENANT/NAME or an id")
        })?;
        let missing = |cause| Error::not_found(format!("--transforms cannot read {path}: {cause}"));
        let path = std::fs::metadata(path).and_then(|_| std::path::absolute(path)).map_err(missing)?;
        Ok(Self { world: Selector::parse(world), path, known: Mutex::default() })
    }

    /// Differs once the code has been edited.
    pub fn stamp(&self) -> Stamp {
        let mut stamp = Stamp::new();
        match self.path.parent().filter(|_| !self.path.is_dir()) {
            Some(folder) => add_files(folder, 0, &mut stamp),
            None => add_files(&self.path, WATCHED_DEPTH, &mut stamp),
        }
        stamp
    }
}

fn add_files(folder: &Path, depth: usize, stamp: &mut Stamp) {
    for path in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.extension().is_some_and(|extension| extension == "py" || extension == "toml") {
            stamp.extend(path.metadata().ok().map(|file| (path, (file.modified().ok(), file.len()))));
        } else if depth > 0 && path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")) {
            add_files(&path, depth - 1, stamp);
        }
    }
}
