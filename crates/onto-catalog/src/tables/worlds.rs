//! Worlds and tenants.

use chrono::{DateTime, Utc};
use onto_model::Result;
use onto_model::records::{QuotaLimits, Suspension, WorldInfo, WorldStatus};

use super::fold;
use crate::cell::{cells, damaged, stored_as};
use crate::{Row, Tx};

/// A world's short name within one catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WorldNumber(i64);

impl WorldNumber {
    /// A positive number that names its lock.
    pub(crate) fn lock_key(self) -> i64 {
        self.0.rem_euclid(i32::MAX.into()) + 1
    }
}

stored_as!(WorldNumber, Integer, |number| number.0, |number| Some(WorldNumber(number)));
stored_as!(WorldStatus, Text, |status| status.as_str(), |text| text.parse().ok());
stored_as!(Suspension, Text, |cause| cause.as_str(), |text| text.parse().ok());

/// A world as stored.
#[derive(Clone, Debug)]
pub struct WorldRow {
    /// Its short name.
    pub number: WorldNumber,
    /// What users see.
    pub info: WorldInfo,
    /// The lease of the process that is creating or deleting it.
    pub holder: Option<String>,
}

/// The part of a world that every write checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorldState {
    /// Where it is in its life.
    pub status: WorldStatus,
    /// Why it is suspended.
    pub suspension: Option<Suspension>,
    /// Its quota.
    pub limits: QuotaLimits,
    /// The sum of the sizes of its objects.
    pub storage_bytes: u64,
    /// `gc` may have removed any unpublished file older than this.
    pub swept_before: DateTime<Utc>,
}

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT number, id, name, description, tenant, creator, status, suspension, created_at, holder FROM worlds ",
            $rest
        )
    };
}

fn decode(row: &dyn Row) -> Result<WorldRow> {
    let info = WorldInfo {
        id: row.get(1)?,
        name: row.get(2)?,
        description: row.get(3)?,
        tenant: row.get(4)?,
        creator: row.get(5)?,
        status: row.get(6)?,
        suspension: row.get(7)?,
        created_at: row.get(8)?,
    };
    Ok(WorldRow { number: row.get(0)?, info, holder: row.get(9)? })
}

impl Tx<'_> {
    /// The world with this id, even a deleted one.
    pub fn world_by_id(&self, id: &str) -> Result<Option<WorldRow>> {
        self.optional(select!("WHERE id = ?1"), cells![id], decode)
    }

    /// The world that holds this name, in any letter case.
    pub fn world_named(&self, tenant: &str, name: &str) -> Result<Option<WorldRow>> {
        self.optional(select!("WHERE tenant = ?1 AND folded_name = ?2"), cells![tenant, fold(name)], decode)
    }

    /// The worlds that are not deleted, of one tenant or of all.
    pub fn worlds(&self, tenant: Option<&str>) -> Result<Vec<WorldRow>> {
        let sql = select!("WHERE folded_name IS NOT NULL AND (?1 IS NULL OR tenant = ?1) ORDER BY tenant, folded_name");
        self.all(sql, cells![tenant], decode)
    }

    /// The worlds that a process is creating or deleting.
    pub fn held_worlds(&self) -> Result<Vec<WorldRow>> {
        self.all(select!("WHERE holder IS NOT NULL"), &[], decode)
    }

    /// Adds a world with no limits.
    pub fn insert_world(&self, info: &WorldInfo, holder: &str) -> Result<WorldNumber> {
        let WorldInfo { id, tenant, name, creator, created_at, status, description, .. } = info;
        self.value(
            "INSERT INTO worlds (id, tenant, name, folded_name, creator, created_at, holder, status, description)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) RETURNING number",
            cells![id, tenant, name, fold(name), creator, created_at, holder, status, description],
        )
    }

    /// Moves a world to another stage of its life. The last one frees its name.
    pub fn set_world_status(&self, world: WorldNumber, status: WorldStatus, holder: Option<&str>) -> Result<()> {
        let sql = "UPDATE worlds SET status = ?2, suspension = NULL, holder = ?3,
            folded_name = CASE WHEN ?2 = 'DELETED' THEN NULL ELSE folded_name END WHERE number = ?1";
        self.execute(sql, cells![world, status, holder])
    }

    /// Replaces a world's description.
    pub fn set_world_description(&self, world: WorldNumber, description: &str) -> Result<()> {
        self.execute("UPDATE worlds SET description = ?2 WHERE number = ?1", cells![world, description])
    }

    /// Removes every row of a world but its own.
    pub fn purge_world(&self, world: WorldNumber) -> Result<()> {
        for table in ["refs", "commits", "objects", "scenarios", "runs", "checkpoints", "transforms", "ticks"] {
            self.execute(&format!("DELETE FROM {table} WHERE world = ?1"), cells![world])?;
        }
        self.execute("UPDATE worlds SET storage_bytes = 0 WHERE number = ?1", cells![world])
    }

    /// A world's status, limits and stored bytes.
    pub fn world_state(&self, world: WorldNumber) -> Result<WorldState> {
        let sql = "SELECT status, suspension, max_branches, max_releases, max_entities, max_storage_bytes,
            storage_bytes, swept_before FROM worlds WHERE number = ?1";
        let state = self.optional(sql, cells![world], |row| {
            Ok(WorldState {
                status: row.get(0)?,
                suspension: row.get(1)?,
                limits: QuotaLimits {
                    branches: row.get(2)?,
                    releases: row.get(3)?,
                    entities: row.get(4)?,
                    storage_bytes: row.get(5)?,
                },
                storage_bytes: row.get(6)?,
                swept_before: row.get(7)?,
            })
        })?;
        state.ok_or_else(|| damaged("a world is missing"))
    }

    /// Replaces what [`Tx::world_state`] gives.
    pub fn set_world_state(&self, world: WorldNumber, state: &WorldState) -> Result<()> {
        let WorldState { status, suspension, limits, storage_bytes: stored, swept_before } = state;
        let QuotaLimits { branches, releases, entities, storage_bytes } = limits;
        self.execute(
            "UPDATE worlds SET status = ?2, suspension = ?3, max_branches = ?4, max_releases = ?5, max_entities = ?6,
            max_storage_bytes = ?7, storage_bytes = ?8, swept_before = ?9 WHERE number = ?1",
            cells![world, status, suspension, branches, releases, entities, storage_bytes, stored, swept_before],
        )
    }

    /// Takes `count` numbers from the world's counter of type and property ids, and returns the first.
    pub fn allot_ids(&self, world: WorldNumber, count: u64) -> Result<u64> {
        let sql = "UPDATE worlds SET next_id = next_id + ?2 WHERE number = ?1 RETURNING next_id - ?2";
        self.value(sql, cells![world, count])
    }

    /// The most worlds that a tenant may have.
    pub fn world_limit(&self, tenant: &str) -> Result<Option<u64>> {
        self.value("SELECT max(max_worlds) FROM tenants WHERE name = ?1", cells![tenant])
    }

    /// Sets or lifts the limit on a tenant's worlds.
    pub fn set_world_limit(&self, tenant: &str, limit: Option<u64>) -> Result<()> {
        let sql = "INSERT INTO tenants VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET max_worlds = ?2";
        self.execute(sql, cells![tenant, limit])
    }
}
