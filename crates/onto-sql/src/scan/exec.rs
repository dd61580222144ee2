//! The operator that decodes rows for DataFusion, and tells it what is known about them.

use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, SplitPoint, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{
    EquivalenceProperties, LexOrdering, Partitioning, PhysicalExpr, PhysicalSortExpr, RangePartitioning,
};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};
use onto_model::{PropertyId, slices};
use onto_storage::Rows;

use super::{Selected, partitions};
use crate::errors::carry;

/// A guess at the size of a text, list or map, for choosing which side of a join to hash.
const VARIABLE_WIDTH: usize = 24;

pub(super) struct ScanExec {
    table: String,
    read: Arc<[PropertyId]>,
    distinct: Vec<Option<usize>>,
    runs: Vec<Vec<Rows>>,
    properties: Arc<PlanProperties>,
}

impl ScanExec {
    pub fn new(selected: &Selected, threads: usize) -> Result<Self> {
        let order = order(selected);
        let mut cuts = partitions::even_cuts(selected.rows(), threads);
        let mut partitioning = Partitioning::UnknownPartitioning(cuts.len() + 1);
        // When no group spans two runs, GROUP BY streams through each run, with no hashing and no exchange.
        if let Some((at, first)) = order.first().filter(|(at, _)| !cuts.is_empty() && selected.grouped.contains(at))
            && let Some(by) = LexOrdering::new([first.clone()])
        {
            let moved =
                partitions::cuts_between_values(&selected.chunks, &cuts, selected.properties[*at]).map_err(carry)?;
            if moved.len() == cuts.len() {
                let points;
                (cuts, points) = moved.into_iter().map(|(cut, value)| (cut, SplitPoint::new(vec![value]))).unzip();
                partitioning = Partitioning::Range(RangePartitioning::try_new(by, points)?);
            }
        }
        let order = order.into_iter().map(|(_, sort)| sort);
        let known = EquivalenceProperties::new_with_orderings(selected.columns.clone(), [order]);
        let unique = |id: &PropertyId| (selected.entity.key == [*id]).then_some(usize::MAX);
        Ok(Self {
            table: selected.entity.name.clone(),
            read: selected.properties.as_slice().into(),
            distinct: selected
                .properties
                .iter()
                .zip(&selected.distinct)
                .map(|(id, most)| unique(id).or(*most))
                .collect(),
            runs: partitions::runs(&selected.chunks, &cuts),
            properties: PlanProperties::new(known, partitioning, EmissionType::Incremental, Boundedness::Bounded)
                .into(),
        })
    }

    fn rows(&self, partition: Option<usize>) -> usize {
        let runs = self.runs.iter().enumerate().filter(|(at, _)| partition.is_none_or(|wanted| wanted == *at));
        runs.flat_map(|(_, run)| run).map(Rows::len).sum()
    }
}

/// The leading part of the type's order that is among the columns read, with their positions.
fn order(selected: &Selected) -> Vec<(usize, PhysicalSortExpr)> {
    let entity = &selected.entity;
    let keys = entity.key.iter().filter(|id| Some(**id) != entity.cluster);
    let sorts = entity.cluster.iter().chain(keys).map_while(|id| {
        // Floats and JSON are stored in an order that is not SQL's.
        entity.by_id(*id).filter(|property| selected.ordered && property.kind.is_key_type())?;
        let at = selected.properties.iter().position(|read| read == id)?;
        // A key is never null, so it may claim the place for nulls that ORDER BY asks for by default.
        let options = SortOptions { descending: false, nulls_first: !entity.key.contains(id) };
        Some((at, PhysicalSortExpr::new(Arc::new(Column::new(selected.columns.field(at).name(), at)), options)))
    });
    sorts.collect()
}

fn decode(rows: &Rows, read: &[PropertyId], schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = read.iter().map(|id| rows.column(*id).map_err(carry)).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "Scan"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (read, schema, size) = (self.read.clone(), self.schema(), context.session_config().batch_size());
        let chunks = stream::iter(self.runs.get(partition).cloned().unwrap_or_default());
        let batches = chunks.map(move |rows| decode(&rows, &read, &schema));
        let batches = batches.map_ok(move |whole| stream::iter(slices(whole, size).map(Ok)));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.try_flatten())))
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], args: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let (schema, rows) = (self.schema(), self.rows(args.partition()));
        let mut statistics = Statistics::new_unknown(&schema).with_num_rows(Precision::Exact(rows));
        let mut bytes = 0;
        for ((column, field), distinct) in
            statistics.column_statistics.iter_mut().zip(schema.fields()).zip(&self.distinct)
        {
            let size = rows * field.data_type().primitive_width().unwrap_or(VARIABLE_WIDTH);
            bytes += size;
            column.byte_size = Precision::Inexact(size);
            column.distinct_count = distinct.map_or(Precision::Absent, |most| Precision::Inexact(most.min(rows)));
        }
        Ok(Arc::new(statistics.with_total_byte_size(Precision::Inexact(bytes))))
    }
}

impl fmt::Debug for ScanExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let schema = self.schema();
        let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let (rows, runs) = (self.rows(None), self.runs.len());
        write!(f, "Scan: {}, columns=[{}], rows={rows}, partitions={runs}", self.table, names.join(", "))
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
