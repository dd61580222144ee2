//! Writes that commit by themselves, and try again after a lost race.

use std::sync::Arc;
use std::time::{Duration, Instant};

use onto_model::schema::SchemaDefinition;
use onto_model::{Commit, Error, ErrorKind, Monitor, Result};

use crate::{CommitRequest, Difference, Transaction, World};

/// How a self-committing write ends.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// Its message and author.
    pub commit: CommitRequest,
    /// Check everything and show the difference, but land nothing.
    pub dry_run: bool,
    /// Hears of progress, and may cancel.
    pub monitor: Monitor,
}

/// What a write did.
#[derive(Clone, Default)]
pub struct Written {
    /// The rows that were read and accepted, changed or not.
    pub rows: u64,
    /// The rows that went to the rejects file instead.
    pub rejected: u64,
    /// What the user should know of a load that succeeded.
    pub warnings: Vec<String>,
    /// `None` in a dry run, inside a transaction, and when nothing changed.
    pub commit: Option<Arc<Commit>>,
    /// In a dry run, what would change.
    pub preview: Option<Arc<dyn Difference>>,
}

/// Counts the attempts at one write, and spaces them out.
struct Race {
    lost: u32,
    attempt_began: Instant,
}

impl Race {
    const ATTEMPTS: u32 = 16;
    const LONGEST_WAIT: Duration = Duration::from_secs(1);

    pub(crate) fn new() -> Self {
        Self { lost: 0, attempt_began: Instant::now() }
    }

    /// Returns once it is time for another attempt, or with `error` if there is to be none.
    pub(crate) fn lost(&mut self, error: Error, monitor: &Monitor) -> Result<()> {
        self.lost += 1;
        if error.kind != ErrorKind::Conflict || self.lost == Self::ATTEMPTS {
            return Err(error);
        }
        // A random wait on the scale of one attempt keeps rivals from colliding again and again.
        let longest = self.attempt_began.elapsed().saturating_mul(self.lost).min(Self::LONGEST_WAIT);
        std::thread::sleep(longest.mul_f64(fastrand::f64()));
        self.attempt_began = Instant::now();
        monitor.check()
    }
}

/// Does `work` in a transaction and commits it. After a lost race, does it again on the new head.
pub fn transact<T>(
    world: &dyn World,
    branch: &str,
    commit: &CommitRequest,
    monitor: &Monitor,
    mut work: impl FnMut(&mut dyn Transaction) -> Result<T>,
) -> Result<(T, Option<Arc<Commit>>)> {
    let mut race = Race::new();
    loop {
        let mut transaction = world.begin(branch, monitor)?;
        let result = work(transaction.as_mut())?;
        match transaction.commit(commit) {
            Ok(commit) => return Ok((result, commit)),
            Err(error) => race.lost(error, monitor)?,
        }
    }
}

/// Makes a branch's schema equal to a definition, as one commit.
pub fn apply_schema(
    world: &dyn World,
    branch: &str,
    definition: &SchemaDefinition,
    allow_drop: bool,
    options: &WriteOptions,
) -> Result<Written> {
    let write = Write { world, branch, options, message: "Apply schema".into() };
    write.repeatable(|transaction| transaction.apply_schema(definition, allow_drop).map(|()| Written::default()))
}

/// One self-committing write. `message` serves where the caller gave none.
pub(super) struct Write<'a> {
    pub world: &'a dyn World,
    pub branch: &'a str,
    pub options: &'a WriteOptions,
    pub message: String,
}

impl Write<'_> {
    /// For work whose input can be read again.
    pub fn repeatable(&self, work: impl FnMut(&mut dyn Transaction) -> Result<Written>) -> Result<Written> {
        if self.options.dry_run {
            return self.once(work);
        }
        let (written, commit) = transact(self.world, self.branch, &self.request(), &self.options.monitor, work)?;
        Ok(Written { commit, ..written })
    }

    /// For work that uses up its input.
    pub fn once(&self, work: impl FnOnce(&mut dyn Transaction) -> Result<Written>) -> Result<Written> {
        let mut transaction = self.world.begin(self.branch, &self.options.monitor)?;
        let written = work(transaction.as_mut())?;
        Ok(if self.options.dry_run {
            Written { preview: Some(transaction.preview()?), ..written }
        } else {
            Written { commit: transaction.commit(&self.request())?, ..written }
        })
    }

    fn request(&self) -> CommitRequest {
        let mut request = self.options.commit.clone();
        request.message.get_or_insert_with(|| self.message.clone());
        request
    }
}
