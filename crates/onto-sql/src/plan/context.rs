//! What names mean to the planner: the given tables and DataFusion's functions. No name reaches a file.

use std::cell::Cell;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::TableFunctionArgs;
use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, Result, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner, TypePlanner};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{
    AggregateUDF, Expr, HigherOrderUDF, ScalarUDF, TableProviderFilterPushDown, TableScan, TableSource, Volatility,
    WindowUDF,
};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::sql::planner::{ParserOptions, SqlToRel};
use datafusion::sql::sqlparser::ast::DataType as SqlType;
use onto_model::{Error, PropertyType};

use crate::catalog::{Shape, find_table};
use crate::errors::carry;
use crate::scan::Condition;
use crate::syntax::{Spellings, fold};

/// A table in a plan that has not been given rows yet.
pub(crate) struct Declared {
    /// The position of its shape.
    pub slot: usize,
    columns: SchemaRef,
}

impl Declared {
    /// The table that `scan` reads, unless it is one of DataFusion's own.
    pub fn of(scan: &TableScan) -> Option<&Self> {
        scan.source.downcast_ref()
    }
}

impl TableSource for Declared {
    fn schema(&self) -> SchemaRef {
        self.columns.clone()
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match Condition::of(filter) {
            Some(_) => TableProviderFilterPushDown::Inexact,
            None => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }
}

pub(super) struct Context<'a> {
    pub state: &'a SessionState,
    pub shapes: &'a [Shape],
    pub spellings: &'a Spellings,
    /// Set once the present time has gone into a table function, where the plan no longer shows it.
    pub used_clock: Cell<bool>,
}

impl Context<'_> {
    pub fn planner(&self) -> SqlToRel<'_, Self> {
        SqlToRel::new_with_options(self, ParserOptions::from(&self.state.config_options().sql_parser))
    }
}

impl ContextProvider for Context<'_> {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>> {
        let whole = name.to_vec().join(".");
        let slot = find_table(self.shapes, &whole).map_err(carry)?;
        let fields = self.shapes[slot].columns.fields().iter();
        let fields = fields.map(|field| Field::new(self.spellings.of(field.name()), field.data_type().clone(), true));
        Ok(Arc::new(Declared { slot, columns: Schema::new(fields.collect::<Vec<_>>()).into() }))
    }

    fn get_table_function_source(&self, name: &str, args: Vec<Expr>) -> Result<Arc<dyn TableSource>> {
        let functions = self.state.table_functions();
        let unknown = || carry(Error::unknown("table function", name, functions.keys()));
        let function = functions.get(&fold(name)).ok_or_else(unknown)?;
        for arg in &args {
            let is_clock = |part: &Expr| {
                Ok(matches!(part, Expr::ScalarFunction(call) if call.func.signature().volatility == Volatility::Stable))
            };
            self.used_clock.set(self.used_clock.get() || arg.exists(is_clock)?);
        }
        let now = self.state.execution_props().query_execution_start_time;
        let simplifier = ExprSimplifier::new(SimplifyContext::builder().with_query_execution_start_time(now).build());
        let constant = |arg| simplifier.simplify(simplifier.coerce(arg, &DFSchema::empty())?);
        let args = args.into_iter().map(constant).collect::<Result<Vec<_>>>()?;
        Ok(provider_as_source(function.create_table_provider_with_args(TableFunctionArgs::new(&args, self.state))?))
    }

    fn create_cte_work_table(&self, name: &str, schema: SchemaRef) -> Result<Arc<dyn TableSource>> {
        Ok(provider_as_source(Arc::new(CteWorkTable::new(name, schema))))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        self.state.expr_planners()
    }

    fn get_type_planner(&self) -> Option<Arc<dyn TypePlanner>> {
        Some(Arc::new(PropertyTypes))
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        self.state.scalar_functions().get(name).cloned()
    }

    fn get_higher_order_meta(&self, name: &str) -> Option<Arc<HigherOrderUDF>> {
        self.state.higher_order_functions().get(name).cloned()
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.state.aggregate_functions().get(name).cloned()
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.state.window_functions().get(name).cloned()
    }

    fn get_variable_type(&self, _names: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        self.state.config_options()
    }

    fn udf_names(&self) -> Vec<String> {
        self.state.scalar_functions().keys().cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        self.state.higher_order_functions().keys().cloned().collect()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.state.aggregate_functions().keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.state.window_functions().keys().cloned().collect()
    }
}

/// Makes `INT`, `FLOAT` and the like mean in a cast what they mean in a schema.
#[derive(Debug)]
struct PropertyTypes;

impl TypePlanner for PropertyTypes {
    fn plan_type_field(&self, sql_type: &SqlType) -> Result<Option<FieldRef>> {
        let kind = match sql_type {
            SqlType::Int(_) | SqlType::Integer(_) => PropertyType::Int,
            SqlType::Float(_) | SqlType::Real => PropertyType::Float,
            SqlType::Timestamp(None, _) | SqlType::Datetime(None) => PropertyType::Timestamp,
            SqlType::Bytes(_) | SqlType::Blob(_) => PropertyType::Bytes,
            SqlType::JSON => PropertyType::Json,
            _ => return Ok(None),
        };
        Ok(Some(Arc::new(Field::new("", kind.arrow(), true))))
    }
}
