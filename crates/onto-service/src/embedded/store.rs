//! Opening a store, and its worlds.

use std::path::Path;
use std::sync::Arc;

use onto_core::{Store, StoreOptions};
use onto_model::records::{DEFAULT_TENANT, NewWorld, WorldInfo};
use onto_model::{Error, Result};
use onto_sql::SqlRules;

use super::{Author, EmbeddedWorld};
use crate::{IoStats, Service, Tuning, World};

pub(crate) struct EmbeddedStore {
    core: Store,
    location: String,
    author: Author,
}

impl EmbeddedStore {
    pub(crate) fn open(folder: &Path, author: String, tuning: Tuning, must_exist: bool) -> Result<Self> {
        let core_options = StoreOptions {
            create: !must_exist,
            tuning,
            rules: Some(Arc::new(SqlRules::default())),
            check_metrics: onto_sql::check_metrics,
            ..Default::default()
        };
        let folder = std::path::absolute(folder)?;
        let core = Store::open(&folder, core_options)?;
        Ok(Self { core, location: folder.to_string_lossy().into_owned(), author: Author(author.into()) })
    }

    fn handle(&self, core: onto_core::World) -> Arc<dyn World> {
        Arc::new(EmbeddedWorld { core, author: self.author.clone() })
    }

    /// Whoever can open the folder can read all of it, so a name is looked up in every tenant.
    fn find(&self, name: &str) -> Result<WorldInfo> {
        let worlds = self.worlds()?;
        let named: Vec<_> = worlds.iter().filter(|world| world.name == name).collect();
        match (named.iter().find(|world| world.tenant == DEFAULT_TENANT), named.as_slice()) {
            (Some(world), _) | (None, [world]) => Ok((*world).clone()),
            (None, []) => worlds
                .iter()
                .find(|world| world.id == name)
                .cloned()
                .ok_or_else(|| Error::unknown("world", name, worlds.iter().map(|world| &world.name))),
            (None, _) => Err(Error::invalid(format!("several tenants have a world named '{name}'"))
                .with_hint("give the world's id in place of its name")),
        }
    }
}

impl Service for EmbeddedStore {
    fn location(&self) -> &str {
        &self.location
    }

    fn author(&self) -> &str {
        &self.author.0
    }

    fn create_world(&self, name: &str, description: &str, tenant: Option<&str>) -> Result<Arc<dyn World>> {
        let world = NewWorld {
            name: name.into(),
            description: description.into(),
            tenant: tenant.unwrap_or(DEFAULT_TENANT).into(),
            creator: self.author().into(),
        };
        Ok(self.handle(self.core.create_world(world)?))
    }

    fn world(&self, name: &str) -> Result<Arc<dyn World>> {
        Ok(self.handle(self.core.world_by_id(&self.find(name)?.id)?))
    }

    fn worlds(&self) -> Result<Vec<WorldInfo>> {
        self.core.worlds(None)
    }

    fn delete_world(&self, name: &str) -> Result<()> {
        let world = self.find(name)?;
        self.core.delete_world(&world.tenant, &world.name)
    }

    fn set_world_limit(&self, tenant: Option<&str>, limit: Option<u64>) -> Result<()> {
        self.core.set_world_limit(tenant.unwrap_or(DEFAULT_TENANT), limit)
    }

    fn backup(&self, destination: &Path) -> Result<()> {
        self.core.backup(destination)
    }

    fn io_stats(&self) -> IoStats {
        self.core.cache().stats()
    }
}
