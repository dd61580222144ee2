//! Reading the declared inputs.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use onto_model::{EntityType, Error, Result, Value, key};
use onto_sql::{Parallelism, RowSet};
use onto_storage::Rows;

use super::{Context, View};
use crate::Collection;
use crate::binding::BoundInput;
use crate::collection::{Gate, Scope, Source, get_or_make};
use crate::walk::{self, Subset};

/// Rows in each piece of an input that a query scans.
const SQL_CHUNK_ROWS: usize = 64 * 1024;

impl Context {
    /// An input's entities: under `per`, those related to the entities being computed.
    pub fn read(&self, input: &str) -> Result<Collection> {
        let job = &self.0.job;
        let (number, input) = job.binding.input(input)?;
        let collection = match &self.0.view {
            View::Subset(subset) if !input.routes.is_empty() => {
                get_or_make(&self.0.narrowed[number], || self.narrow(input, subset))
            }
            _ => get_or_make(&job.whole[number], || {
                Ok(Collection::new(Source::whole(input, job.snapshot.table_by_id(input.entity.id)?)?))
            }),
        };
        collection.cloned()
    }

    fn narrow(&self, input: &BoundInput, subset: &Subset) -> Result<Collection> {
        let job = &self.0.job;
        let rows = match input.routes.as_slice() {
            [only] => subset.reach(only)?,
            routes => {
                let parts = routes.iter().map(|route| subset.reach(route)).collect::<Result<Vec<_>>>()?;
                walk::union(&job.snapshot.table_by_id(input.entity.id)?, &parts)?
            }
        };
        let last_hops = input.routes.iter().filter_map(|route| route.split_last());
        let gates = last_hops.map(|(last, before)| Ok(Gate::new(last, subset.reach(before)?)));
        let per = job.binding.spec.per.clone().unwrap_or_default();
        Ok(Collection::new(Source::new(input, rows, Some(Scope { per, gates: gates.collect::<Result<_>>()? }))))
    }

    /// The entities added or modified since the checkpoint, as they are now; with `removed`, those deleted or
    /// modified, as they were. On a full run everything is added.
    pub fn read_changes(&self, input: &str, removed: bool) -> Result<Collection> {
        let job = &self.0.job;
        let (_, bound) = job.binding.input(input)?;
        let rows = match &self.0.view {
            View::Since(changed) => changed.rows(job, input, removed)?,
            _ if removed => Rows::concat(&job.snapshot.table_by_id(bound.entity.id)?, &[]),
            _ => return self.read(input),
        };
        Ok(Collection::new(Source::new(bound, rows, None)))
    }

    /// The entity with this key, as a collection of one or none. `entity` names an input or its type.
    pub fn read_entity(&self, entity: &str, key: &[Value]) -> Result<Collection> {
        let kind = self.input_type(entity)?;
        if key.len() != kind.key.len() {
            key::encode_values(kind, key)?;
        }
        let names = kind.key_properties().map(|property| property.name.as_str());
        self.read_related(entity, &names.zip(key.iter().cloned()).collect::<Vec<_>>())
    }

    /// The entities whose properties equal these values. `entity` names an input or its type.
    pub fn read_related(&self, entity: &str, equal: &[(&str, Value)]) -> Result<Collection> {
        // Several inputs may be of one type, narrowed in different ways; any that can answer will do.
        let mut refusal = None;
        for input in self.inputs_named(entity) {
            match self.read(&input.name)?.filter(equal) {
                Ok(found) => return Ok(found),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        Err(refusal.unwrap_or_else(|| self.undeclared(entity)))
    }

    /// The type of an input, given its name or its type's.
    pub fn input_type(&self, entity: &str) -> Result<&Arc<EntityType>> {
        self.inputs_named(entity).next().map(|input| &input.entity).ok_or_else(|| self.undeclared(entity))
    }

    fn inputs_named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a BoundInput> {
        self.0.job.binding.inputs.iter().filter(move |input| input.entity.name == name || input.name == name)
    }

    fn undeclared(&self, entity: &str) -> Error {
        self.0.job.snapshot.schema().entity(entity).err().unwrap_or_else(|| {
            Error::transform(format!("{entity} is not a declared input")).with_hint("add an Input of that type")
        })
    }

    /// Queries the inputs as `read` gives them. A table goes by its input's name or its type's.
    /// A query that uses the present time counts as reading [`Self::now`].
    pub fn sql(&self, query: &str) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        let job = &self.0.job;
        job.used_sql.store(true, Ordering::Relaxed);
        let table = |input: &BoundInput| {
            Ok(RowSet {
                names: vec![input.entity.name.clone(), input.name.clone()],
                entity: input.entity.clone(),
                properties: input.property_ids(),
                chunks: walk::pieces(self.read(&input.name)?.source().rows(), SQL_CHUNK_ROWS).collect(),
                ordered: true,
            })
        };
        let tables = job.binding.inputs.iter().map(table).collect::<Result<Vec<_>>>()?;
        let parallelism = if job.shares_cores { Parallelism::OneThread } else { Parallelism::AllCores };
        let answer = onto_sql::query_rows(&tables, query, &[], parallelism, &job.monitor)?;
        job.read_clock.fetch_or(answer.reads_clock(), Ordering::Relaxed);
        Ok((answer.schema(), answer.collect::<Result<_>>()?))
    }
}
