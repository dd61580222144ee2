//! A session with typed access to the tables.

use onto_model::Result;

use crate::cell::{FromCell, damaged};
use crate::{Access, Catalog, Cell, Row, Session, WorldNumber};

/// Typed access to the catalog's tables. Dropping it without [`Tx::commit`] undoes its writes.
pub struct Tx<'a> {
    session: Box<dyn Session + 'a>,
}

impl<'a> Tx<'a> {
    /// Starts a session.
    pub fn begin(catalog: &'a dyn Catalog, access: Access) -> Result<Self> {
        Ok(Self { session: catalog.begin(access)? })
    }

    /// Starts a session that keeps to one world.
    pub fn begin_in(catalog: &'a dyn Catalog, world: WorldNumber, access: Access) -> Result<Self> {
        Ok(Self { session: catalog.begin_in(world, access)? })
    }

    /// Makes the writes visible. After an error they may or may not have landed.
    pub fn commit(self) -> Result<()> {
        self.session.commit()
    }

    pub(crate) fn execute(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<()> {
        self.session.execute(sql, parameters).map(drop)
    }

    /// Whether the statement changed any row.
    pub(crate) fn changes(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<bool> {
        Ok(self.session.execute(sql, parameters)? > 0)
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        parameters: &[Cell<'_>],
        decode: impl Fn(&dyn Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.session.query(sql, parameters, &mut |row| decode(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// The row of a query that has at most one.
    pub(crate) fn optional<T>(
        &self,
        sql: &str,
        parameters: &[Cell<'_>],
        decode: impl Fn(&dyn Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, parameters, decode)?.pop())
    }

    /// The one value of a query that always has one.
    pub(crate) fn value<T: FromCell>(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<T> {
        self.optional(sql, parameters, |row| row.get(0))?.ok_or_else(|| damaged("it is missing"))
    }
}
