//! Commits, their manifests' ids, and the ref log.

use chrono::{DateTime, Utc};
use onto_model::records::RefLogEntry;
use onto_model::{Commit, CommitId, ObjectId, Result};

use crate::cell::{cells, to_json};
use crate::{RefNumber, Tx, WorldNumber};

/// A commit with the manifest that it has at present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    /// The commit.
    pub commit: CommitId,
    /// Its manifest; `None` once `gc` has pruned it.
    pub manifest: Option<ObjectId>,
}

/// A commit's place in the graph.
#[derive(Clone, Debug)]
pub struct CommitNode {
    /// Its id.
    pub id: CommitId,
    /// Its manifest; `None` once `gc` has pruned it.
    pub manifest: Option<ObjectId>,
    /// Its time.
    pub time: DateTime<Utc>,
    /// Its generation.
    pub generation: u64,
    /// Its parents.
    pub parents: Vec<CommitId>,
}

/// A commit to be stored.
pub struct NewCommitRow<'a> {
    /// The commit.
    pub commit: &'a Commit,
    /// Its manifest.
    pub manifest: ObjectId,
    /// The branch that it moves, which makes it an entry of that branch's log.
    pub branch: Option<RefNumber>,
    /// The keys that it changed, in the core's encoding.
    pub changed_keys: Option<&'a [u8]>,
}

impl Tx<'_> {
    /// Adds a commit. One that is there already takes the new manifest, which holds the same data.
    pub fn insert_commit(&self, world: WorldNumber, row: &NewCommitRow<'_>) -> Result<()> {
        let NewCommitRow { commit, manifest, branch, changed_keys } = row;
        let Commit { id, time, generation, .. } = commit;
        let parents: Vec<u8> = commit.parents.iter().flat_map(|parent| parent.0).collect();
        self.execute(
            "INSERT INTO commits (world, id, manifest, branch, time, generation, parents, record, changed_keys)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (world, id) DO UPDATE SET manifest = ?3",
            cells![world, id, manifest, branch, time, generation, parents, to_json(commit)?, changed_keys],
        )
    }

    /// The commit with this id.
    pub fn commit_record(&self, world: WorldNumber, id: CommitId) -> Result<Option<Commit>> {
        self.optional("SELECT record FROM commits WHERE world = ?1 AND id = ?2", cells![world, id], |row| row.json(0))
    }

    /// A commit's present manifest.
    pub fn commit_version(&self, world: WorldNumber, commit: CommitId) -> Result<Option<Version>> {
        let sql = "SELECT manifest FROM commits WHERE world = ?1 AND id = ?2";
        self.optional(sql, cells![world, commit], |row| Ok(Version { commit, manifest: row.get(0)? }))
    }

    /// The keys that a commit changed, if they are kept.
    pub fn changed_keys(&self, world: WorldNumber, id: CommitId) -> Result<Option<Vec<u8>>> {
        self.optional(
            "SELECT changed_keys FROM commits WHERE world = ?1 AND id = ?2 AND changed_keys IS NOT NULL",
            cells![world, id],
            |row| row.get(0),
        )
    }

    /// The first `limit` commits whose ids lie from `low` to `high`.
    pub fn commits_in_range(
        &self,
        world: WorldNumber,
        low: CommitId,
        high: CommitId,
        limit: u64,
    ) -> Result<Vec<CommitId>> {
        let sql = "SELECT id FROM commits WHERE world = ?1 AND id BETWEEN ?2 AND ?3 ORDER BY id LIMIT ?4";
        self.all(sql, cells![world, low, high, limit], |row| row.get(0))
    }

    /// Every commit of a world, children before parents.
    pub fn commit_graph(&self, world: WorldNumber) -> Result<Vec<CommitNode>> {
        let sql = "SELECT id, manifest, time, generation, parents FROM commits WHERE world = ?1";
        let mut nodes = self.all(sql, cells![world], |row| {
            let parents = row.get::<Vec<u8>>(4)?.as_chunks().0.iter().copied().map(CommitId).collect();
            Ok(CommitNode {
                id: row.get(0)?,
                manifest: row.get(1)?,
                time: row.get(2)?,
                generation: row.get(3)?,
                parents,
            })
        })?;
        nodes.sort_unstable_by_key(|node| std::cmp::Reverse((node.generation, node.id)));
        Ok(nodes)
    }

    /// How many commits a world has, and how many of them are not pruned.
    pub fn commit_counts(&self, world: WorldNumber) -> Result<(u64, u64)> {
        let sql = "SELECT count(*), count(manifest) FROM commits WHERE world = ?1";
        Ok(self.optional(sql, cells![world], |row| Ok((row.get(0)?, row.get(1)?)))?.unwrap_or_default())
    }

    /// Gives a commit another manifest, if it still has the old one.
    pub fn swap_manifest(&self, world: WorldNumber, old: Version, new: ObjectId) -> Result<bool> {
        let sql = "UPDATE commits SET manifest = ?4 WHERE world = ?1 AND id = ?2 AND manifest = ?3";
        self.changes(sql, cells![world, old.commit, old.manifest, new])
    }

    /// Drops a commit's data, and keeps its place in the graph.
    pub fn prune_commit(&self, world: WorldNumber, id: CommitId) -> Result<()> {
        let sql = "UPDATE commits SET manifest = NULL, changed_keys = NULL WHERE world = ?1 AND id = ?2";
        self.execute(sql, cells![world, id])
    }

    /// Removes a commit that has no children.
    pub fn delete_commit(&self, world: WorldNumber, id: CommitId) -> Result<()> {
        self.execute("DELETE FROM commits WHERE world = ?1 AND id = ?2", cells![world, id])
    }

    /// The first move after `time` of the branch that `commit` moved, whether or not that branch still exists.
    pub fn first_move_after(
        &self,
        world: WorldNumber,
        commit: CommitId,
        time: DateTime<Utc>,
    ) -> Result<Option<CommitId>> {
        self.optional(
            "SELECT id FROM commits WHERE branch = (SELECT branch FROM commits WHERE world = ?1 AND id = ?2)
            AND time > ?3 ORDER BY time LIMIT 1",
            cells![world, commit, time],
            |row| row.get(0),
        )
    }

    /// A branch's moves, newest first.
    pub fn ref_log(&self, branch: RefNumber) -> Result<Vec<RefLogEntry>> {
        let sql = "SELECT time, id FROM commits WHERE branch = ?1 ORDER BY time DESC";
        self.all(sql, cells![branch], |row| Ok(RefLogEntry { time: row.get(0)?, commit: row.get(1)? }))
    }
}
