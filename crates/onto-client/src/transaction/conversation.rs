//! The call that carries a transaction, and what happens when it is lost.
//!
//! A new call begins with the same idempotency key, which tells whether the commit landed unheard. If it did not, the
//! journal's steps are made again. When every answer is the same as before, the caller would have done just the same
//! on this newer head, so the transaction goes on. A different answer is a conflict.

use onto_model::{Error, ErrorKind, Monitor, Result};
use onto_proto::v1::data_service_client::DataServiceClient as Entities;
use onto_proto::v1::transact_request::Step;
use onto_proto::v1::transact_response::Answer;
use onto_proto::{required, v1};

use super::journal::{Journal, Reply};
use crate::data::out_of_turn;
use crate::transport::{Connection, Session, idempotency_key, retried, rpc};
use crate::world::RemoteWorld;

type Call = Session<v1::TransactRequest, v1::TransactResponse>;

pub(super) struct Conversation {
    connection: Connection,
    pub monitor: Monitor,
    begin: v1::BeginTransaction,
    /// The schema that it began under.
    schema: v1::Schema,
    /// `None` while it is lost.
    call: Option<Call>,
    journal: Journal,
    /// Whether a commit has been sent whose outcome is not known.
    in_doubt: bool,
    /// Why it cannot go on.
    ended: Option<Error>,
}

/// What became of a lost transaction.
enum Resumed {
    Open(Box<Call>),
    Landed(Box<v1::WriteResult>),
}

impl Conversation {
    /// Also gives the schema of the branch's head.
    pub fn begin(world: &RemoteWorld, branch: &str, monitor: &Monitor) -> Result<(Self, v1::Schema)> {
        let begin =
            v1::BeginTransaction { world: world.id.clone(), branch: branch.into(), idempotency_key: idempotency_key() };
        let (connection, monitor) = (world.connection.clone(), monitor.clone());
        let (call, Answer::Begun(schema)) = retried(&monitor, || open(&connection, &monitor, &begin))? else {
            return Err(out_of_turn());
        };
        let (call, journal) = (Some(call), Journal::default());
        Ok((
            Self { connection, monitor, begin, schema: schema.clone(), call, journal, in_doubt: false, ended: None },
            schema,
        ))
    }

    /// Makes a step that has one answer.
    pub fn ask(&mut self, step: Step) -> Result<Answer> {
        Ok(self.exchange(step)?.answer)
    }

    /// Makes a step, and reads all of its reply.
    pub fn exchange(&mut self, step: Step) -> Result<Reply> {
        match self.perform(step, true)? {
            Some(Reply { answer: Answer::Failure(failure), .. }) => Err(failure.into()),
            reply => reply.ok_or_else(out_of_turn),
        }
    }

    /// Makes a step that is not answered.
    pub fn tell(&mut self, step: Step) -> Result<()> {
        self.perform(step, false).map(drop)
    }

    /// Has the server forget the pieces sent ahead. This cannot fail: if the call is lost, the next step says so.
    pub fn cancel_load(&mut self) {
        let step = Step::CancelLoad(());
        self.call = self.call.take().and_then(|mut call| say(&mut call, &step, false).is_ok().then_some(call));
        self.journal.record(step, None);
    }

    pub fn commit(mut self, message: Option<String>) -> Result<v1::WriteResult> {
        match self.ask(Step::Commit(v1::CommitTransaction { message })) {
            Ok(Answer::Committed(written)) => Ok(written),
            Ok(_) => Err(out_of_turn()),
            Err(error) if error.kind == ErrorKind::Unavailable && self.in_doubt => {
                Err(error.with_hint("the commit may have landed: look at the branch's log before you repeat it"))
            }
            Err(error) => Err(error),
        }
    }

    fn perform(&mut self, step: Step, is_answered: bool) -> Result<Option<Reply>> {
        if let Some(ended) = &self.ended {
            return Err(ended.clone());
        }
        let reply = retried(&self.monitor.clone(), || match self.attempt(&step, is_answered) {
            // With no journal, another call serves only to learn whether the commit landed.
            Err(lost) if !self.journal.is_whole() && !self.in_doubt => Ok(Err(lost)),
            outcome => outcome.map(Ok),
        });
        match reply.and_then(|reply| reply) {
            Ok(reply) => {
                self.journal.record(step, reply.as_ref());
                Ok(reply)
            }
            // The step that was interrupted is not in the journal, so the transaction can go on without it.
            Err(error) if error.kind == ErrorKind::Cancelled => Err(error),
            Err(error) if error.kind == ErrorKind::Unavailable && !self.in_doubt => {
                Err(self.ended.insert(error.with_hint("nothing was written; start the transaction again")).clone())
            }
            Err(error) => Err(self.ended.insert(error).clone()),
        }
    }

    /// Any failure drops the call, which may still have answers on their way.
    fn attempt(&mut self, step: &Step, is_answered: bool) -> Result<Option<Reply>> {
        let mut call = match self.call.take() {
            Some(call) => call,
            None => match self.resume()? {
                Resumed::Open(call) => *call,
                Resumed::Landed(written) => {
                    return Ok(Some(Reply { rows: Vec::new(), answer: Answer::Committed(*written) }));
                }
            },
        };
        self.in_doubt |= matches!(step, Step::Commit(_));
        let reply = say(&mut call, step, is_answered)?;
        self.call = Some(call);
        Ok(reply)
    }

    fn resume(&self) -> Result<Resumed> {
        let (mut call, answer) = open(&self.connection, &self.monitor, &self.begin)?;
        let changed = || {
            Error::conflict("the connection was lost, and meanwhile what the transaction had read was changed")
                .with_hint("start the transaction again")
        };
        match answer {
            Answer::Committed(written) => return Ok(Resumed::Landed(Box::new(written))),
            // A commit in doubt may be landing even now, so this is worth asking again.
            _ if !self.journal.is_whole() => {
                return Err(Error::unavailable("the transaction was cut off, and is too large to be sent again"));
            }
            Answer::Begun(schema) if schema == self.schema => {}
            _ => return Err(changed()),
        }
        for (step, before) in self.journal.entries() {
            if say(&mut call, step, before.is_some())? != *before {
                return Err(changed());
            }
        }
        Ok(Resumed::Open(Box::new(call)))
    }
}

fn open(connection: &Connection, monitor: &Monitor, begin: &v1::BeginTransaction) -> Result<(Call, Answer)> {
    let first = v1::TransactRequest { step: Some(Step::Begin(begin.clone())) };
    let mut call = connection.session_once(monitor, first, rpc!(Entities::transact))?;
    let answer = required(call.replies.require()?.answer, "answer")?;
    Ok((call, answer))
}

fn say(call: &mut Call, step: &Step, is_answered: bool) -> Result<Option<Reply>> {
    if call.send(v1::TransactRequest { step: Some(step.clone()) })? && !is_answered {
        return Ok(None);
    }
    let mut rows = Vec::new();
    loop {
        match required(call.replies.require()?.answer, "answer")? {
            Answer::Rows(piece) => rows.push(piece),
            answer => return Ok(Some(Reply { rows, answer })),
        }
    }
}
