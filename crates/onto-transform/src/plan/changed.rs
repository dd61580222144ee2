//! What `read_changes` gives, here or in the process that has the code.

use std::sync::Arc;

use onto_core::State;
use onto_model::{Keys, Result};
use onto_storage::Rows;

use super::Changes;
use crate::binding::Binding;
use crate::frames::{Frames, Reader, malformed};
use crate::job::Job;
use crate::shard::{read_state, write_state};

pub(crate) enum Changed {
    Compared(Arc<Changes>),
    /// For each input, the keys of the changed rows as they are, and as they were in `then`.
    Listed {
        then: State,
        keys: Vec<[Keys; 2]>,
    },
}

impl Changed {
    /// The changed rows of an input as they are now, or with `removed` as they were.
    pub fn rows(&self, job: &Job, input: &str, removed: bool) -> Result<Rows> {
        let (number, input) = job.binding.input(input)?;
        match self {
            Self::Compared(changes) => changes.rows(input, removed),
            Self::Listed { then, keys } => {
                let table = if removed { then } else { &job.snapshot }.table_by_id(input.entity.id)?;
                table.get(&keys.get(number).ok_or_else(malformed)?[usize::from(removed)])
            }
        }
    }

    pub fn write(&self, binding: &Binding, frames: &mut Frames) -> Result<()> {
        let Self::Compared(changes) = self else { return Err(malformed()) };
        write_state(frames, changes.then())?;
        let mut sides = binding.inputs.iter().flat_map(|input| [(input, false), (input, true)]);
        sides.try_for_each(|(input, removed)| frames.keys(&changes.rows(input, removed)?.keys()?))
    }

    pub fn read(job: &Job, reader: &mut Reader<'_>) -> Result<Self> {
        let then = read_state(reader, job.snapshot.objects().clone())?;
        let keys = job.binding.inputs.iter().map(|_| Ok([reader.keys()?, reader.keys()?]));
        Ok(Self::Listed { then, keys: keys.collect::<Result<_>>()? })
    }
}
