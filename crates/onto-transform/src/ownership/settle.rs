//! Comparing what one call wrote with what it owns.

use arrow::array::{Array, ArrayRef, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use onto_model::equality::not_null;
use onto_model::{Error, Keys, Result, key};
use onto_storage::Rows;

use super::Ledger;
use crate::binding::{BoundOutput, Extent, Hop, Ownership};
use crate::job::Job;
use crate::key_index::{KeyIndex, ValueIndex, concat_keys, filter_keys};
use crate::walk::Subset;
use crate::writes::{Verb, Writes};

/// What some calls of `compute` mean for one output.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub written: Writes,
    /// Owned rows that were not written.
    pub released: Keys,
    /// Written rows that were not owned before, and that another owner could want too.
    pub claims: Keys,
    /// The owner behind each claim, where a ledger must record it.
    pub claimants: Keys,
    /// How many rows were owned before the call.
    pub owned: u64,
}

impl Outcome {
    fn of(written: Writes) -> Self {
        let none = Keys::new_null(0);
        Self { written, released: none.clone(), claims: none.clone(), claimants: none, owned: 0 }
    }

    pub fn concat(output: &BoundOutput, parts: &[Self]) -> Result<Self> {
        if let [only] = parts {
            return Ok(only.clone());
        }
        let keys = |field: fn(&Self) -> &Keys| concat_keys(&parts.iter().map(field).cloned().collect::<Vec<_>>());
        Ok(Self {
            written: Writes::concat(output, &parts.iter().map(|part| part.written.clone()).collect::<Vec<_>>())?,
            released: keys(|part| &part.released)?,
            claims: keys(|part| &part.claims)?,
            claimants: keys(|part| &part.claimants)?,
            owned: parts.iter().map(|part| part.owned).sum(),
        })
    }
}

/// Settles the writes of a call about `subset`, or about everything. With a ledger, the subset is one entity.
pub(crate) fn settle(job: &Job, output: &BoundOutput, subset: Option<&Subset>, writes: Writes) -> Result<Outcome> {
    let call = Call { job, output };
    match (&output.ownership, subset) {
        (Ownership::Everything, _) => call.replace(&writes),
        (Ownership::Route(route), Some(subset)) => call.by_route(route, subset, writes),
        (Ownership::Ledger, Some(subset)) => call.by_ledger(subset, writes),
        _ => Ok(Outcome::of(writes)),
    }
}

struct Call<'a> {
    job: &'a Job,
    output: &'a BoundOutput,
}

