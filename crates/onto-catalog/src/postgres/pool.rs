//! A bounded number of connections, kept for reuse.

use std::sync::Arc;

use onto_model::Result;
use parking_lot::{Condvar, Mutex};

use super::address::Settings;
use super::failure::is_cut_off;
use super::link::Link;

/// For each purpose.
const MAX_IN_USE: usize = 8;
const MAX_IDLE: usize = 8;

/// Each has an allowance of its own. A writer reads while it holds its lock, so waiting writers must not take all.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Statement,
    Transaction,
}

pub(super) struct Pool {
    settings: Arc<Settings>,
    state: Mutex<State>,
    freed: [Condvar; 2],
}

#[derive(Default)]
struct State {
    idle: Vec<Link>,
    in_use: [usize; 2],
}

impl Pool {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { settings, state: Mutex::default(), freed: Default::default() }
    }

    /// Waits for the right to use a connection.
    pub fn borrow(self: Arc<Self>, purpose: Purpose) -> Borrowed {
        let (mut state, purpose) = (self.state.lock(), purpose as usize);
        self.freed[purpose].wait_while(&mut state, |state| state.in_use[purpose] >= MAX_IN_USE);
        state.in_use[purpose] += 1;
        let link = state.idle.pop();
        drop(state);
        Borrowed { pool: self, purpose, link }
    }
}

/// The use of one connection, which is made anew whenever it has been lost.
pub(super) struct Borrowed {
    pool: Arc<Pool>,
    purpose: usize,
    link: Option<Link>,
}

impl Borrowed {
    pub fn with<T>(&mut self, work: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        let link = match self.link.take().filter(Link::is_open) {
            Some(link) => link,
            None => Link::connect(&self.pool.settings)?,
        };
        let result = work(self.link.insert(link));
        if result.as_ref().is_err_and(is_cut_off) {
            // What ended this connection has most likely ended the others.
            self.pool.state.lock().idle.clear();
        }
        result
    }

    /// The present connection, if it has not been lost.
    pub fn open_link(&mut self) -> Option<&mut Link> {
        self.link.as_mut().filter(|link| link.is_open())
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let mut state = self.pool.state.lock();
        state.in_use[self.purpose] -= 1;
        if state.idle.len() < MAX_IDLE {
            state.idle.extend(self.link.take().filter(Link::is_open));
        }
        self.pool.freed[self.purpose].notify_one();
    }
}
