//! Giving a plan its rows.

mod exec;
mod partitions;
mod pushdown;

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result as EngineResult;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use onto_core::Read;
use onto_model::{EntityType, Error, PropertyId, Result};
use onto_storage::Rows;

use crate::catalog::{Catalog, Data};
use crate::errors::{Reworded, carry};
use crate::plan::Declared;
pub(crate) use pushdown::Condition;

/// A plan whose scans have their rows, none of which has been decoded yet.
#[derive(Clone)]
pub(crate) struct Bound {
    pub plan: LogicalPlan,
    rows: usize,
}

impl Bound {
    pub fn new(plan: &LogicalPlan, catalog: &Catalog) -> Result<Self> {
        let grouped = grouped_columns(plan)?;
        let mut rows = 0;
        let bound = plan.clone().transform_up_with_subqueries(|step| {
            let LogicalPlan::TableScan(scan) = &step else { return Ok(Transformed::no(step)) };
            let Some(table) = Declared::of(scan) else { return Ok(Transformed::no(step)) };
            let selected = Selected::new(scan, table.slot, catalog, &grouped).map_err(carry)?;
            rows += selected.rows();
            let source = provider_as_source(Arc::new(selected));
            Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, ..scan.clone() })))
        });
        Ok(Self { plan: bound.reworded()?.data, rows })
    }

    /// Whether there is enough to read for several threads to pay.
    pub fn is_large(&self) -> bool {
        self.rows >= 2 * partitions::LEAST_ROWS
    }
}

fn grouped_columns(plan: &LogicalPlan) -> Result<HashSet<String>> {
    let mut names = HashSet::new();
    let walk = plan.apply_with_subqueries(|step| {
        if let LogicalPlan::Aggregate(aggregate) = step {
            names.extend(aggregate.group_expr.iter().filter_map(Expr::try_as_col).map(|column| column.name.clone()));
        }
        Ok(TreeNodeRecursion::Continue)
    });
    walk.reworded().map(|_| names)
}

/// The rows and columns that one scan reads: all that it needs, and perhaps more rows.
struct Selected {
    entity: Arc<EntityType>,
    /// Every column of the table.
    declared: SchemaRef,
    /// The columns read, and their properties.
    columns: SchemaRef,
    properties: Vec<PropertyId>,
    /// For each of those, the most distinct values that it can have, where that is known.
    distinct: Vec<Option<usize>>,
    chunks: Vec<Rows>,
    ordered: bool,
    /// The columns read that the query groups by.
    grouped: Vec<usize>,
}

impl Selected {
    fn new(scan: &TableScan, slot: usize, catalog: &Catalog, grouped: &HashSet<String>) -> Result<Self> {
        let missing = || Error::internal("a plan names a table that it was not given");
        let declared = scan.source.schema();
        let positions = scan.projection.clone().unwrap_or_else(|| (0..declared.fields().len()).collect());
        let columns = Arc::new(declared.project(&positions)?);
        let pick = |all: &[PropertyId]| positions.iter().filter_map(|at| all.get(*at).copied()).collect::<Vec<_>>();
        let (entity, properties, distinct, mut chunks, ordered) = match &catalog.data {
            Data::Given(sets) => {
                let set = sets.get(slot).ok_or_else(missing)?;
                (
                    set.entity.clone(),
                    pick(&set.properties),
                    vec![None; positions.len()],
                    set.chunks.clone(),
                    set.ordered,
                )
            }
            Data::Stored(snapshot) => {
                let entity = snapshot.schema().visible().nth(slot).ok_or_else(missing)?;
                let (table, properties) = (snapshot.table_by_id(entity.id)?, pick(&entity.property_ids()));
                let (chunks, keys) = pushdown::select(&table, entity, &declared, &scan.filters)?;
                // The key stands for the rows' existence, on which even count(*) depends.
                let whole = || Read::Properties([properties.as_slice(), &entity.key].concat());
                snapshot.note_read(entity.id, keys.map_or_else(whole, Read::Keys));
                let targets = |id: &PropertyId| {
                    let target = entity.by_id(*id)?.reference?.target;
                    usize::try_from(snapshot.table_by_id(target).ok()?.len()).ok()
                };
                (entity.clone(), properties.clone(), properties.iter().map(targets).collect(), chunks, true)
            }
        };
        if let Some(limit) = scan.fetch.filter(|_| scan.filters.is_empty()) {
            chunks = partitions::slice(&chunks, 0..limit.saturating_add(scan.skip.unwrap_or(0)));
        }
        let grouped = (0..positions.len()).filter(|at| grouped.contains(columns.field(*at).name())).collect();
        Ok(Self { entity, declared, columns, properties, distinct, chunks, ordered, grouped })
    }

    fn rows(&self) -> usize {
        self.chunks.iter().map(Rows::len).sum()
    }
}

impl std::fmt::Debug for Selected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.entity.name)
    }
}

#[async_trait]
impl TableProvider for Selected {
    fn schema(&self) -> SchemaRef {
        self.declared.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        _projection: Option<&[usize]>,
        _filters: &[Expr],
        _limit: Option<usize>,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(exec::ScanExec::new(self, session.config().target_partitions())?))
    }
}
