//! Expressions that are right or fail. Left alone, DataFusion wraps an int that overflows, turns a decimal into
//! a float when it meets a constant such as `1.1`, and finds the text '007' equal to 7.

use std::sync::Arc;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::WindowFunctionDefinition;
use datafusion::logical_expr::expr_rewriter::{NamePreserver, coerce_plan_expr_for_schema};
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, Projection, Window, cast, lit,
};
use datafusion::optimizer::AnalyzerRule;
use onto_model::PropertyType;

use super::checked::Checked;
use crate::syntax::decimal_shape;

/// Runs before DataFusion's type coercion.
#[derive(Debug)]
pub(crate) struct ExactValues;

impl AnalyzerRule for ExactValues {
    fn name(&self) -> &str {
        "exact_values"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let rewritten = plan.transform_up_with_subqueries(|mut step| {
            // The recursive part was planned to read the types that the first part had then.
            if let LogicalPlan::RecursiveQuery(query) = &mut step {
                for term in [&mut query.static_term, &mut query.recursive_term] {
                    *term = coerce_plan_expr_for_schema(term.as_ref().clone(), &query.schema)?.into();
                }
            }
            let (schema, names) = (merge_schema(&step.inputs()), NamePreserver::new(&step));
            let rewrite = |expr: Expr| {
                let name = names.save(&expr);
                Ok(expr.transform_up(|expr| Ok(exact(expr, &schema)))?.update_data(|expr| name.restore(expr)))
            };
            let step = step.map_expressions(|expr| match expr {
                Expr::GroupingSet(_) => expr.map_children(rewrite),
                _ => rewrite(expr),
            })?;
            Ok(Transformed::yes(widen_sums(step.data.recompute_schema()?, &schema)?))
        });
        Ok(rewritten?.data)
    }
}

fn exact(mut expr: Expr, schema: &DFSchema) -> Transformed<Expr> {
    // DataFusion's clock has nanoseconds and no zone, and so fits no property.
    if matches!(&expr, Expr::ScalarFunction(call) if call.name() == "now") {
        return Transformed::yes(cast(expr, PropertyType::Timestamp.arrow()));
    }
    if fit_constants(&mut expr, schema) {
        return Transformed::yes(expr);
    }
    let is_int = |operand: &Expr| operand.get_type(schema).is_ok_and(|found| found.is_integer());
    match expr {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
            right,
        }) if is_int(&right) && is_int(&left) => Transformed::yes(Checked::call(*left, op, *right)),
        Expr::Negative(operand) if is_int(&operand) => {
            Transformed::yes(Checked::call(lit(0_i64), Operator::Minus, *operand))
        }
        other => Transformed::no(other),
    }
}

/// Makes a float constant beside a decimal a decimal, and an int constant that text must equal text.
fn fit_constants(expr: &mut Expr, schema: &DFSchema) -> bool {
    let is_equality =
        matches!(expr, Expr::InList(_) | Expr::BinaryExpr(BinaryExpr { op: Operator::Eq | Operator::NotEq, .. }));
    let operands: Vec<&mut Expr> = match expr {
        Expr::BinaryExpr(binary) if !binary.op.is_logic_operator() => vec![&mut binary.left, &mut binary.right],
        Expr::Between(between) => vec![&mut between.expr, &mut between.low, &mut between.high],
        Expr::InList(list) => std::iter::once(&mut *list.expr).chain(&mut list.list).collect(),
        _ => return false,
    };
    let is_decimal = |operand: &&mut Expr| matches!(operand.get_type(schema), Ok(DataType::Decimal128(..)));
    if operands.iter().any(|operand| has_float_constant(operand)) && operands.iter().any(is_decimal) {
        operands.into_iter().for_each(floats_to_decimals);
        return true;
    }
    let is_text = |operand: &&mut Expr| {
        operand.as_literal().is_none() && operand.get_type(schema).is_ok_and(|found| found.is_string())
    };
    let mut changed = false;
    if is_equality && operands.iter().any(is_text) {
        for operand in operands {
            if let Expr::Literal(ScalarValue::Int64(Some(number)), _) = operand {
                (*operand, changed) = (lit(number.to_string()), true);
            }
        }
    }
    changed
}

/// Whether `expr` is arithmetic on constants alone, a float among them.
fn has_float_constant(expr: &Expr) -> bool {
    fn floats(expr: &Expr) -> Option<bool> {
        match expr {
            Expr::Literal(value, _) => Some(matches!(value, ScalarValue::Float64(Some(_)))),
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Plus | Operator::Minus | Operator::Multiply, right }) => {
                Some(floats(right)? | floats(left)?)
            }
            _ => None,
        }
    }
    floats(expr) == Some(true)
}

fn floats_to_decimals(expr: &mut Expr) {
    if !has_float_constant(expr) {
        return;
    }
    match expr {
        Expr::Literal(value @ ScalarValue::Float64(_), _) => {
            let text = value.to_string();
            if let (Some((precision, scale)), Ok(units)) = (decimal_shape(&text), text.replace('.', "").parse()) {
                *value = ScalarValue::Decimal128(Some(units), precision, scale);
            }
        }
        Expr::BinaryExpr(binary) => {
            floats_to_decimals(&mut binary.left);
            floats_to_decimals(&mut binary.right);
        }
        _ => {}
    }
}

/// Sums ints in 128 bits, and casts back, which fails if the total does not fit.
fn widen_sums(step: LogicalPlan, input: &DFSchema) -> Result<LogicalPlan> {
    let mut calls = match &step {
        LogicalPlan::Aggregate(aggregate) => aggregate.aggr_expr.clone(),
        LogicalPlan::Window(window) => window.window_expr.clone(),
        _ => return Ok(step),
    };
    let mut widened = false;
    for call in &mut calls {
        let name = call.schema_name().to_string();
        if let Some(summed) =
            summand(call).filter(|summed| summed.get_type(input).is_ok_and(|of| of.is_signed_integer()))
        {
            *summed = cast(std::mem::take(summed), DataType::Decimal128(DECIMAL128_MAX_PRECISION, 0));
            *call = std::mem::take(call).unalias().alias(name);
            widened = true;
        }
    }
    let wide = match &step {
        LogicalPlan::Aggregate(was) if widened => {
            LogicalPlan::Aggregate(Aggregate::try_new(was.input.clone(), was.group_expr.clone(), calls)?)
        }
        LogicalPlan::Window(was) if widened => LogicalPlan::Window(Window::try_new(calls, was.input.clone())?),
        _ => return Ok(step),
    };
    let columns = wide.schema().iter().zip(step.schema().fields()).map(|((table, field), was)| {
        let column = Expr::Column((table, field).into());
        if field.data_type() == was.data_type() {
            column
        } else {
            cast(column, was.data_type().clone()).alias(was.name())
        }
    });
    Ok(LogicalPlan::Projection(Projection::try_new(columns.collect(), Arc::new(wide))?))
}

fn summand(call: &mut Expr) -> Option<&mut Expr> {
    match call {
        Expr::Alias(alias) => summand(&mut alias.expr),
        Expr::AggregateFunction(call) if call.func.name() == "sum" => call.params.args.first_mut(),
        Expr::WindowFunction(call) => match &call.fun {
            WindowFunctionDefinition::AggregateUDF(function) if function.name() == "sum" => {
                call.params.args.first_mut()
            }
            _ => None,
        },
        _ => None,
    }
}
