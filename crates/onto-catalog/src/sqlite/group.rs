//! Group commit: writers that arrive together take turns in one transaction, and share its sync of the disk.
//!
//! Each has a savepoint of its own. Whoever finishes with nobody waiting commits for all, and none returns before.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use onto_model::{Error, Result};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::pool::Link;
use super::{SqliteCatalog, SqliteSession};
use crate::{Access, Cell, Row, Session};

/// Bounds how long the first writer waits, and how long other processes are kept from the lock.
const MOST_MEMBERS: usize = 64;

#[derive(Default)]
pub(super) struct Groups {
    state: Mutex<State>,
    turn: Condvar,
    ended: Condvar,
    pub syncs_saved: AtomicU64,
}

#[derive(Default)]
struct State {
    process: u32,
    busy: bool,
    waiting: usize,
    /// The transaction so far, between one writer's turn and the next.
    open: Option<(Link, Group)>,
}

/// The writers whose work is in the open transaction.
#[derive(Default)]
struct Group {
    members: usize,
    outcome: Arc<OnceLock<Result<()>>>,
}

/// One writer's turn in a group's transaction.
pub(super) struct Member<'a> {
    groups: &'a Groups,
    session: SqliteSession<'a>,
    shares: bool,
    /// Absent once the turn is over.
    group: Option<Group>,
}

impl Groups {
    /// Every writer of the process waits here, so that groups in a row cannot keep the others from the lock.
    pub fn join<'a>(&'a self, catalog: &'a SqliteCatalog, access: Access) -> Result<Member<'a>> {
        let (link, group) = self.take_turn().unzip();
        let session = SqliteSession { pool: &catalog.pool, link };
        let shares = access == Access::WriteShared;
        let mut member = Member { groups: self, session, shares, group: Some(Group::default()) };
        match group {
            Some(group) if shares => {
                member.group = Some(group);
                return member.session.execute("SAVEPOINT member", &[]).map(|_| member);
            }
            Some(group) => member.end_group(&group, Ok(())),
            None => {}
        }
        member.session = catalog.start(access)?;
        Ok(member)
    }

    fn take_turn(&self) -> Option<(Link, Group)> {
        let mut state = self.state.lock();
        if state.process != std::process::id() {
            // A transaction inherited across `fork` is the parent's, and closing it would undo part of it.
            std::mem::forget(std::mem::replace(&mut *state, State { process: std::process::id(), ..State::default() }));
        }
        state.waiting += 1;
        self.turn.wait_while(&mut state, |state| state.busy);
        state.waiting -= 1;
        state.busy = true;
        state.open.take()
    }
}

impl Member<'_> {
    /// Keeps or undoes this writer's work, and returns when the group's transaction has ended.
    ///
    /// One that undoes its work waits too: it may have decided by what the others wrote.
    fn finish(&mut self, keep: bool) -> Result<()> {
        let Some(mut group) = self.group.take() else { return Ok(()) };
        let closed = self.close_savepoint(&group, keep);
        group.members += usize::from(keep);
        let outcome = group.outcome.clone();
        let mut state = self.groups.state.lock();
        if self.shares && closed.is_ok() && state.waiting > 0 && (1..MOST_MEMBERS).contains(&group.members) {
            state.open = self.session.link.take().map(|link| (link, group));
        } else {
            MutexGuard::unlocked(&mut state, || self.end_group(&group, closed));
        }
        state.busy = false;
        self.groups.turn.notify_one();
        self.groups.ended.wait_while(&mut state, |_| outcome.get().is_none());
        outcome.get().cloned().unwrap_or_else(|| Err(Error::internal("a group of commits has no outcome")))
    }

    /// It fails if an error has made SQLite undo the whole transaction, and then the whole group fails.
    fn close_savepoint(&self, group: &Group, keep: bool) -> Result<()> {
        if group.members == 0 {
            return Ok(());
        }
        if !keep {
            self.session.execute("ROLLBACK TO member", &[])?;
        }
        self.session.execute("RELEASE member", &[]).map(drop)
    }

    fn end_group(&mut self, group: &Group, intact: Result<()>) {
        group.outcome.get_or_init(|| intact.and_then(|()| self.commit_group(group)));
        self.session.end();
        // Under the lock, so that no member is between its check and its wait.
        let _state = self.groups.state.lock();
        self.groups.ended.notify_all();
    }

    fn commit_group(&self, group: &Group) -> Result<()> {
        if let Some(others) = group.members.checked_sub(1) {
            self.session.execute("COMMIT", &[])?;
            self.groups.syncs_saved.fetch_add(others as u64, Relaxed);
        }
        Ok(())
    }
}

impl Session for Member<'_> {
    fn execute(&self, sql: &str, parameters: &[Cell<'_>]) -> Result<u64> {
        self.session.execute(sql, parameters)
    }

    fn query(&self, sql: &str, parameters: &[Cell<'_>], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.session.query(sql, parameters, each)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.finish(true)
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        // A failure is the other members' to report.
        let _ = self.finish(false);
    }
}
