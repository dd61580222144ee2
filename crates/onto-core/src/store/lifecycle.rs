//! Creating, finding and deleting worlds.
//!
//! Creation and deletion each take two catalog transactions, with the work on the folder between them. The first
//! names a lease, so that if the process dies another can tell, and finish the job.

use onto_catalog::{Access, Tx, WorldRow};
use onto_model::records::{NewWorld, WorldInfo, WorldStatus};
use onto_model::{Error, Result};

use crate::refs::names::check_world_name;
use crate::{Store, World};

impl Store {
    /// Makes a world whose `main` has one empty commit.
    pub fn create_world(&self, new: NewWorld) -> Result<World> {
        check_world_name(&new.name)?;
        let NewWorld { name, description, tenant, creator } = new;
        let (id, created_at) = (uuid::Uuid::now_v7().to_string(), self.now());
        let status = WorldStatus::Creating;
        let info = WorldInfo { id, name, description, tenant, creator, status, suspension: None, created_at };
        self.make_world(&info, |world| world.activate(&info))
    }

    /// Adds a world that is being created, and has `fill` make it active. If that fails, the world is removed.
    pub(super) fn make_world(&self, info: &WorldInfo, fill: impl FnOnce(&World) -> Result<()>) -> Result<World> {
        self.try_to_clean_up();
        let holder = self.leases().new_holder()?;
        let tx = self.begin(Access::Write)?;
        check_room_for(&tx, info)?;
        let number = tx.insert_world(info, holder.name())?;
        tx.commit()?;

        let world = World::new(self.clone(), number, info);
        let made = self.0.home.make_room(&info.id).and_then(|()| fill(&world));
        if made.is_err() {
            drop(holder);
            self.try_to_clean_up();
        }
        made.map(|()| world)
    }

    /// The tenant's world of this name.
    pub fn world(&self, tenant: &str, name: &str) -> Result<World> {
        let row = find(&self.begin(Access::Read)?, tenant, name)?;
        self.open_world(row)
    }

    /// The world with this id.
    pub fn world_by_id(&self, id: &str) -> Result<World> {
        let row = self.begin(Access::Read)?.world_by_id(id)?;
        self.open_world(row.ok_or_else(|| Error::not_found(format!("no world has the id '{id}'")))?)
    }

    fn open_world(&self, row: WorldRow) -> Result<World> {
        let world = World::new(self.clone(), row.number, &row.info);
        world.check_usable(row.info.status).map(|()| world)
    }

    /// The worlds of one tenant, or of all, in order of name. Deleted ones are left out.
    pub fn worlds(&self, tenant: Option<&str>) -> Result<Vec<WorldInfo>> {
        self.try_to_clean_up();
        Ok(self.begin(Access::Read)?.worlds(tenant)?.into_iter().map(|row| row.info).collect())
    }

    /// Deletes a world with all its history, and frees its files and its name.
    pub fn delete_world(&self, tenant: &str, name: &str) -> Result<()> {
        let holder = self.leases().new_holder()?;
        let tx = self.begin(Access::Write)?;
        let row = find(&tx, tenant, name)?;
        self.record_attempt(&tx, None)?;
        self.remove_world(tx, &row, holder.name())
    }

    /// Takes a world, as read in `tx`, through `Deleting` to `Deleted`.
    pub(super) fn remove_world(&self, tx: Tx<'_>, row: &WorldRow, holder: &str) -> Result<()> {
        tx.set_world_status(row.number, WorldStatus::Deleting, Some(holder))?;
        tx.purge_world(row.number)?;
        tx.commit()?;

        let files = self.files(&row.info.id);
        files.delete_all(&files.list()?)?;
        self.0.home.remove(&row.info.id)?;

        let tx = self.begin(Access::Write)?;
        tx.set_world_status(row.number, WorldStatus::Deleted, None)?;
        tx.commit()?;
        self.try_to_reclaim_space();
        Ok(())
    }

    /// The most worlds that a tenant may have.
    pub fn world_limit(&self, tenant: &str) -> Result<Option<u64>> {
        self.begin(Access::Read)?.world_limit(tenant)
    }

    /// Sets or lifts the limit on a tenant's worlds. Worlds that exist stay.
    pub fn set_world_limit(&self, tenant: &str, limit: Option<u64>) -> Result<()> {
        let tx = self.begin(Access::Write)?;
        tx.set_world_limit(tenant, limit)?;
        tx.commit()
    }
}

fn find(tx: &Tx<'_>, tenant: &str, name: &str) -> Result<WorldRow> {
    match tx.world_named(tenant, name)? {
        Some(row) if row.info.name == name => Ok(row),
        _ => Err(Error::unknown("world", name, tx.worlds(Some(tenant))?.into_iter().map(|row| row.info.name))),
    }
}

fn check_room_for(tx: &Tx<'_>, new: &WorldInfo) -> Result<()> {
    if let Some(taken) = tx.world_named(&new.tenant, &new.name)? {
        return Err(Error::already_exists(format!("a world named '{}' already exists", taken.info.name))
            .with_hint("choose another name; names must differ by more than letter case"));
    }
    match tx.world_limit(&new.tenant)? {
        Some(limit) if tx.worlds(Some(&new.tenant))?.len() as u64 >= limit => {
            Err(Error::quota(format!("tenant '{}' has reached its limit of {limit} worlds", new.tenant))
                .with_hint("delete a world, or raise the limit"))
        }
        _ => Ok(()),
    }
}
