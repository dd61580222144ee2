//! From a syntax tree to an optimised logical plan that holds no data.

mod cache;
mod checked;
mod context;
mod exact;
mod labels;
pub(crate) mod parameters;

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::SessionState;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};
use datafusion::sql::planner::PlannerContext;
use datafusion::sql::sqlparser::ast::Statement;
use onto_model::{Error, Result, Value};

use crate::catalog::Shape;
use crate::errors::Reworded;
use crate::session::Sessions;
use crate::syntax::{self, Spellings, limits};
use cache::PlanCache;
pub(crate) use context::Declared;
pub(crate) use exact::ExactValues;
pub(crate) use labels::Label;

/// A query that is ready to be given rows.
pub(crate) struct Plan {
    pub logical: LogicalPlan,
    pub labels: Vec<Label>,
    /// False if the time at which it was planned is part of it.
    pub timeless: bool,
}

impl Plan {
    /// The plan of a query's text, from the cache if it is there.
    pub fn of_text(sql: &str, shapes: &Arc<[Shape]>, parameters: &[(String, Value)]) -> Result<Arc<Self>> {
        let cache = parameters.is_empty().then(PlanCache::current).transpose()?;
        if let Some(known) = cache.as_ref().and_then(|cache| cache.get(sql, shapes)) {
            return Ok(known);
        }
        let statement = syntax::statement(sql)?;
        if syntax::writes(&statement)? {
            return Err(Error::invalid("this statement changes data, and only a query can run here")
                .with_hint("run INSERT, UPDATE and DELETE on a branch or in a transaction"));
        }
        let plan = Self::of(statement, shapes, parameters)?;
        if let Some(cache) = cache.filter(|_| plan.timeless) {
            cache.put(sql, shapes, &plan);
        }
        Ok(plan)
    }

    pub fn of(mut statement: Statement, shapes: &[Shape], parameters: &[(String, Value)]) -> Result<Arc<Self>> {
        let state = state_now()?;
        let written = labels::Written::take(&mut statement);
        syntax::order_by_aliases(&mut statement);
        let Draft { plan: draft, timeless } = draft(statement, shapes, parameters, &state)?;
        let labels = written.labels(&draft, shapes);
        Ok(Arc::new(Self { logical: mask_long_lists(state.optimize(&draft).reworded()?)?, labels, timeless }))
    }
}

/// The session to plan in, with `now()` set to the present.
pub(crate) fn state_now() -> Result<SessionState> {
    let mut state = Sessions::current()?.serial.state.clone();
    state.mark_start_execution();
    Ok(state)
}

/// A plan as written, with names resolved and parameters filled in.
pub(crate) struct Draft {
    pub plan: LogicalPlan,
    /// False if it depends on the present time.
    timeless: bool,
}

pub(crate) fn draft(
    mut statement: Statement,
    shapes: &[Shape],
    parameters: &[(String, Value)],
    state: &SessionState,
) -> Result<Draft> {
    limits::check_tree(&statement)?;
    let spellings = Spellings::apply(&mut statement, shapes);
    syntax::keep_long_numbers(&mut statement);
    let used = parameters::number(&mut statement, parameters)?;
    let provider = context::Context { state, shapes, spellings: &spellings, used_clock: false.into() };
    let mut context = PlannerContext::new().with_prepare_param_data_types(parameters::fields(&used));
    let plan = provider.planner().sql_statement_to_plan_with_context(statement, &mut context).reworded()?;
    let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
    read_only.verify_plan(&plan).map_err(|_| {
        Error::invalid("a query cannot create or change a table").with_hint("use INSERT INTO Type SELECT …")
    })?;
    let plan = if used.is_empty() { plan } else { plan.with_param_values(used).reworded()? };
    let clock = find_function(&plan, |volatility| volatility == Volatility::Stable)?;
    Ok(Draft { plan, timeless: clock.is_none() && !provider.used_clock.get() })
}

/// The types that a query's numbered parameters should have, where the planner can tell.
pub(crate) fn parameter_types(mut statement: Statement, shapes: &[Shape]) -> Result<Vec<(String, DataType)>> {
    limits::check_tree(&statement)?;
    labels::Written::take(&mut statement);
    let (state, spellings) = (state_now()?, Spellings::apply(&mut statement, shapes));
    let provider = context::Context { state: &state, shapes, spellings: &spellings, used_clock: false.into() };
    let plan = provider.planner().sql_statement_to_plan(statement).reworded()?;
    Ok(plan.get_parameter_types().reworded()?.into_iter().filter_map(|(name, kind)| Some((name, kind?))).collect())
}

/// DataFusion's estimate for a filter `x IN (…)` takes time quadratic in the list. `IS TRUE` hides the list from it.
fn mask_long_lists(plan: LogicalPlan) -> Result<LogicalPlan> {
    const LONG: usize = 100;
    let is_long = |part: &Expr| matches!(part, Expr::InList(among) if among.list.len() > LONG);
    let masked = plan.transform_up_with_subqueries(|mut step| {
        let LogicalPlan::Filter(filter) = &mut step else { return Ok(Transformed::no(step)) };
        if !split_conjunction(&filter.predicate).into_iter().any(is_long) {
            return Ok(Transformed::no(step));
        }
        filter.predicate = std::mem::take(&mut filter.predicate).is_true();
        Ok(Transformed::yes(step))
    });
    Ok(masked.reworded()?.data)
}

/// The name of a function in `plan` whose volatility is `wanted`.
pub(crate) fn find_function(plan: &LogicalPlan, wanted: impl Fn(Volatility) -> bool) -> Result<Option<String>> {
    let mut found = None;
    let mut look = |expr: &Expr| {
        if let Expr::ScalarFunction(call) = expr
            && wanted(call.func.signature().volatility)
        {
            found = Some(call.name().to_owned());
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply_with_subqueries(|step| step.apply_expressions(|expr| expr.apply(&mut look))).reworded()?;
    Ok(found)
}
