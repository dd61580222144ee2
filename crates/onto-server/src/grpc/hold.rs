//! Keeping states from clean-up while a client reads them.

use futures::{Stream, StreamExt, stream};
use onto_gateway::Caller;
use onto_model::records::Role;
use onto_model::{Error, Result};
use onto_proto::v1;
use onto_service::Data;

use super::Api;
use super::call::{Kept, stopping};
use super::reads::describe;

/// Enough for both sides of a difference.
const MOST_REFS: usize = 2;
/// How often the holder's token is checked again.
const RECHECK: std::time::Duration = std::time::Duration::from_secs(60);

pub(super) async fn open(
    api: Api,
    caller: Caller,
    request: v1::HoldStatesRequest,
) -> Result<impl Stream<Item = Result<v1::GetSchemaResponse>>> {
    let taken = caller.run(move |store, _| {
        let world = store.open_world(&request.world)?;
        if !(1..=MOST_REFS).contains(&request.refs.len()) {
            return Err(Error::invalid(format!("`refs` has {} refs", request.refs.len())).with_hint("give one or two"));
        }
        let snapshots = request.refs.iter().map(|at| world.snapshot(at)).collect::<Result<Vec<_>>>()?;
        let replies: Vec<_> = snapshots.iter().map(|snapshot| describe(&**snapshot)).collect();
        Ok((replies, Kept(Some(snapshots))))
    });
    let (replies, snapshots) = taken.await?;
    let place = api.gateway.hold().ok();
    let end = async move {
        let _kept = (snapshots, place?);
        while tokio::time::timeout(RECHECK, api.gateway.stopping().cancelled()).await.is_err() {
            if let Err(refusal) = caller.check(Role::Reader).await {
                return Some(refusal);
            }
        }
        Some(stopping())
    };
    Ok(stream::iter(replies).map(Ok).chain(stream::once(end).filter_map(|error| std::future::ready(error.map(Err)))))
}
