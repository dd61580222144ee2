//! An open transaction as one call: waiting for its steps, and finding each a worker.

mod spool;
mod steps;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{Stream, StreamExt};
use onto_gateway::{Caller, Gateway};
use onto_model::records::Role;
use onto_model::{Error, ErrorKind, Monitor, Result};
use onto_proto::v1::transact_request::Step;
use onto_proto::v1::transact_response::Answer;
use onto_proto::{from_status, required, v1};
use onto_service::EmbeddedStore;
use parking_lot::Mutex;
pub(super) use spool::Space;
use steps::{Begun, Open};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use super::Api;
use super::call::{Kept, Sink, stopping};

/// How long a transaction may take to send its next step once the server is stopping.
const LAST_CHANCE: Duration = Duration::from_secs(1);
const PAUSE_WHEN_BUSY: Duration = Duration::from_millis(50);

type Steps = Streaming<v1::TransactRequest>;

struct Conversation {
    caller: Caller,
    work: Arc<Work>,
    answers: mpsc::Sender<Result<Answer>>,
}

struct Work {
    open: Mutex<Kept<Open>>,
    /// The step that waits for a worker. It is still here if the call was refused.
    waiting: Mutex<Option<Step>>,
}

pub(super) async fn open(
    api: Api,
    caller: Caller,
    mut steps: Steps,
) -> Result<impl Stream<Item = Result<v1::TransactResponse>>> {
    caller.check(Role::Reader).await?;
    let place = api.gateway.hold()?;
    let Some(Step::Begin(begin)) = next_step(&api.gateway, &mut steps).await? else {
        return Err(Error::invalid("the first step of a transaction must be `begin`"));
    };
    let (answers, receiver) = mpsc::channel(2);
    let first = match caller.run(move |store, _| Open::begin(store, api, begin)).await? {
        Begun::Landed(result) => Answer::Committed(*result),
        Begun::Open(open, schema) => {
            let work = Arc::new(Work { open: Mutex::new(*open), waiting: Mutex::default() });
            let conversation = Conversation { caller, work, answers };
            tokio::spawn(async move {
                let _place = place;
                tokio::select! {
                    ended = conversation.follow(steps) => if let Err(error) = ended {
                        conversation.send(Err(error)).await.ok();
                    },
                    () = conversation.answers.closed() => {}
                }
            });
            Answer::Begun(schema)
        }
    };
    let answers = futures::stream::iter([Ok(first)]).chain(ReceiverStream::new(receiver));
    Ok(answers.map(|answer| Ok(v1::TransactResponse { answer: Some(answer?) })))
}

/// `None` once the client has ended its side.
async fn next_step(gateway: &Gateway, steps: &mut Steps) -> Result<Option<Step>> {
    let stopped = async {
        gateway.stopping().cancelled().await;
        tokio::time::sleep(LAST_CHANCE).await;
    };
    tokio::select! {
        request = steps.message() => request.map_err(from_status)?.map(|sent| required(sent.step, "step")).transpose(),
        () = tokio::time::sleep(gateway.limits().idle_time) => Err(idle(gateway)),
        () = stopped => Err(stopping()),
    }
}

fn idle(gateway: &Gateway) -> Error {
    let seconds = gateway.limits().idle_time.as_secs_f64();
    Error::timeout(format!("the transaction was idle for longer than the server's limit of {seconds} s"))
        .with_hint("nothing was written; start it again, and prepare the data before you do")
}

impl Conversation {
    async fn follow(&self, mut steps: Steps) -> Result<()> {
        while let Some(step) = next_step(self.caller.gateway(), &mut steps).await? {
            let commits = matches!(step, Step::Commit(_));
            let is_last = commits || matches!(step, Step::Preview(()));
            match self.perform(step).await {
                Err(error) if is_last || self.work.waiting.lock().is_some() => return Err(error),
                Err(error) => self.send(Ok(Answer::Failure(error.into()))).await?,
                Ok(()) if commits => break,
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// A busy server makes a step wait, since refusing it would waste all the steps before.
    async fn perform(&self, step: Step) -> Result<()> {
        let (began, patience) = (Instant::now(), self.caller.gateway().limits().idle_time);
        let (has_rows, is_timed) = (matches!(step, Step::Sql(_)), matches!(step, Step::Mutate(_)));
        *self.work.waiting.lock() = Some(step);
        loop {
            match self.attempt(has_rows, is_timed).await {
                Err(busy) if busy.kind == ErrorKind::Unavailable && began.elapsed() < patience => {
                    if self.work.waiting.lock().is_none() {
                        return Err(busy);
                    }
                    tokio::time::sleep(PAUSE_WHEN_BUSY).await;
                }
                outcome => return outcome,
            }
        }
    }

    async fn attempt(&self, has_rows: bool, is_timed: bool) -> Result<()> {
        let work = self.work.clone();
        if has_rows {
            let mut answers = self.caller.stream(move |_, monitor, send| work.step(monitor, send)).await?;
            while let Some(answer) = answers.next().await {
                self.send(Ok(answer?)).await?;
            }
            return Ok(());
        }
        let step = move |_: &EmbeddedStore, monitor: &Monitor| {
            let mut only = None;
            work.step(monitor, &mut |answer| {
                only = Some(answer);
                Ok(())
            })?;
            Ok(only)
        };
        match if is_timed { self.caller.query(step).await } else { self.caller.run(step).await }? {
            Some(answer) => self.send(Ok(answer)).await,
            None => Ok(()),
        }
    }

    /// A client that reads nothing is as idle as one that sends nothing.
    async fn send(&self, answer: Result<Answer>) -> Result<()> {
        let gateway = self.caller.gateway();
        self.answers.send_timeout(answer, gateway.limits().idle_time).await.map_err(|_| idle(gateway))
    }
}

impl Work {
    fn step(&self, monitor: &Monitor, send: Sink<Answer>) -> Result<()> {
        let step = self.waiting.lock().take();
        match (&mut self.open.lock().0, step) {
            (Some(open), Some(step)) => open.step(step, monitor, send),
            _ => Err(Error::internal("a transaction's step was lost")),
        }
    }
}
