//! Shards and their results as bytes: length-prefixed frames of JSON and Arrow IPC.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use onto_model::{Commit, Error, Keys, ObjectId, PropertyId, Result, Schema, TypeId};
use onto_storage::TableState;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::TransformSpec;
use crate::job::{Identity, Job};
use crate::ownership::Outcome;
use crate::writes::Writes;

/// One piece of a run, which any process that can open the store may compute.
#[derive(Clone, Debug)]
pub struct Shard {
    /// A [`Description`] and the objects that it names as pending; the same for every shard of a run.
    pub(super) job: Arc<[u8]>,
    pub(super) owners: Owners,
}

#[derive(Clone, Debug)]
pub(super) enum Owners {
    /// By their places in the whole table.
    Span {
        start: usize,
        len: usize,
    },
    Keys(Keys),
}

/// Carries the state itself rather than its id, since an earlier step of the same run may have made it.
#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    pub store: PathBuf,
    pub world: String,
    pub commit: Arc<Commit>,
    pub schema: Arc<Schema>,
    pub tables: BTreeMap<TypeId, TableState>,
    pub pending: Vec<ObjectId>,
    pub spec: TransformSpec,
    pub hidden: BTreeSet<PropertyId>,
    pub identity: Identity,
}

/// What came of a shard, its failure included.
#[derive(Clone, Debug)]
pub struct ShardOutput {
    pub(super) report: Report,
    pub(super) outcomes: Vec<Outcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Report {
    pub owners: usize,
    pub error: Option<Error>,
    pub log: String,
    pub read_clock: bool,
}

pub(super) fn describe(job: &Job) -> Result<Arc<[u8]>> {
    let snapshot = &job.snapshot;
    let tables = snapshot.states().clone();
    let (pending, contents): (_, Vec<_>) = tables.values().flat_map(TableState::pending).unzip();
    let mut frames = Frames::default();
    frames.json(&Description {
        store: std::path::absolute(snapshot.world().store().path())?,
        world: snapshot.world().id().to_owned(),
        commit: snapshot.commit().clone(),
        schema: snapshot.schema().clone(),
        tables,
        pending,
        spec: job.binding.spec.clone(),
        hidden: job.binding.hidden.clone(),
        identity: job.identity.clone(),
    })?;
    contents.iter().for_each(|content| frames.bytes(content));
    Ok(frames.0.into())
}

impl Description {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        let mut description: Self = reader.json()?;
        let contents = description.pending.iter().map(|id| Ok((*id, reader.bytes()?.to_vec().into())));
        let pending = contents.collect::<Result<Vec<_>>>()?;
        description.tables.values_mut().for_each(|state| state.attach(&pending));
        Ok(description)
    }
}

impl Shard {
    /// For [`Self::from_bytes`] in a process of the same version.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut frames = Frames::default();
        frames.bytes(&self.job);
        match &self.owners {
            Owners::Span { start, len } => frames.json(&Some((start, len)))?,
            Owners::Keys(keys) => frames.json(&None::<()>).and_then(|()| frames.keys(keys))?,
        }
        Ok(frames.0)
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        let job = reader.bytes()?.into();
        let owners = match reader.json()? {
            Some((start, len)) => Owners::Span { start, len },
            None => Owners::Keys(reader.keys()?),
        };
        Ok(Self { job, owners })
    }
}

impl ShardOutput {
    /// For [`Self::from_bytes`] in a process of the same version.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut frames = Frames::default();
        frames.json(&(&self.report, self.outcomes.iter().map(|outcome| outcome.owned).collect::<Vec<_>>()))?;
        for outcome in &self.outcomes {
            frames.batch(&outcome.written.0)?;
            [&outcome.released, &outcome.claims, &outcome.claimants].into_iter().try_for_each(|k| frames.keys(k))?;
        }
        Ok(frames.0)
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        let (report, owned): (Report, Vec<u64>) = reader.json()?;
        let outcome = |owned| {
            let written = Writes(reader.batch()?);
            Ok(Outcome { written, released: reader.keys()?, claims: reader.keys()?, claimants: reader.keys()?, owned })
        };
        Ok(Self { report, outcomes: owned.into_iter().map(outcome).collect::<Result<_>>()? })
    }
}

#[derive(Default)]
struct Frames(Vec<u8>);

impl Frames {
    fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend(bytes.len().to_le_bytes());
        self.0.extend_from_slice(bytes);
    }

    fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.bytes(&serde_json::to_vec(value).map_err(|cause| Error::internal(cause.to_string()))?);
        Ok(())
    }

    fn batch(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(batch)?;
        self.bytes(&writer.into_inner()?);
        Ok(())
    }

    fn keys(&mut self, keys: &Keys) -> Result<()> {
        self.batch(&RecordBatch::try_from_iter([("key", Arc::new(keys.clone()) as ArrayRef)])?)
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self) -> Result<&'a [u8]> {
        let (length, rest) = self.0.split_first_chunk().ok_or_else(malformed)?;
        let (frame, rest) = rest.split_at_checked(usize::from_le_bytes(*length)).ok_or_else(malformed)?;
        self.0 = rest;
        Ok(frame)
    }

    fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_slice(self.bytes()?).map_err(|cause| malformed().with_hint(cause.to_string()))
    }

    fn batch(&mut self) -> Result<RecordBatch> {
        Ok(StreamReader::try_new(self.bytes()?, None)?.next().ok_or_else(malformed)??)
    }

    fn keys(&mut self) -> Result<Keys> {
        self.batch()?.columns().first().and_then(|keys| keys.as_binary_opt()).cloned().ok_or_else(malformed)
    }
}

fn malformed() -> Error {
    Error::internal("a message between a run and its worker is malformed")
}
