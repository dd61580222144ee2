//! How a process shows other machines that it is at work, and what it is using.
//!
//! It keeps one connection, on which each of its holders is an advisory lock. PostgreSQL frees those when the
//! connection ends or falls silent. Claims are rows that count while their holder's lock is held.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use onto_model::{Error, Result};
use parking_lot::Mutex;

use super::address::Settings;
use super::failure::patiently;
use super::link::{Link, random_key};
use crate::cell::cells;

/// A claim stays for one to two of these after its last use, so that a run of reads makes it only once.
const TICK: Duration = Duration::from_millis(100);
const LONGEST_SILENCE: Duration = Duration::from_secs(1);
/// How long closing a store waits for the server.
const FAREWELL: Duration = Duration::from_secs(1);

const REMOVE_DEAD_CLAIMS: &str = "DELETE FROM claims WHERE (holder, claim) IN (
    SELECT holder, claim FROM claims WHERE holder NOT IN (SELECT holder FROM live_holders) FOR UPDATE SKIP LOCKED
)";

/// One process's holders and claims. They end when this and every [`Held`] from it are dropped.
pub struct Presence(Arc<Shared>);

/// A holder, a claim or a lock, which lasts until this is dropped.
pub struct Held {
    process: u32,
    release: Option<Box<dyn FnOnce() + Send + Sync>>,
}

struct Shared {
    settings: Arc<Settings>,
    /// The holder that stands for the process itself.
    own: u64,
    /// Locked before `wanted`, and for as long as the server takes.
    line: Mutex<Line>,
    wanted: Mutex<Wanted>,
}

struct Line {
    link: Option<Link>,
    last_heard: Instant,
    ended: bool,
}

/// What the server should know, and is told again after a lost connection.
#[derive(Default)]
struct Wanted {
    holders: HashSet<u64>,
    claims: HashMap<Vec<u8>, Claim>,
}

struct Claim {
    users: usize,
    stored: bool,
    last_used: Instant,
}

impl Presence {
    pub(super) fn start(settings: &Arc<Settings>) -> Result<Self> {
        let line = Mutex::new(Line { link: None, last_heard: Instant::now(), ended: false });
        let shared =
            Arc::new(Shared { settings: settings.clone(), own: random_key()?, line, wanted: Mutex::default() });
        patiently(|| shared.on_line(|_| Ok(())))?;
        let weak = Arc::downgrade(&shared);
        std::thread::Builder::new().name("onto-leases".into()).spawn(move || keep_up(&weak))?;
        Ok(Self(shared))
    }

    /// The holder that lives as long as this does.
    pub fn own_holder(&self) -> u64 {
        self.0.own
    }

    /// A holder for one piece of work.
    pub fn new_holder(self: Arc<Self>) -> Result<(u64, Held)> {
        let holder = random_key()?;
        patiently(|| {
            self.0.on_line(|link| {
                link.script(lock(holder))?;
                self.0.wanted.lock().holders.insert(holder);
                Ok(())
            })
        })?;
        let release = move || {
            let mut line = self.0.line.lock();
            self.0.wanted.lock().holders.remove(&holder);
            line.send_or_close(format!("SELECT pg_advisory_unlock_shared({holder})"));
        };
        Ok((holder, Held::new(release)))
    }

    /// Announces a claim. One that this process has just made costs no round trip.
    pub fn claim(self: Arc<Self>, claim: &[u8]) -> Result<Held> {
        let shared = self.0.clone();
        let mut wanted = shared.wanted.lock();
        let entry = wanted.claims.entry(claim.into());
        let entry = entry.or_insert(Claim { users: 0, stored: false, last_used: Instant::now() });
        entry.users += 1;
        let stored = entry.stored;
        drop(wanted);

        let key = claim.to_vec();
        let held = Held::new(move || {
            if let Some(entry) = self.0.wanted.lock().claims.get_mut(&key) {
                (entry.users, entry.last_used) = (entry.users - 1, Instant::now());
            }
        });
        if !stored {
            patiently(|| shared.on_line(|link| shared.store(link, claim)))?;
        }
        Ok(held)
    }

