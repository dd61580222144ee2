//! A branch's commits, as they land.
//!
//! The head is polled in the catalog, so a commit of another process or server is seen like one of this server's.

use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, stream};
use onto_gateway::{Caller, Held};
use onto_model::records::Role;
use onto_model::{Commit, CommitId, Error, ErrorKind, Result};
use onto_proto::v1;
use onto_service::{EmbeddedWorld, LogRequest, Versions};

use super::Api;
use super::call::stopping;

/// The pause between looks doubles from the first to the second while the branch is quiet.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(320);

struct Watch {
    caller: Caller,
    /// By id, so that a new world of the same name is not taken for it.
    world: String,
    branch: String,
    /// The last commit that was sent.
    seen: CommitId,
    /// Newest first.
    unsent: Vec<Arc<Commit>>,
    _place: Held,
}

pub(super) async fn open(
    _: Api,
    caller: Caller,
    request: v1::WatchBranchRequest,
) -> Result<impl Stream<Item = Result<v1::Commit>>> {
    let branch = request.branch.clone();
    let start = caller.run(move |store, _| {
        let world = store.open_world(&request.world)?;
        let seen = match request.after_commit.as_str() {
            "" => world.branch(&request.branch)?.head,
            id => id.parse().map_err(|error: Error| error.at("after_commit"))?,
        };
        Ok((world.core(Role::Reader)?.id().to_owned(), seen, since(&world, &request.branch, seen)?))
    });
    let (world, seen, unsent) = start.await?;
    let watch = Watch { _place: caller.gateway().hold()?, caller, world, branch, seen, unsent };
    Ok(stream::try_unfold(watch, |mut watch| async move { Ok(Some((watch.next().await?, watch))) }))
}

impl Watch {
    async fn next(&mut self) -> Result<v1::Commit> {
        let mut pause = SHORTEST_PAUSE;
        loop {
            if let Some(commit) = self.unsent.pop() {
                self.seen = commit.id;
                return Ok((&commit).into());
            }
            if tokio::time::timeout(pause, self.caller.gateway().stopping().cancelled()).await.is_ok() {
                return Err(stopping());
            }
            pause = LONGEST_PAUSE.min(pause * 2);
            let (world, branch, seen) = (self.world.clone(), self.branch.clone(), self.seen);
            match self.caller.run(move |store, _| since(&*store.open_world(&world)?, &branch, seen)).await {
                Err(busy) if busy.kind == ErrorKind::Unavailable => {}
                found => self.unsent = found?,
            }
        }
    }
}

/// The states that a branch has had since `seen`, newest first.
fn since(world: &EmbeddedWorld, branch: &str, seen: CommitId) -> Result<Vec<Arc<Commit>>> {
    let head = world.branch(branch)?.head;
    if head == seen {
        return Ok(Vec::new());
    }
    let generation = |id: CommitId| world.resolve(&id.to_string()).map(|commit| commit.generation);
    // Each step to a first parent goes down at least one generation.
    let steps = generation(head)?.saturating_sub(generation(seen)?) as usize;
    let mut log = world.log(&head.to_string(), LogRequest { limit: Some(steps + 1), all_parents: false })?;
    let position = log.iter().position(|commit| commit.id == seen).ok_or_else(|| {
        Error::validation(format!("branch '{branch}' has never been at commit {}", seen.short()))
            .with_hint("it may have been deleted and made again; watch from a commit in its log")
    })?;
    log.truncate(position);
    Ok(log)
}
