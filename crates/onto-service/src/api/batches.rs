//! Rows on their way out of a world.

use arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use onto_model::Result;

/// A lazy stream of record batches that share one schema. It keeps what it reads safe from `gc`.
pub struct Batches {
    schema: SchemaRef,
    batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
}

impl Batches {
    /// A stream of `batches`, each of which has `schema`.
    pub fn new(schema: SchemaRef, batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static) -> Self {
        Self { schema, batches: Box::new(batches) }
    }

    /// The columns, known even if there are no rows.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Reads everything into one batch.
    pub fn collect_batch(self) -> Result<RecordBatch> {
        let batches = self.batches.collect::<Result<Vec<_>>>()?;
        Ok(concat_batches(&self.schema, &batches)?)
    }

    /// The same stream as an Arrow reader. `Error::from` recovers an error that crossed it.
    pub fn into_reader(self) -> Box<dyn RecordBatchReader + Send> {
        Box::new(RecordBatchIterator::new(self.batches.map(|batch| Ok(batch?)), self.schema))
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batches.next()
    }
}