    /// Withdraws at once the claims that nothing uses.
    pub(super) fn withdraw_unused(&self) -> Result<()> {
        patiently(|| self.0.on_line(|link| self.0.withdraw(link, Duration::ZERO)))
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let Some(mut line) = self.0.line.try_lock_for(FAREWELL) else { return };
        // Closing would do, but the next process may look before the server has noticed.
        line.link.iter_mut().for_each(|link| link.timeout = FAREWELL);
        line.send_or_close("SELECT pg_advisory_unlock_all()".into());
        (line.link, line.ended) = (None, true);
    }
}

impl Line {
    fn send_or_close(&mut self, sql: String) {
        self.link.take_if(|link| link.script(sql).is_err());
    }
}

impl Shared {
    /// Does `work` on the connection. A new one is first told everything, and one that fails in any way is ended.
    fn on_line(&self, work: impl FnOnce(&mut Link) -> Result<()>) -> Result<()> {
        let mut line = self.line.lock();
        if line.ended {
            return Err(Error::internal("the store has been closed"));
        }
        let mut link = line.link.take().map_or_else(|| self.connect(), Ok)?;
        work(&mut link)?;
        (line.link, line.last_heard) = (Some(link), Instant::now());
        Ok(())
    }

    fn connect(&self) -> Result<Link> {
        let mut wanted = self.wanted.lock();
        wanted.claims.values_mut().for_each(|claim| claim.stored = false);
        let claims: Vec<Vec<u8>> = wanted.claims.keys().cloned().collect();
        let locks: String = wanted.holders.iter().chain([&self.own]).copied().map(lock).collect();
        drop(wanted);

        let mut link = Link::connect(&self.settings)?;
        link.timeout = self.settings.lease.max(Duration::from_secs(10));
        let (lease, own) = (self.settings.lease.as_secs(), self.own);
        link.script(format!("SET idle_session_timeout = '{lease}s'; SET synchronous_commit = off; {locks}"))?;
        link.script(format!("DELETE FROM claims WHERE holder = {own}; {REMOVE_DEAD_CLAIMS}"))?;
        claims.iter().try_for_each(|claim| self.store(&mut link, claim))?;
        Ok(link)
    }

    fn store(&self, link: &mut Link, claim: &[u8]) -> Result<()> {
        link.query("INSERT INTO claims VALUES (?1, ?2) ON CONFLICT DO NOTHING", cells![self.own, claim])?;
        self.wanted.lock().claims.get_mut(claim).into_iter().for_each(|claim| claim.stored = true);
        Ok(())
    }

    fn withdraw(&self, link: &mut Link, unused_for: Duration) -> Result<()> {
        let mut wanted = self.wanted.lock();
        let unused = wanted.claims.extract_if(|_, claim| claim.is_unused_for(unused_for));
        let unused: Vec<String> = unused.map(|(claim, _)| format!("decode('{}', 'hex')", hex::encode(claim))).collect();
        drop(wanted);
        // With nothing to withdraw, this still tells the server that the process is there.
        link.script(match unused.is_empty() {
            true => "SELECT".into(),
            false => format!("DELETE FROM claims WHERE holder = {} AND claim IN ({})", self.own, unused.join(",")),
        })
    }
}

impl Claim {
    fn is_unused_for(&self, time: Duration) -> bool {
        self.users == 0 && self.last_used.elapsed() >= time
    }
}

/// Withdraws old claims, breaks the silence, and connects again after a loss.
fn keep_up(shared: &Weak<Shared>) {
    while let Some(shared) = shared.upgrade() {
        let silent = shared.line.lock().last_heard.elapsed() >= LONGEST_SILENCE.min(shared.settings.lease / 4);
        let unused = shared.wanted.lock().claims.values().any(|claim| claim.is_unused_for(TICK));
        let failed = (silent || unused) && shared.on_line(|link| shared.withdraw(link, TICK)).is_err();
        drop(shared);
        std::thread::sleep(if failed { TICK * 3 } else { TICK });
    }
}

/// Shared, because the server may not yet have noticed the end of the connection that held it before.
fn lock(holder: u64) -> String {
    format!("SELECT pg_advisory_lock_shared({holder});")
}

impl Held {
    pub(super) fn new(release: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self { process: std::process::id(), release: Some(Box::new(release)) }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        match self.release.take() {
            Some(release) if self.process == std::process::id() => release(),
            // A child of `fork` must leave it to its parent.
            inherited => std::mem::forget(inherited),
        }
    }
}
