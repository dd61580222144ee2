//! Shards as bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::Array;
use onto_core::State;
use onto_model::{Keys, ObjectId, PropertyId, Result, Schema, TypeId};
use onto_storage::{Objects, TableState};
use serde::{Deserialize, Serialize};

use super::Origin;
use crate::TransformSpec;
use crate::binding::Binding;
use crate::frames::{Frames, Reader};
use crate::job::{Identity, Job};

/// One piece of a run, which any process that can read the world may compute.
#[derive(Clone, Debug)]
pub struct Shard {
    pub(crate) origin: Arc<Origin>,
    /// What [`describe`] gave; the same for every shard of a run.
    pub(crate) job: Arc<[u8]>,
    pub(crate) part: Part,
}

/// What sets one shard of a run apart.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub number: usize,
    pub delivery: Delivery,
    pub owners: Owners,
}

/// In what form a shard's result comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Delivery {
    /// Compared with what the shard owns.
    Settled,
    /// The same, in a file of the world.
    Staged,
    /// As `compute` wrote it, from a process that is not trusted to do more.
    Unsettled,
}

#[derive(Clone, Debug)]
pub(crate) enum Owners {
    /// By their places in the whole table.
    Span {
        start: usize,
        len: usize,
    },
    Keys(Keys),
}

#[derive(Serialize, Deserialize)]
struct Description {
    spec: TransformSpec,
    hidden: BTreeSet<PropertyId>,
    identity: Identity,
}

/// Carries the job's state itself rather than its id, since an earlier step of the same run may have made it.
pub(crate) fn describe(job: &Job) -> Result<Arc<[u8]>> {
    let mut frames = Frames::default();
    let (spec, hidden) = (job.binding.spec.clone(), job.binding.hidden.clone());
    frames.json(&Description { spec, hidden, identity: job.identity.clone() })?;
    write_state(&mut frames, &job.snapshot)?;
    Ok(frames.0.into())
}

/// The inverse of [`describe`].
pub(crate) fn open_job(bytes: &[u8], objects: Objects) -> Result<Job> {
    let mut reader = Reader(bytes);
    let Description { spec, hidden, identity } = reader.json()?;
    let state = read_state(&mut reader, objects)?;
    let mut binding = Binding::new(state.schema(), &spec)?;
    binding.hide(&hidden);
    Ok(Job::new(binding, state, identity))
}

pub(crate) fn write_state(frames: &mut Frames, state: &State) -> Result<()> {
    let (pending, contents): (Vec<_>, Vec<_>) = state.states().values().flat_map(TableState::pending).unzip();
    frames.json(&(state.schema(), state.states(), pending))?;
    contents.iter().for_each(|content| frames.bytes(content));
    Ok(())
}

pub(crate) fn read_state(reader: &mut Reader<'_>, objects: Objects) -> Result<State> {
    let (schema, mut tables, pending): (Arc<Schema>, BTreeMap<TypeId, TableState>, Vec<ObjectId>) = reader.json()?;
    let contents = pending.into_iter().map(|id| Ok((id, reader.bytes()?.to_vec().into())));
    let pending = contents.collect::<Result<Vec<_>>>()?;
    tables.values_mut().for_each(|table| table.attach(&pending));
    Ok(State::new(objects, schema, tables))
}

impl Shard {
    /// For [`Self::from_bytes`] in a process of the same version. The bytes may hold the store's password.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut frames = Frames::default();
        frames.json(&self.origin)?;
        frames.bytes(&self.job);
        self.part.write(&mut frames)?;
        Ok(frames.0)
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader(bytes);
        Ok(Self { origin: reader.json()?, job: reader.bytes()?.into(), part: Part::read(&mut reader)? })
    }
}

impl Part {
    pub fn size(&self) -> usize {
        match &self.owners {
            Owners::Span { len, .. } => *len,
            Owners::Keys(keys) => keys.len(),
        }
    }

    pub fn write(&self, frames: &mut Frames) -> Result<()> {
        frames.json(&(self.number, self.delivery))?;
        match &self.owners {
            Owners::Span { start, len } => frames.json(&Some((start, len))),
            Owners::Keys(keys) => frames.json(&None::<()>).and_then(|()| frames.keys(keys)),
        }
    }

    pub fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let (number, delivery) = reader.json()?;
        let owners = match reader.json()? {
            Some((start, len)) => Owners::Span { start, len },
            None => Owners::Keys(reader.keys()?),
        };
        Ok(Self { number, delivery, owners })
    }
}
