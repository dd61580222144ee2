//! Carrying a world's rows from one catalog to another, a page at a time and without decoding them.

use std::collections::HashMap;

use onto_model::Result;

use crate::cell::{OwnedCell, ToCell, cells, damaged};
use crate::{Tx, WorldNumber};

/// A row may hold a few hundred kilobytes.
const PAGE_ROWS: usize = 128;

/// What is read of a table: `key`, which orders its rows, then `rest`.
#[derive(Debug)]
struct Layout {
    table: &'static str,
    key: &'static [&'static str],
    rest: &'static [&'static str],
}

/// The column that numbers rows. Each catalog gives its own, so it is read but never written.
const NUMBER: &str = "number";

const REFS: Layout = Layout {
    table: "refs",
    key: &[NUMBER],
    rest: &[
        "folded_name",
        "name",
        "type",
        "head",
        "entities",
        "updated_at",
        "id",
        "origin",
        "source",
        "creator",
        "created_at",
        "description",
    ],
};
const SCENARIOS: Layout = Layout { table: "scenarios", key: &["branch"], rest: &["record"] };
const TRANSFORMS: Layout = Layout { table: "transforms", key: &["name"], rest: &["record"] };
const TICKS: Layout = Layout { table: "ticks", key: &["branch", "transform"], rest: &["tick"] };
const COMMITS: Layout = Layout {
    table: "commits",
    key: &["id"],
    rest: &["branch", "manifest", "time", "generation", "parents", "record", "changed_keys"],
};
const OBJECTS: Layout = Layout { table: "objects", key: &["id"], rest: &["size", "content"] };
const RUNS: Layout = Layout { table: "runs", key: &[NUMBER], rest: &["id", "transform", "record"] };
const CHECKPOINTS: Layout = Layout {
    table: "checkpoints",
    key: &["transform", "generation", "commit_id", "fingerprint"],
    rest: &["created_at", "record"],
};

impl Layout {
    fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.key.iter().chain(self.rest).copied()
    }
}

/// Rows on their way to another catalog.
pub struct Page {
    layout: &'static Layout,
    rows: Vec<Vec<OwnedCell>>,
}

/// A place in a table that is too large to read at once.
pub struct Cursor {
    layout: &'static Layout,
    world: WorldNumber,
    /// Leaves out the rows that came after the cursor was made.
    filter: String,
    after: Vec<OwnedCell>,
}

/// A world at one moment: its small tables whole, and how far its large ones reached. Unfinished runs are left out.
pub struct Cut {
    /// The refs, scenarios, transforms and ticks.
    pub pages: Vec<Page>,
    /// The commits, runs and checkpoints. Checkpoints of later commits are among them.
    pub cursors: Vec<Cursor>,
    /// How many ids of types and properties the world had given out.
    pub ids_used: u64,
}

/// The number that each ref of the source has at the destination.
#[derive(Default)]
pub struct Renumbering(HashMap<i64, u64>);

