//! A transaction that outlives its connection.
//!
//! It remembers its statements and what they gave. If the connection is lost it runs them on a new one, and goes on
//! if they give the same, since its caller would then have decided the same. If the reply to the commit is lost, it
//! first finds out whether that landed.
//!
//! Every commit is synced. Its caller outlives a crash of the server, and would build on a write that the crash undid.

use std::cell::RefCell;
use std::sync::Arc;

use onto_model::{Error, Result};

use super::failure::{is_cut_off, patiently};
use super::link::{Link, random_key};
use super::pool::Borrowed;
use super::statement::{Outcome, Statement};
use crate::cell::cells;
use crate::{Cell, Row, Session, WorldNumber};

/// The first half of the key of each of a store's locks, which keeps stores in one database apart.
pub(super) const LOCK_SPACE: &str = "'ontoworld_store'::regclass::oid::int";

pub(super) struct Transaction(RefCell<State>);

struct State {
    connection: Borrowed,
    /// Begins the transaction, and takes its locks.
    opening: String,
    done: Vec<(Arc<Statement>, Outcome)>,
    /// The connection on which it is open.
    open_on: Option<u64>,
}

impl Transaction {
    /// Waits for the lock of one world, or of the whole store.
    pub fn begin(connection: Borrowed, world: Option<WorldNumber>) -> Result<Self> {
        let locks = match world {
            None => format!("SELECT pg_advisory_xact_lock({LOCK_SPACE}, 0)"),
            Some(world) => format!(
                "SELECT pg_advisory_xact_lock_shared({LOCK_SPACE}, 0); SELECT pg_advisory_xact_lock({LOCK_SPACE}, {})",
                world.lock_key()
            ),
        };
        let mut state = State { connection, opening: format!("BEGIN; {locks}"), done: Vec::new(), open_on: None };
        patiently(|| state.resumed(|_| Ok(())))?;
        Ok(Self(RefCell::new(state)))
    }

    fn run(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<Outcome> {
        let (statement, mut state) = (Arc::new(Statement::new(sql, parameters)?), self.0.borrow_mut());
        let outcome = patiently(|| state.resumed(|link| link.run(&statement)))?;
        state.done.push((statement, outcome.clone()));
        Ok(outcome)
    }
}

impl State {
    /// Does `work` on a connection that has got as far as the transaction has.
    fn resumed<T>(&mut self, work: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        self.connection.with(|link| {
            if self.open_on != Some(link.id) {
                let replayed = link.script(self.opening.clone()).and_then(|()| replay(link, &self.done));
                replayed.inspect_err(|_| link.close())?;
                self.open_on = Some(link.id);
            }
            work(link)
        })
    }

    /// Whether a commit landed. The old transaction holds the locks until it ends, so taking them settles its fate.
    fn has_landed(&mut self, old_link: u64, serial: u64) -> Result<bool> {
        self.connection.with(|link| {
            link.script(format!("{}; ROLLBACK", self.opening)).inspect_err(|_| link.close())?;
            let sql = "SELECT 1 FROM last_writes WHERE link = ?1 AND serial = ?2";
            Ok(!link.query(sql, cells![old_link, serial])?.rows.is_empty())
        })
    }
}

fn replay(link: &mut Link, done: &[(Arc<Statement>, Outcome)]) -> Result<()> {
    for (statement, outcome) in done {
        if link.run(statement)? != *outcome {
            return Err(Error::conflict("the connection to the catalog was lost, and the store changed meanwhile")
                .with_hint("nothing was written; try again"));
        }
    }
    Ok(())
}

impl Session for Transaction {
    fn execute(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<u64> {
        Ok(self.run(sql, parameters)?.changed)
    }

    fn query(&self, sql: &str, parameters: &[Cell<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.run(sql, parameters)?.rows().try_for_each(each)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let (mut state, serial) = (self.0.into_inner(), random_key()?);
        // The connection that was sent the commit, while its fate is unknown.
        let mut in_doubt = None;
        let committed = patiently(|| {
            if let Some(link) = in_doubt {
                if state.has_landed(link, serial)? {
                    return Ok(());
                }
                in_doubt = None;
            }
            state.resumed(|link| {
                // After a failed statement COMMIT alone would roll back and report success. The insert fails instead.
                let sql = format!(
                    "INSERT INTO last_writes VALUES ({}, {serial})
                    ON CONFLICT (link) DO UPDATE SET serial = excluded.serial, time = excluded.time; COMMIT",
                    link.id
                );
                link.script(sql).inspect_err(|error| in_doubt = is_cut_off(error).then_some(link.id))
            })
        });
        match committed {
            Ok(()) => state.open_on = None,
            // Not `Unavailable`, which would invite the caller to repeat it.
            Err(error) if in_doubt.is_some() => {
                return Err(Error::io(error.message)
                    .with_hint("the write may have landed; look at the log before you try again"));
            }
            Err(_) => {}
        }
        committed
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Some(link) = self.connection.open_link()
            && self.open_on == Some(link.id)
            && link.script("ROLLBACK".into()).is_err()
        {
            link.close();
        }
    }
}
