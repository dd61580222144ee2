//! Branches, releases and scenarios.

use chrono::{DateTime, Utc};
use onto_model::records::{BranchKind, Scenario};
use onto_model::{CommitId, Result};

use super::fold;
use crate::cell::{cells, stored_as, to_json};
use crate::{Row, Tx, Version, WorldNumber};

/// Tells a ref from every other that the catalog ever had, whatever their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RefNumber(i64);

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefType {
    /// A name that moves.
    Branch(BranchKind),
    /// A name that never moves.
    Release,
    /// The name of a deleted release, kept so that it is not used again.
    Retired,
}

impl RefType {
    fn as_str(self) -> &'static str {
        match self {
            Self::Branch(kind) => kind.as_str(),
            Self::Release => "release",
            Self::Retired => "retired",
        }
    }

    fn parse(text: &str) -> Option<Self> {
        match text {
            "release" => Some(Self::Release),
            "retired" => Some(Self::Retired),
            kind => kind.parse().ok().map(Self::Branch),
        }
    }
}

stored_as!(RefNumber, Integer, |number| number.0, |number| Some(RefNumber(number)));
stored_as!(RefType, Text, |kind| kind.as_str(), |text| RefType::parse(text));

/// A branch or release as stored.
#[derive(Clone, Debug)]
pub struct RefRow {
    /// Given by the catalog; ignored on insert.
    pub number: RefNumber,
    /// A UUID.
    pub id: String,
    /// Its name.
    pub name: String,
    /// What it stands for.
    pub kind: RefType,
    /// The commit that it points to.
    pub head: CommitId,
    /// The commit that it pointed to at first.
    pub origin: CommitId,
    /// The rows at its head.
    pub entities: u64,
    /// The ref that it was made from, as given.
    pub source: Option<String>,
    /// Free text.
    pub description: String,
    /// Who made it.
    pub creator: String,
    /// When it was made.
    pub created_at: DateTime<Utc>,
    /// When it last moved.
    pub updated_at: DateTime<Utc>,
    /// For a run's branch, the lease of the run's process.
    pub holder: Option<String>,
}

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT number, id, name, type, head, origin, entities, source, description, creator, created_at,
            updated_at, holder FROM refs ",
            $rest
        )
    };
}

fn decode(row: &dyn Row) -> Result<RefRow> {
    Ok(RefRow {
        number: row.get(0)?,
        id: row.get(1)?,
        name: row.get(2)?,
        kind: row.get(3)?,
        head: row.get(4)?,
        origin: row.get(5)?,
        entities: row.get(6)?,
        source: row.get(7)?,
        description: row.get(8)?,
        creator: row.get(9)?,
        created_at: row.get(10)?,
        updated_at: row.get(11)?,
        holder: row.get(12)?,
    })
}

impl Tx<'_> {
    /// The ref that holds this name, in any letter case.
    pub fn ref_named(&self, world: WorldNumber, name: &str) -> Result<Option<RefRow>> {
        self.optional(select!("WHERE world = ?1 AND folded_name = ?2"), cells![world, fold(name)], decode)
    }

    /// What the branch or release of exactly this name points to, in one statement.
    pub fn ref_version(&self, world: WorldNumber, name: &str) -> Result<Option<(RefType, Version)>> {
        self.optional(
            "SELECT r.type, c.id, c.manifest FROM refs r JOIN commits c ON c.world = r.world AND c.id = r.head
            WHERE r.world = ?1 AND r.folded_name = ?2 AND r.name = ?3 AND r.type <> 'retired'",
            cells![world, fold(name), name],
            |row| Ok((row.get(0)?, Version { commit: row.get(1)?, manifest: row.get(2)? })),
        )
    }

    /// A world's branches and releases, in order of name.
    pub fn refs(&self, world: WorldNumber) -> Result<Vec<RefRow>> {
        self.all(select!("WHERE world = ?1 AND type <> 'retired' ORDER BY folded_name"), cells![world], decode)
    }

    /// The number of branches, the number of releases, and the rows on the largest branch, leaving out runs' branches.
    pub fn ref_usage(&self, world: WorldNumber) -> Result<(u64, u64, u64)> {
        let sql = "SELECT count(*) FILTER (WHERE type <> 'release'), count(*) FILTER (WHERE type = 'release'),
            coalesce(max(entities) FILTER (WHERE type <> 'release'), 0)
            FROM refs WHERE world = ?1 AND type IN ('branch', 'scenario', 'release')";
        Ok(self.optional(sql, cells![world], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?.unwrap_or_default())
    }

    /// Adds a ref whose name is free.
    pub fn insert_ref(&self, world: WorldNumber, row: &RefRow) -> Result<RefNumber> {
        let RefRow { id, name, kind, head, origin, entities, source, description, creator, holder, .. } = row;
        self.value(
            "INSERT INTO refs (world, id, name, folded_name, type, head, origin, entities, source, description, creator,
            created_at, updated_at, holder) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
            RETURNING number",
            cells![
                world, id, name, fold(name), kind, head, origin, entities, source, description, creator,
                row.created_at, row.updated_at, holder
            ],
        )
    }

    /// Points a branch at another commit.
    pub fn move_ref(&self, number: RefNumber, head: CommitId, entities: u64, time: DateTime<Utc>) -> Result<()> {
        let sql = "UPDATE refs SET head = ?2, entities = ?3, updated_at = ?4 WHERE number = ?1";
        self.execute(sql, cells![number, head, entities, time])
    }

    /// Removes a ref, and frees its name.
    pub fn delete_ref(&self, number: RefNumber) -> Result<()> {
        self.execute("DELETE FROM refs WHERE number = ?1", cells![number])
    }

    /// Removes a ref, and keeps its name taken.
    pub fn retire_ref(&self, number: RefNumber) -> Result<()> {
        self.execute("UPDATE refs SET type = 'retired' WHERE number = ?1", cells![number])
    }

    /// Removes the refs of one process's runs, in every world.
    pub fn delete_refs_held_by(&self, holder: &str) -> Result<()> {
        self.execute("DELETE FROM refs WHERE holder = ?1", cells![holder])
    }

    /// The latest scenario that had this branch.
    pub fn scenario(&self, world: WorldNumber, branch: &str) -> Result<Option<Scenario>> {
        let sql = "SELECT record FROM scenarios WHERE world = ?1 AND branch = ?2";
        self.optional(sql, cells![world, branch], |row| row.json(0))
    }

    /// A world's scenarios of every status, in order of name.
    pub fn scenarios(&self, world: WorldNumber) -> Result<Vec<Scenario>> {
        self.all("SELECT record FROM scenarios WHERE world = ?1 ORDER BY branch", cells![world], |row| row.json(0))
    }

    /// Adds a scenario, or replaces the one of its name.
    pub fn put_scenario(&self, world: WorldNumber, scenario: &Scenario) -> Result<()> {
        let sql = "INSERT INTO scenarios VALUES (?1, ?2, ?3) ON CONFLICT (world, branch) DO UPDATE SET record = ?3";
        self.execute(sql, cells![world, scenario.branch, to_json(scenario)?])
    }
}
