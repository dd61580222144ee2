//! Published objects: small ones with their content, and files by id and size.

use onto_model::{ObjectId, Result};

use crate::cell::cells;
use crate::{Tx, WorldNumber};

/// A published object, without its content.
#[derive(Clone, Copy, Debug)]
pub struct ObjectRow {
    /// Its id.
    pub id: ObjectId,
    /// Its size in bytes.
    pub size: u64,
    /// Whether its content is in a file.
    pub is_file: bool,
}

impl Tx<'_> {
    /// Records an object, with no content if it is a file. Returns whether it is new.
    pub fn insert_object(&self, world: WorldNumber, id: ObjectId, size: u64, content: Option<&[u8]>) -> Result<bool> {
        let sql = "INSERT INTO objects (world, id, size, content) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING";
        self.changes(sql, cells![world, id, size, content])
    }

    /// Whether an object is published.
    pub fn has_object(&self, world: WorldNumber, id: ObjectId) -> Result<bool> {
        Ok(self.value::<u64>("SELECT count(*) FROM objects WHERE world = ?1 AND id = ?2", cells![world, id])? > 0)
    }

    /// The content of a small object.
    pub fn object_content(&self, world: WorldNumber, id: ObjectId) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT content FROM objects WHERE world = ?1 AND id = ?2 AND content IS NOT NULL";
        self.optional(sql, cells![world, id], |row| row.get(0))
    }

    /// Every object of a world.
    pub fn objects(&self, world: WorldNumber) -> Result<Vec<ObjectRow>> {
        self.all("SELECT id, size, length(content) FROM objects WHERE world = ?1", cells![world], |row| {
            Ok(ObjectRow { id: row.get(0)?, size: row.get(1)?, is_file: row.get::<Option<u64>>(2)?.is_none() })
        })
    }

    /// Forgets an object.
    pub fn delete_object(&self, world: WorldNumber, id: ObjectId) -> Result<()> {
        self.execute("DELETE FROM objects WHERE world = ?1 AND id = ?2", cells![world, id])
    }
}
