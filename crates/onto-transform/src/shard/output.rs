//! What came of a shard, and its form as bytes.

use std::sync::atomic::Ordering::Relaxed;

use arrow::array::RecordBatch;
use onto_model::{Digest, Error, ObjectId, Result};
use onto_storage::{FileKind, ObjectRef, Objects};
use serde::{Deserialize, Serialize};

use crate::frames::{Frames, Reader, malformed};
use crate::job::Job;
use crate::ownership::Outcome;
use crate::writes::Writes;

/// What came of a shard, its failure included.
#[derive(Clone, Debug)]
pub struct ShardOutput {
    report: Report,
    body: Result<Body>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Report {
    shard: usize,
    log: String,
    read_clock: bool,
    used_sql: bool,
}

/// One for each [`Delivery`](super::Delivery).
#[derive(Clone, Debug)]
pub(crate) enum Body {
    /// One for each output.
    Settled(Vec<Outcome>),
    Staged(ObjectRef),
    /// Unchecked [`Writes`]: for each call of `compute` in turn, one for each output.
    Unsettled(Vec<RecordBatch>),
}

/// Says which frames follow.
#[derive(Serialize, Deserialize)]
enum Contents {
    Settled { owned: Vec<u64> },
    Staged(ObjectRef),
    Unsettled { batches: usize },
}

impl ShardOutput {
    /// Takes along what the job has noted since the last shard.
    pub(crate) fn new(shard: usize, job: &Job, body: Result<Body>) -> Self {
        let (read_clock, used_sql) = (job.read_clock.load(Relaxed), job.used_sql.load(Relaxed));
        Self { report: Report { shard, log: job.take_log(), read_clock, used_sql }, body }
    }

    pub(crate) fn shard(&self) -> usize {
        self.report.shard
    }

    pub(crate) fn failure(&self) -> Option<&Error> {
        self.body.as_ref().err()
    }

    /// Passes on to the run's own job what the worker's noted, and gives the shard's number and result.
    pub(crate) fn open(self, job: &Job) -> Result<(usize, Body)> {
        job.log(&self.report.log);
        job.read_clock.fetch_or(self.report.read_clock, Relaxed);
        job.used_sql.fetch_or(self.report.used_sql, Relaxed);
        Ok((self.report.shard, self.body?))
    }

    /// For [`Self::from_bytes`] in a process of the same version.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut frames = Frames::default();
        self.write(&mut frames).map(|()| frames.0)
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(&mut Reader(bytes))
    }

    pub(crate) fn write(&self, frames: &mut Frames) -> Result<()> {
        frames.json(&(&self.report, self.body.as_ref().err()))?;
        self.body.as_ref().map_or(Ok(()), |body| body.write(frames))
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let (report, error): (Report, Option<Error>) = reader.json()?;
        Ok(Self { report, body: error.map_or_else(|| Body::read(reader), Err) })
    }
}

impl Body {
    fn write(&self, frames: &mut Frames) -> Result<()> {
        match self {
            Self::Settled(outcomes) => {
                frames.json(&Contents::Settled { owned: outcomes.iter().map(|outcome| outcome.owned).collect() })?;
                outcomes.iter().try_for_each(|Outcome { written, released, claims, claimants, .. }| {
                    frames.batch(&written.0)?;
                    [released, claims, claimants].into_iter().try_for_each(|keys| frames.keys(keys))
                })
            }
            Self::Staged(file) => frames.json(&Contents::Staged(file.clone())),
            Self::Unsettled(batches) => {
                frames.json(&Contents::Unsettled { batches: batches.len() })?;
                batches.iter().try_for_each(|batch| frames.batch(batch))
            }
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(match reader.json()? {
            Contents::Settled { owned } => {
                let outcome = |owned| {
                    let written = Writes(reader.batch()?);
                    let (released, claims, claimants) = (reader.keys()?, reader.keys()?, reader.keys()?);
                    Ok(Outcome { written, released, claims, claimants, owned })
                };
                Self::Settled(owned.into_iter().map(outcome).collect::<Result<_>>()?)
            }
            Contents::Staged(file) => Self::Staged(file),
            Contents::Unsettled { batches } => {
                Self::Unsettled((0..batches).map(|_| reader.batch()).collect::<Result<_>>()?)
            }
        })
    }

    /// Puts outcomes in a file that no commit will name. The run's lease keeps it from `gc` while the run lives.
    pub fn stage(outcomes: Vec<Outcome>, objects: &Objects) -> Result<Self> {
        let mut frames = Frames::default();
        Self::Settled(outcomes).write(&mut frames)?;
        let (id, bytes) = (ObjectId::generate(), frames.0);
        objects.files().put(id, FileKind::Blob, &bytes)?;
        let hash = Digest::of(&bytes);
        Ok(Self::Staged(ObjectRef { id, bytes: bytes.len() as u64, hash, inline: false, pending: None }))
    }

    /// The outcomes in a file of [`Self::stage`], which is then deleted.
    pub fn unstage(file: &ObjectRef, objects: &Objects) -> Result<Vec<Outcome>> {
        let Self::Settled(outcomes) = Self::read(&mut Reader(&objects.get(file)?))? else { return Err(malformed()) };
        objects.files().delete(file.id, FileKind::Blob).map(|()| outcomes)
    }

    /// The batches of a process that was asked for nothing else.
    pub fn unsettled(self) -> Result<Vec<RecordBatch>> {
        if let Self::Unsettled(batches) = self { Ok(batches) } else { Err(malformed()) }
    }
}
