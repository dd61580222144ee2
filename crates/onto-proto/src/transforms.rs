//! Transforms, their status and their runs.

use onto_model::records::{RunMode, RunRecord, RunStatus};
use onto_model::{Error, Result};
use onto_service::lending::Offer;
use onto_service::{Graph, RunOptions, Status, TransformResult};

use crate::{from_duration, from_timestamp, to_all, to_timestamp, v1};

/// The most that one `ReadObject` gives.
pub const READ_BYTES: u64 = 2 << 20;

/// A client's transforms, as `GetTransformStatus` takes them.
pub fn to_offers(offers: &[Offer]) -> Result<String> {
    serde_json::to_string(offers).map_err(|cause| Error::internal(cause.to_string()))
}

/// The inverse of [`to_offers`].
pub fn from_offers(text: &str) -> Result<Vec<Offer>> {
    serde_json::from_str(text).map_err(|cause| Error::invalid(format!("`offers` cannot be read: {cause}")))
}

/// A result of a run that was made on `branch`.
pub fn to_result(result: &TransformResult, branch: &str) -> v1::RunResult {
    let (run, failure) = (Some((&result.record(branch)).into()), result.error.clone().map(Into::into));
    v1::RunResult { run, changes: to_all(&result.changes), failure }
}

impl From<&Offer> for v1::Transform {
    fn from(Offer { spec, .. }: &Offer) -> Self {
        let port = |name: &str, entity: &str, properties: &Option<Vec<String>>| v1::TransformPort {
            name: name.into(),
            r#type: entity.into(),
            properties: properties.clone().unwrap_or_default(),
        };
        Self {
            name: spec.name.clone(),
            description: spec.description.clone(),
            version: spec.version.clone(),
            schedule: spec.schedule.clone(),
            timezone: spec.timezone.clone(),
            per: spec.per.clone(),
            inputs: spec.inputs.iter().map(|input| port(&input.name, &input.entity, &input.properties)).collect(),
            outputs: spec.outputs.iter().map(|output| port(&output.name, &output.entity, &output.properties)).collect(),
        }
    }
}

impl TryFrom<&v1::RunTransformsRequest> for RunOptions {
    type Error = Error;

    fn try_from(request: &v1::RunTransformsRequest) -> Result<Self> {
        Ok(Self {
            full: request.full,
            dry_run: request.dry_run,
            verify: request.verify,
            on_conflict: request.on_conflict.as_deref().map(str::parse).transpose()?,
            max_change_ratio: request.max_change_ratio,
            timeout: request.timeout.map(from_duration).transpose()?,
            ..Self::default()
        })
    }
}

impl From<&Graph> for v1::TransformGraph {
    fn from(graph: &Graph) -> Self {
        let edges = graph.edges().into_iter();
        Self {
            order: graph.order().into_iter().map(Into::into).collect(),
            edges: edges
                .map(|e| v1::TransformEdge { writer: e.from, reader: e.to, properties: e.properties })
                .collect(),
        }
    }
}

impl From<&Status> for v1::TransformStatus {
    fn from(status: &Status) -> Self {
        let Status { transform, stale, mode, reason, always } = status.clone();
        Self { transform, stale, mode: v1::RunMode::from(mode).into(), reason, always }
    }
}

impl TryFrom<v1::TransformStatus> for Status {
    type Error = Error;

    fn try_from(v1::TransformStatus { transform, stale, mode, reason, always }: v1::TransformStatus) -> Result<Self> {
        Ok(Self { transform, stale, mode: crate::enum_from::<v1::RunMode, RunMode>(mode)?, reason, always })
    }
}

impl From<&RunRecord> for v1::Run {
    fn from(run: &RunRecord) -> Self {
        let run = run.clone();
        Self {
            id: run.id,
            transform: run.transform,
            version: run.version,
            branch: run.branch,
            status: v1::RunStatus::from(run.status).into(),
            mode: v1::RunMode::from(run.mode).into(),
            reason: run.reason,
            processed_count: run.processed_count,
            added: run.added,
            modified: run.modified,
            deleted: run.deleted,
            started_at: Some(to_timestamp(run.started_at)),
            duration_seconds: run.duration_seconds,
            error: run.error,
            output: run.output,
            commit: run.commit.map(|id| id.to_string()),
        }
    }
}

impl TryFrom<v1::Run> for RunRecord {
    type Error = Error;

    fn try_from(run: v1::Run) -> Result<Self> {
        Ok(Self {
            id: run.id,
            transform: run.transform,
            version: run.version,
            branch: run.branch,
            status: crate::enum_from::<v1::RunStatus, RunStatus>(run.status)?,
            mode: crate::enum_from::<v1::RunMode, RunMode>(run.mode)?,
            reason: run.reason,
            processed_count: run.processed_count,
            added: run.added,
            modified: run.modified,
            deleted: run.deleted,
            started_at: from_timestamp(run.started_at)?,
            duration_seconds: run.duration_seconds,
            error: run.error,
            output: run.output,
            commit: run.commit.map(|id| id.parse()).transpose()?,
        })
    }
}
