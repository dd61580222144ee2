//! A diff whose cells stay on the server until they are asked for.

use std::sync::Arc;

use arrow::array::RecordBatch;
use onto_model::{Monitor, Result};
use onto_proto::v1::world_manager_service_client::WorldManagerServiceClient as Manager;
use onto_proto::{from_pieces, required, v1};
use onto_service::{Batches, DiffSummary, Difference};

use crate::data::ARROW;
use crate::hold::Hold;
use crate::transport::rpc;
use crate::world::RemoteWorld;

/// A preview of up to this many entities is fetched at once, since the server keeps it only until its idle limit.
const FETCHED_ENTITIES: u64 = 10_000;

pub(crate) struct RemoteDifference<Keeper> {
    world: RemoteWorld,
    summary: DiffSummary,
    cells: v1::GetDiffCellsRequest,
    /// The open call for whose sake the server keeps both sides.
    _keeper: Keeper,
}

impl RemoteDifference<Hold> {
    pub fn between_commits(world: &RemoteWorld, summary: v1::DiffSummary) -> Result<Arc<dyn Difference>> {
        let (from_ref, to_ref) = (summary.from_commit.clone(), summary.to_commit.clone());
        let (hold, _) = Hold::new(world, vec![from_ref.clone(), to_ref.clone()])?;
        Self::shared(world, summary, v1::GetDiffCellsRequest { from_ref, to_ref, ..Default::default() }, hold)
    }
}

impl<Keeper: Send + Sync + 'static> RemoteDifference<Keeper> {
    /// What the transaction on `call` would have changed.
    pub fn previewed(world: &RemoteWorld, preview: v1::Previewed, call: Keeper) -> Result<Arc<dyn Difference>> {
        let cells = v1::GetDiffCellsRequest { pin: preview.pin, ..Default::default() };
        let on_server = Self::shared(world, required(preview.summary, "summary")?, cells, call)?;
        let summary = on_server.summary().clone();
        if summary.added + summary.modified + summary.deleted > FETCHED_ENTITIES {
            return Ok(on_server);
        }
        Ok(Arc::new(FetchedDifference { summary, cells: on_server.cells()?.collect_batch()? }))
    }

    fn shared(
        world: &RemoteWorld,
        summary: v1::DiffSummary,
        sides: v1::GetDiffCellsRequest,
        keeper: Keeper,
    ) -> Result<Arc<dyn Difference>> {
        let cells = v1::GetDiffCellsRequest { world: world.id.clone(), format: ARROW, ..sides };
        Ok(Arc::new(Self { world: world.clone(), summary: summary.try_into()?, cells, _keeper: keeper }))
    }
}

impl<Keeper: Send + Sync> Difference for RemoteDifference<Keeper> {
    fn summary(&self) -> &DiffSummary {
        &self.summary
    }

    fn cells(&self) -> Result<Batches> {
        let request = self.cells.clone();
        from_pieces(self.world.connection.stream(&Monitor::default(), request, rpc!(Manager::get_diff_cells))?)
    }
}

struct FetchedDifference {
    summary: DiffSummary,
    cells: RecordBatch,
}

impl Difference for FetchedDifference {
    fn summary(&self) -> &DiffSummary {
        &self.summary
    }

    fn cells(&self) -> Result<Batches> {
        Ok(Batches::new(self.cells.schema(), std::iter::once(Ok(self.cells.clone()))))
    }
}
