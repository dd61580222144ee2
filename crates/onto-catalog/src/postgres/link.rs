//! One connection, on a thread of its own.
//!
//! The driver starts a runtime inside, so it may be neither called nor dropped on a thread of another runtime. Behind
//! a channel it can be used from anywhere, and given up when it does not answer.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use onto_model::{Error, Result};
use postgres::Client;

use super::address::Settings;
use super::failure::{cut_off, failure, is_cut_off};
use super::statement::{Outcome, Prepared, Statement};
use crate::Cell;

/// Longer than any wait for a lock, and than removing the rows of a large world.
const REPLY_TIMEOUT: Duration = Duration::from_secs(600);

type Job = Box<dyn FnOnce(&mut Client, &mut Prepared) + Send>;

pub(super) struct Link {
    /// Tells this connection from every other.
    pub id: u64,
    /// How long to wait for each reply.
    pub timeout: Duration,
    settings: Arc<Settings>,
    /// Absent once the connection is lost or given up.
    jobs: Option<Sender<Job>>,
}

impl Link {
    pub fn connect(settings: &Arc<Settings>) -> Result<Self> {
        let ((jobs, queue), (report, connected)) = (channel::<Job>(), channel());
        let own = settings.clone();
        std::thread::Builder::new().name("onto-catalog".into()).spawn(move || match own.connector.connect() {
            Ok(mut client) => {
                drop(report.send(Ok(())));
                let mut prepared = Prepared::new();
                queue.iter().for_each(|job| job(&mut client, &mut prepared));
            }
            Err(cause) => drop(report.send(Err(failure(&own.shown, &cause)))),
        })?;
        // The driver's own limit does not cover a server that accepts the connection and then says nothing.
        let limit =
            settings.connector.config.get_connect_timeout().map_or(REPLY_TIMEOUT, |limit| limit.saturating_mul(3));
        connected
            .recv_timeout(limit)
            .map_err(|_| Error::io(format!("the catalog {} does not answer", settings.shown)))??;

        let mut link = Self { id: random_key()?, timeout: REPLY_TIMEOUT, settings: settings.clone(), jobs: Some(jobs) };
        let (schema, lease) = (&settings.schema, settings.lease.as_secs());
        // Plans are kept, so one made while a table was small must still use its index.
        link.script(format!(
            "SET search_path = \"{schema}\"; SET default_transaction_isolation = 'read committed';
            SET enable_seqscan = off; SET jit = off; SET statement_timeout = 0; SET lock_timeout = '120s';
            SET idle_in_transaction_session_timeout = '{lease}s'; SET tcp_keepalives_idle = {lease};
            SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
            SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        ))?;
        Ok(link)
    }

    pub fn is_open(&self) -> bool {
        self.jobs.is_some()
    }

    /// Ends the connection, which undoes its transaction.
    pub fn close(&mut self) {
        self.jobs = None;
    }

    /// Runs statements that have no parameters, in one round trip.
    pub fn script(&mut self, sql: String) -> Result<()> {
        self.call(move |client, _| client.batch_execute(&sql))
    }

    pub fn run(&mut self, statement: &Arc<Statement>) -> Result<Outcome> {
        let statement = statement.clone();
        self.call(move |client, prepared| statement.run(client, prepared))
    }

    pub fn query(&mut self, sql: &str, parameters: &[Cell<'_>]) -> Result<Outcome> {
        self.run(&Arc::new(Statement::new(sql, parameters)?))
    }

    fn call<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Client, &mut Prepared) -> Result<T, postgres::Error> + Send + 'static,
    ) -> Result<T> {
        let (sender, reply) = channel();
        let job: Job = Box::new(move |client, prepared| drop(sender.send(work(client, prepared))));
        let sent = self.jobs.as_ref().and_then(|jobs| jobs.send(job).ok());
        let result = match sent.and_then(|()| reply.recv_timeout(self.timeout).ok()) {
            Some(result) => result.map_err(|cause| failure(&self.settings.shown, &cause)),
            None => Err(cut_off(&self.settings.shown, "it does not answer")),
        };
        if result.as_ref().is_err_and(is_cut_off) {
            self.close();
        }
        result
    }
}

/// A random number that fits a signed column.
pub(super) fn random_key() -> Result<u64> {
    let random = getrandom::u64().map_err(|cause| Error::io(format!("the system gives no random numbers: {cause}")))?;
    Ok(random >> 1)
}