impl Tx<'_> {
    /// Marks a moment in a world. The session must be a writing one, which keeps the world still meanwhile.
    pub fn cut(&self, world: WorldNumber) -> Result<Cut> {
        let whole = |layout, filter: &str| {
            let cursor = Cursor { layout, world, filter: filter.into(), after: Vec::new() };
            self.read_rows(&cursor, "")
        };
        let sql = "SELECT number FROM runs WHERE holder IS NOT NULL AND world = ?1";
        let mut runs = self.cursor_to_now(&RUNS, world)?;
        runs.filter.extend(self.all(sql, cells![world], |row| Ok(format!(" AND number <> {}", row.get::<u64>(0)?)))?);
        let checkpoints = Cursor { layout: &CHECKPOINTS, world, filter: String::new(), after: Vec::new() };
        Ok(Cut {
            pages: vec![
                whole(&REFS, "AND holder IS NULL")?,
                whole(&SCENARIOS, "")?,
                whole(&TRANSFORMS, "")?,
                whole(&TICKS, "")?,
            ],
            cursors: vec![self.cursor_to_now(&COMMITS, world)?, runs, checkpoints],
            ids_used: self.value("SELECT next_id - 1 FROM worlds WHERE number = ?1", cells![world])?,
        })
    }

    /// The start of the objects that a world has by now.
    pub fn object_cursor(&self, world: WorldNumber) -> Result<Cursor> {
        self.cursor_to_now(&OBJECTS, world)
    }

    fn cursor_to_now(&self, layout: &'static Layout, world: WorldNumber) -> Result<Cursor> {
        let sql = format!("SELECT coalesce(max(number), 0) FROM {} WHERE world = ?1", layout.table);
        let last: u64 = self.value(&sql, cells![world])?;
        // The sum keeps the planner on the index of the key.
        Ok(Cursor { layout, world, filter: format!("AND number + 0 <= {last}"), after: Vec::new() })
    }

    /// The next rows, or `None` at the end.
    pub fn next_page(&self, cursor: &mut Cursor) -> Result<Option<Page>> {
        let page = self.read_rows(cursor, &format!("LIMIT {PAGE_ROWS}"))?;
        let Some(last) = page.rows.last() else { return Ok(None) };
        cursor.after = last.iter().take(cursor.layout.key.len()).cloned().collect();
        Ok(Some(page))
    }

    fn read_rows(&self, cursor: &Cursor, limit: &str) -> Result<Page> {
        let Cursor { layout, world, filter, after } = cursor;
        let (columns, key) = (layout.columns().collect::<Vec<_>>(), layout.key.join(", "));
        let start = if after.is_empty() { String::new() } else { format!("AND ({key}) > ({})", marks(after.len())) };
        let (listed, table) = (columns.join(", "), layout.table);
        let sql = format!("SELECT {listed} FROM {table} WHERE world = ?1 {filter} {start} ORDER BY {key} {limit}");
        let parameters: Vec<_> = [world.to_cell()].into_iter().chain(after.iter().map(OwnedCell::to_cell)).collect();
        let rows = self.all(&sql, &parameters, |row| {
            (0..columns.len()).map(|column| row.cell(column).map(OwnedCell::from)).collect()
        })?;
        Ok(Page { layout, rows })
    }

    /// Adds another catalog's rows to a world. The refs must come before the commits.
    pub fn insert_page(&self, world: WorldNumber, page: Page, refs: &mut Renumbering) -> Result<()> {
        let Page { layout, rows } = page;
        let columns: Vec<_> = layout.columns().filter(|column| *column != NUMBER).collect();
        let (table, listed) = (layout.table, columns.join(", "));
        let sql = format!("INSERT INTO {table} (world, {listed}) VALUES (?1, {})", marks(columns.len()));
        for mut row in rows {
            if let (true, [_, OwnedCell::Integer(branch), ..]) = (table == COMMITS.table, row.as_mut_slice()) {
                *branch = i64::try_from(self.renumber(world, *branch, refs)?).map_err(damaged)?;
            }
            let written = layout.columns().zip(&row).filter(|(column, _)| *column != NUMBER);
            let parameters: Vec<_> =
                [world.to_cell()].into_iter().chain(written.map(|(_, value)| value.to_cell())).collect();
            match row.first() {
                Some(OwnedCell::Integer(old)) if table == REFS.table => {
                    refs.0.insert(*old, self.value(&format!("{sql} RETURNING number"), &parameters)?);
                }
                _ => self.execute(&sql, &parameters)?,
            }
        }
        Ok(())
    }

    /// A deleted branch's commits still share its number, so it needs one here that no other ref will ever get.
    fn renumber(&self, world: WorldNumber, old: i64, refs: &mut Renumbering) -> Result<u64> {
        if let Some(new) = refs.0.get(&old) {
            return Ok(*new);
        }
        let new: u64 = self.value(
            "INSERT INTO refs (world, folded_name, name, type, head, entities, updated_at, id, origin, creator,
            created_at, description) VALUES (?1, '', '', 'retired', ?2, 0, 0, '', ?2, '', 0, '') RETURNING number",
            cells![world, Vec::<u8>::new()],
        )?;
        self.execute("DELETE FROM refs WHERE number = ?1", cells![new])?;
        refs.0.insert(old, new);
        Ok(new)
    }
}

/// This many parameters, after the world's.
fn marks(count: usize) -> String {
    (2..count + 2).map(|place| format!("?{place}")).collect::<Vec<_>>().join(", ")
}