impl Call<'_> {
    fn replace(&self, writes: &Writes) -> Result<Outcome> {
        let written = KeyIndex::new(writes.keys().clone());
        let chunks = self.job.snapshot.table_by_id(self.output.entity.id)?.scan()?;
        let released = chunks.iter().map(|rows| to_release(self.output, &rows.filter(&!&written.mask(&rows.keys()?))));
        let released = concat_keys(&released.collect::<Result<Vec<_>>>()?)?;
        Ok(Outcome { released, ..Outcome::of(self.completed(writes)?) })
    }

    fn by_route(&self, route: &[Hop], subset: &Subset, writes: Writes) -> Result<Outcome> {
        let owned = subset.reach(route)?;
        let (writes, is_owned, is_written) = self.compare(&owned.keys()?, writes)?;
        let mut outcome = Outcome::of(self.completed(&writes)?);
        outcome.owned = owned.len() as u64;
        outcome.released = to_release(self.output, &owned.filter(&!&is_written))?;
        let reference = route.split_last().filter(|(last, _)| self.can_set(last));
        let Some((last, before)) = reference else {
            return self.require(&writes, &is_owned).map(|()| outcome);
        };
        let parents = ValueIndex::new(&subset.reach(before)?.column(last.from_property)?)?;
        self.require(&writes, &(&parents.mask(&self.references(last, &writes)?)? | &writes.having(Verb::Delete)))?;
        // A key that holds its owner cannot be anybody else's.
        if !self.output.entity.key.contains(&last.to_property) {
            outcome.claims = filter_keys(writes.keys(), &!&is_owned)?;
        }
        Ok(outcome)
    }

    fn by_ledger(&self, subset: &Subset, writes: Writes) -> Result<Outcome> {
        let owner = subset.owners.keys()?;
        let owned = match Ledger::owners(&self.job.binding, self.output).open(&self.job.snapshot)? {
            Some(ledger) => ledger.owned_by(owner.clone())?,
            None => Keys::new_null(0),
        };
        let (writes, is_owned, is_written) = self.compare(&owned, writes)?;
        let claims = filter_keys(writes.keys(), &!&is_owned)?;
        Ok(Outcome {
            written: self.completed(&writes)?,
            released: filter_keys(&owned, &!&is_written)?,
            claimants: Keys::from_iter_values(vec![owner.value(0); claims.len()]),
            claims,
            owned: owned.len() as u64,
        })
    }

    /// The writes that mean something, which of them are to owned rows, and which owned rows they write.
    fn compare(&self, owned: &Keys, writes: Writes) -> Result<(Writes, BooleanBuffer, BooleanBuffer)> {
        if owned == writes.keys() {
            return Ok((writes, BooleanBuffer::new_set(owned.len()), BooleanBuffer::new_set(owned.len())));
        }
        let index = KeyIndex::new(owned.clone());
        let mut is_written = BooleanBufferBuilder::new(owned.len());
        is_written.append_n(owned.len(), false);
        let is_owned = BooleanBuffer::collect_bool(writes.len(), |row| {
            index.group(writes.keys().value(row)).map(|row| is_written.set_bit(row, true)).is_some()
        });
        let stray = &writes.having(Verb::Delete) & &!&is_owned;
        if stray.count_set_bits() == 0 {
            return Ok((writes, is_owned, is_written.finish()));
        }
        // Deleting what is not there is harmless. Deleting what is somebody else's is not.
        let deletions = writes.filter(&stray)?;
        let existing = self.job.snapshot.table_by_id(self.output.entity.id)?.get(deletions.keys())?.present();
        self.require(&deletions, &!&existing)?;
        self.compare(owned, writes.filter(&!&stray)?)
    }

    fn completed(&self, writes: &Writes) -> Result<Writes> {
        writes.completed(self.output, |given| match self.output.extent {
            Extent::Rows => Verb::Upsert,
            Extent::Cells if self.job.binding.per.is_some() => Verb::Update,
            _ => given,
        })
    }

    /// Whether a write says who owns its row, so that it may be a new one.
    fn can_set(&self, last: &Hop) -> bool {
        let mut writable = self.output.property_ids().chain(self.output.entity.key.iter().copied());
        self.output.extent != Extent::Cells && writable.any(|id| id == last.to_property)
    }

    fn references(&self, last: &Hop, writes: &Writes) -> Result<ArrayRef> {
        let entity = &self.output.entity;
        let values = self.output.property_ids().zip(writes.columns().map(|(values, _)| values));
        let key = match entity.key.contains(&last.to_property) {
            true => key::decode_columns(entity, writes.keys())?,
            false => Vec::new(),
        };
        let found = values.chain(entity.key.iter().copied().zip(key)).find(|(id, _)| *id == last.to_property);
        found.map(|(_, column)| column).ok_or_else(|| Error::internal("an output lacks its owner's reference"))
    }

    /// Refuses the first write that is not `allowed`.
    fn require(&self, writes: &Writes, allowed: &BooleanBuffer) -> Result<()> {
        let Some(row) = allowed.iter().position(|allowed| !allowed) else { return Ok(()) };
        let subject = key::describe(&self.output.entity, writes.keys().value(row));
        let per = self.job.binding.spec.per.as_deref().unwrap_or_default();
        Err(Error::transform(format!("{subject} was written, but is outside the {per} entities being computed"))
            .with_hint(format!(
                "write only for the {per} entities that `read` gives, and set each new row's reference"
            )))
    }
}

/// The keys of those unwritten rows that have anything to lose.
pub(super) fn to_release(output: &BoundOutput, rows: &Rows) -> Result<Keys> {
    if rows.is_empty() {
        return Ok(Keys::new_null(0));
    }
    if output.extent != Extent::Cells {
        return rows.keys();
    }
    let mut filled = BooleanBuffer::new_unset(rows.len());
    for property in output.property_ids() {
        filled = &filled | &not_null(&rows.column(property)?);
    }
    rows.filter(&filled).keys()
}
