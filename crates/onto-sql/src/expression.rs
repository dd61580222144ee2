//! A SQL expression over the columns of one row.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::sql::sqlparser::ast::Statement;
use onto_model::{Error, Monitor, Result};

use crate::catalog::Shape;
use crate::errors::Reworded;
use crate::stream::plain;
use crate::{plan, runtime, syntax};

/// A compiled expression, such as `upper(name)` or `price * quantity`.
#[derive(Debug, Clone)]
pub struct Expression {
    compiled: Arc<dyn PhysicalExpr>,
    /// The columns that it reads, as the caller spells them.
    reads: SchemaRef,
    data_type: DataType,
    /// A function in it that can give another answer for the same row.
    pub(crate) changing_function: Option<String>,
}

impl Expression {
    /// Compiles `sql` for batches with these columns. Their names match in any letter case.
    pub fn compile(sql: &str, columns: &SchemaRef) -> Result<Self> {
        Self::over_table(sql, "source", columns)
    }

    pub(crate) fn over_table(sql: &str, table: &str, columns: &SchemaRef) -> Result<Self> {
        let (sql, table, columns) = (sql.to_owned(), table.to_owned(), columns.clone());
        runtime::run(&Monitor::default(), async move { build(&sql, table, columns) })
    }

    /// The type of its values.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The names of the columns that it reads.
    pub fn columns(&self) -> Vec<String> {
        self.reads.fields().iter().map(|field| field.name().clone()).collect()
    }

    /// One value for each row of `batch`, which needs only the columns that are read.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let columns = self.reads.fields().iter().map(|field| {
            let names = batch.schema_ref().fields().iter().map(|field| field.name());
            batch.column_by_name(field.name()).cloned().ok_or_else(|| Error::unknown("column", field.name(), names))
        });
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        let input = RecordBatch::try_new_with_options(self.reads.clone(), columns.collect::<Result<_>>()?, &options)?;
        let (compiled, data_type) = (self.compiled.clone(), self.data_type.clone());
        runtime::run(&Monitor::default(), async move {
            let values = compiled.evaluate(&input).and_then(|values| values.into_array(input.num_rows())).reworded()?;
            Ok(cast(&values, &data_type)?)
        })
    }
}

fn build(sql: &str, table: String, columns: SchemaRef) -> Result<Expression> {
    let from = syntax::table(&table)?;
    let query = syntax::select(vec![syntax::expression(sql)?], |select| select.from = vec![from])?;
    let state = plan::state_now()?;
    let shapes = [Shape { names: vec![table], columns: columns.clone() }];
    let draft = plan::draft(Statement::Query(query), &shapes, &[], &state)?.plan;
    let changing_function = plan::find_function(&draft, |volatility| volatility != Volatility::Immutable)?;
    let typed = state.analyzer().execute_and_check(draft, state.config_options(), |_, _| {}).reworded()?;
    let (expr, input) = over_one_row(&typed).ok_or_else(|| {
        Error::invalid("an expression sees one row at a time").with_hint("remove the aggregate, window or subquery")
    })?;
    let mut positions: Vec<_> =
        expr.column_refs().iter().filter_map(|read| input.maybe_index_of_column(read)).collect();
    positions.sort_unstable();
    positions.dedup();
    let fields = input.iter().enumerate().filter(|(at, _)| positions.contains(at));
    let fields = fields.map(|(_, (table, field))| (table.cloned(), field.clone())).collect();
    let narrow = Arc::new(DFSchema::new_with_metadata(fields, input.metadata().clone()).reworded()?);
    let context = SimplifyContext::builder()
        .with_schema(narrow.clone())
        .with_query_execution_start_time(state.execution_props().query_execution_start_time);
    let simple = ExprSimplifier::new(context.build()).simplify(expr.clone().unalias()).reworded()?;
    let compiled = state.create_physical_expr(simple, &narrow).reworded()?;
    let data_type = plain(&compiled.data_type(narrow.as_arrow()).reworded()?);
    Ok(Expression { compiled, reads: columns.project(&positions)?.into(), data_type, changing_function })
}

fn over_one_row(plan: &LogicalPlan) -> Option<(&Expr, &DFSchema)> {
    let LogicalPlan::Projection(projection) = plan else { return None };
    let LogicalPlan::TableScan(scan) = &*projection.input else { return None };
    let expr = projection.expr.first()?;
    let is_subquery = |part: &Expr| {
        Ok(matches!(part, Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_) | Expr::SetComparison(_)))
    };
    (!expr.exists(is_subquery).ok()?).then_some((expr, &scan.projected_schema))
}
