//! Running a plan, and handing its rows to a caller that is not async.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchOptions, RecordBatchReader};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::TryStreamExt;
use onto_model::{Error, ErrorKind, Monitor, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Parallelism;
use crate::catalog::Catalog;
use crate::errors::Reworded;
use crate::plan::Plan;
use crate::runtime::{self, Task};
use crate::scan::Bound;
use crate::session::{Session, Sessions};

/// How far a query may run ahead of its reader, over all its partitions.
const READ_AHEAD_BYTES: usize = 128 << 20;

/// The rows of a query, computed as they are read. Dropping it stops the query.
pub struct QueryStream {
    schema: SchemaRef,
    /// All run at once and are read in turn, so a scan comes out in the stored order.
    partitions: VecDeque<Partition>,
    /// Kept until the first row is out, to run again in less memory.
    second_try: Option<Bound>,
    monitor: Monitor,
    reads_clock: bool,
    /// Its snapshot's lease keeps the files from `gc`.
    _catalog: Arc<Catalog>,
}

/// A batch, and the share of the read-ahead that it takes up.
type Delivery = (RecordBatch, OwnedSemaphorePermit);

struct Partition {
    batches: Receiver<Result<Option<Delivery>>>,
    _task: Task,
}

impl QueryStream {
    pub(crate) async fn start(
        plan: Arc<Plan>,
        catalog: Arc<Catalog>,
        parallelism: Parallelism,
        monitor: Monitor,
    ) -> Result<Self> {
        let sessions = Sessions::current()?;
        let bound = Bound::new(&plan.logical, &catalog)?;
        let parallel = parallelism == Parallelism::AllCores && bound.is_large();
        let session = if parallel { &sessions.parallel } else { &sessions.serial };
        let physical = physical_plan(&bound, session).await?;
        let schema = labelled(&physical.schema(), &plan);
        let partitions = launch(&physical, session, &schema)?;
        Ok(Self {
            schema,
            partitions,
            second_try: Some(bound),
            monitor,
            reads_clock: !plan.timeless,
            _catalog: catalog,
        })
    }

    /// The columns of every batch. All are nullable, and none has a view or dictionary type.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Whether the query uses the present time, as `now()` and `current_date` do.
    pub fn reads_clock(&self) -> bool {
        self.reads_clock
    }

    /// The same rows as an Arrow reader. An error converts back to the [`Error`] that it was.
    pub fn into_reader(self) -> Box<dyn RecordBatchReader + Send> {
        let schema = self.schema();
        Box::new(RecordBatchIterator::new(self.map(|batch| batch.map_err(Into::into)), schema))
    }

    /// All the rows, in one batch.
    pub fn collect_batch(self) -> Result<RecordBatch> {
        let schema = self.schema();
        Ok(concat_batches(&schema, &self.collect::<Result<Vec<_>>>()?)?)
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while let Some(partition) = self.partitions.front() {
            match runtime::receive(&partition.batches, &self.monitor) {
                Ok(Some((batch, _share))) => {
                    self.second_try = None;
                    return Ok(Some(batch));
                }
                Ok(None) => drop(self.partitions.pop_front()),
                Err(error) => {
                    self.partitions.clear();
                    self.retry(error)?;
                }
            }
        }
        Ok(None)
    }

    fn retry(&mut self, error: Error) -> Result<()> {
        let Some(bound) = self.second_try.take().filter(|_| error.kind == ErrorKind::Quota) else { return Err(error) };
        let schema = self.schema();
        self.partitions = runtime::run(&self.monitor, async move {
            let session = &Sessions::current()?.frugal;
            launch(&physical_plan(&bound, session).await?, session, &schema)
        })?;
        Ok(())
    }
}

impl Iterator for QueryStream {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}

/// The columns that a stream of `plan` would have.
pub(crate) async fn columns(plan: &Plan, catalog: &Catalog) -> Result<SchemaRef> {
    let bound = Bound::new(&plan.logical, catalog)?;
    let physical = physical_plan(&bound, &Sessions::current()?.serial).await?;
    Ok(labelled(&physical.schema(), plan))
}

fn labelled(computed: &Schema, plan: &Plan) -> SchemaRef {
    let fields = computed.fields().iter().zip(&plan.labels);
    let fields = fields.map(|(field, label)| label.apply(Field::new("", plain(field.data_type()), true)));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

async fn physical_plan(bound: &Bound, session: &Session) -> Result<Arc<dyn ExecutionPlan>> {
    session.state.query_planner().create_physical_plan(&bound.plan, &session.state).await.reworded()
}

fn launch(plan: &Arc<dyn ExecutionPlan>, session: &Session, schema: &SchemaRef) -> Result<VecDeque<Partition>> {
    let count = plan.output_partitioning().partition_count();
    let allowance = READ_AHEAD_BYTES / count.max(1);
    let start = |partition| {
        let mut computed = plan.execute(partition, session.task.clone()).reworded()?;
        let (sender, batches) = channel();
        let (last, schema, room) = (sender.clone(), schema.clone(), Arc::new(Semaphore::new(allowance)));
        let work = async move {
            while let Some(batch) = computed.try_next().await.reworded()? {
                let batch = present(&batch, &schema)?;
                let share = room.clone().acquire_many_owned(weight(&batch).min(allowance) as u32).await;
                let share = share.map_err(|closed| Error::internal(closed.to_string()))?;
                if batch.num_rows() > 0 && sender.send(Ok(Some((batch, share)))).is_err() {
                    break;
                }
            }
            Ok(None)
        };
        Ok(Partition { batches, _task: runtime::spawn(work, move |end| drop(last.send(end)))? })
    };
    (0..count).map(start).collect()
}

/// The bytes of `batch` itself, not of the larger buffers that it may be a slice of.
fn weight(batch: &RecordBatch) -> usize {
    const OVERHEAD: usize = 1024;
    let sizes = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0));
    OVERHEAD + sizes.sum::<usize>()
}

fn present(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| {
        if column.data_type() == field.data_type() { Ok(column.clone()) } else { cast(column, field.data_type()) }
    });
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_, _>>()?, &options)?)
}

/// The type that every Arrow library can read in place of `data_type`.
pub(crate) fn plain(data_type: &DataType) -> DataType {
    let inner = |field: &FieldRef| Arc::new(field.as_ref().clone().with_data_type(plain(field.data_type())));
    match data_type {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::Dictionary(_, values) => plain(values),
        DataType::List(item) | DataType::ListView(item) => DataType::List(inner(item)),
        DataType::Map(entries, sorted) => DataType::Map(inner(entries), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        other => other.clone(),
    }
}
