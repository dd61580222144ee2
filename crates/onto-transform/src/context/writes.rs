//! Writing the declared outputs.

use std::sync::Arc;

use arrow::array::RecordBatch;
use onto_model::{BatchStream, EntityType, Error, Result, SourceBatch, Value, WriteMode};
use serde::{Deserialize, Serialize};

use super::{Context, Sink, Streams};
use crate::binding::{BoundOutput, Extent, Ownership};
use crate::remote::forward_stream;
use crate::writes::{Verb, Writes, check_columns};

/// How many writes a call of `compute` has made so far, whether or not they change anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeSummary {
    /// Entities created, or set by key.
    pub created: u64,
    /// Entities updated.
    pub updated: u64,
    /// Entities and links deleted.
    pub deleted: u64,
    /// Links created.
    pub relationships: u64,
}

impl ChangeSummary {
    fn count(&mut self, output: &BoundOutput, verb: Verb, rows: u64) {
        *match verb {
            Verb::Update => &mut self.updated,
            Verb::Delete => &mut self.deleted,
            Verb::Upsert if output.entity.link.is_some() => &mut self.relationships,
            Verb::Upsert => &mut self.created,
        } += rows;
    }

    /// A table does not say which rows are new; those of a type that is read rarely are.
    fn count_table(&mut self, output: &BoundOutput, rows: u64) {
        self.count(output, if output.extent == Extent::Cells { Verb::Update } else { Verb::Upsert }, rows);
    }
}

impl Context {
    /// The type of an output.
    pub fn output_type(&self, output: &str) -> Result<&Arc<EntityType>> {
        Ok(&self.0.job.binding.output(output)?.1.entity)
    }

    /// Sets properties of an entity that exists.
    pub fn update(
        &self,
        output: &str,
        key: &[Value],
        values: impl IntoIterator<Item = (impl AsRef<str>, Value)>,
    ) -> Result<()> {
        self.write_row(output, Verb::Update, Some(key), values)
    }

    /// Adds an entity, or sets these properties if its key exists. The key is among the values.
    pub fn create(&self, output: &str, values: impl IntoIterator<Item = (impl AsRef<str>, Value)>) -> Result<()> {
        self.write_row(output, Verb::Upsert, None, values)
    }

    /// Like [`Self::create`], for a link: the values include `source_id` and `target_id`.
    pub fn create_relationship(
        &self,
        output: &str,
        values: impl IntoIterator<Item = (impl AsRef<str>, Value)>,
    ) -> Result<()> {
        let entity = self.output_type(output)?;
        if entity.link.is_none() {
            return Err(Error::transform(format!("{} is not a link type", entity.name)).with_hint("use `create`"));
        }
        self.create(output, values)
    }

    /// Deletes an entity, if it exists.
    pub fn delete(&self, output: &str, key: &[Value]) -> Result<()> {
        self.write_row(output, Verb::Delete, Some(key), std::iter::empty::<(&str, Value)>())
    }

    fn write_row(
        &self,
        output: &str,
        verb: Verb,
        key: Option<&[Value]>,
        values: impl IntoIterator<Item = (impl AsRef<str>, Value)>,
    ) -> Result<()> {
        self.with_sink(output, |sink, number, output| {
            sink.buffers[number].push_row(output, verb, key, values)?;
            sink.summary.count(output, verb, 1);
            Ok(())
        })
    }

    /// Adds or updates one entity for each row. The columns are the key and any of the output's properties.
    pub fn write(&self, output: &str, table: &RecordBatch) -> Result<()> {
        self.with_sink(output, |sink, number, output| {
            sink.buffers[number].push_table(output, table)?;
            sink.summary.count_table(output, table.num_rows() as u64);
            Ok(())
        })
    }

    /// Writes a whole output from a stream of any size, and gives the number of rows. Errors name
    /// `source` and the line. With `replace`, entities whose keys are not in the stream are deleted.
    pub fn write_stream(&self, output: &str, source: &str, batches: BatchStream) -> Result<u64> {
        self.with_sink(output, |sink, number, output| {
            let refused =
                || Error::transform("a transform with `per` cannot stream an output").with_hint("use `write`");
            let mode = match (&output.ownership, output.extent) {
                (Ownership::Nothing, _) => WriteMode::Upsert,
                (_, Extent::Rows) => WriteMode::Replace,
                _ if matches!(sink.streams, Streams::Refused) => return Err(refused()),
                _ => {
                    return Err(Error::transform(format!("a stream can only replace all of {}", output.entity.name))
                        .with_hint("list the key among the output's properties, and do not read the type"));
                }
            };
            if !sink.buffers[number].is_empty() {
                return Err(written_twice(output));
            }
            let declared = output.clone();
            let check = move |batch: SourceBatch| check_columns(&declared, &batch.batch).map(|()| batch);
            let checked = Box::new(batches.map(move |batch| batch.and_then(&check)));
            let rows = match &mut sink.streams {
                Streams::Refused => return Err(refused()),
                Streams::Into(transaction) => transaction.write(&output.entity.name, mode, source, checked)?,
                Streams::To(link) => forward_stream(link, (&output.name, source), checked, self.monitor())?,
            };
            sink.streamed[number] = Some(rows);
            sink.summary.count_table(output, rows);
            Ok(rows)
        })
    }

    /// Adds writes that another process made for this call.
    pub(crate) fn accept(&self, output: &str, writes: Writes) -> Result<()> {
        self.with_sink(output, |sink, number, output| sink.buffers[number].push_writes(output, writes))
    }

    /// Counts this call's writes.
    pub fn change_summary(&self) -> ChangeSummary {
        self.0.sink.lock().as_ref().map(|sink| sink.summary).unwrap_or_default()
    }

    fn with_sink<T>(&self, output: &str, write: impl FnOnce(&mut Sink, usize, &BoundOutput) -> Result<T>) -> Result<T> {
        let (number, output) = self.0.job.binding.output(output)?;
        let mut sink = self.0.sink.lock();
        let sink = sink.as_mut().ok_or_else(finished)?;
        if sink.streamed[number].is_some() {
            return Err(written_twice(output));
        }
        write(sink, number, output)
    }
}

fn written_twice(output: &BoundOutput) -> Error {
    Error::transform(format!("output '{}' is streamed, so it takes no other write", output.name))
}

pub(super) fn finished() -> Error {
    Error::transform("this context's `compute` has returned").with_hint("write through the context of the present call")
}
