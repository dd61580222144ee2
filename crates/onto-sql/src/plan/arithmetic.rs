//! Arithmetic that is right or fails. Left alone, DataFusion wraps an int that overflows,
//! and turns a decimal into a float when it meets a constant such as `1.1`.

use std::sync::Arc;

use arrow::array::Datum;
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue, internal_err};
use datafusion::logical_expr::expr::WindowFunctionDefinition;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, ColumnarValue, Expr, ExprSchemable, LogicalPlan, Operator, Projection, ScalarFunctionArgs,
    ScalarUDF, ScalarUDFImpl, Signature, Volatility, Window, cast, lit,
};
use datafusion::optimizer::AnalyzerRule;
use datafusion::physical_expr_common::datum;

use crate::syntax::decimal_shape;

/// Runs before DataFusion's type coercion.
#[derive(Debug)]
pub(crate) struct ExactArithmetic;

impl AnalyzerRule for ExactArithmetic {
    fn name(&self) -> &str {
        "exact_arithmetic"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let rewritten = plan.transform_up_with_subqueries(|step| {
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
    let is_int = |expr: &Expr| expr.get_type(schema).is_ok_and(|found| found == DataType::Int64);
    let operands: Vec<&mut Expr> = match &mut expr {
        Expr::BinaryExpr(binary) if !binary.op.is_logic_operator() => vec![&mut binary.left, &mut binary.right],
        Expr::Between(between) => vec![&mut between.expr, &mut between.low, &mut between.high],
        Expr::InList(list) => std::iter::once(&mut *list.expr).chain(&mut list.list).collect(),
        _ => Vec::new(),
    };
    let is_decimal = |operand: &&mut Expr| matches!(operand.get_type(schema), Ok(DataType::Decimal128(..)));
    if operands.iter().any(|operand| has_float_constant(operand)) && operands.iter().any(is_decimal) {
        operands.into_iter().for_each(floats_to_decimals);
        return Transformed::yes(expr);
    }
    match &expr {
        Expr::BinaryExpr(BinaryExpr { op: Operator::Plus | Operator::Minus | Operator::Multiply, .. })
        | Expr::Negative(_)
            if is_int(&expr) => {}
        _ => return Transformed::no(expr),
    }
    Transformed::yes(match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => Checked::call(*left, op, *right),
        Expr::Negative(operand) => Checked::call(lit(0_i64), Operator::Minus, *operand),
        other => other,
    })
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

/// A chain of `+`, `-` and `*` on ints, taken from left to right, which fails on overflow.
/// It is one call, since planning nested calls takes time that grows with the cube of their depth.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Checked {
    operators: Vec<Operator>,
    signature: Signature,
}

impl Checked {
    fn call(left: Expr, operator: Operator, right: Expr) -> Expr {
        let (mut operators, mut operands) = match left {
            Expr::ScalarFunction(call) => match call.func.inner().downcast_ref::<Self>() {
                Some(chain) => (chain.operators.clone(), call.args),
                None => (Vec::new(), vec![Expr::ScalarFunction(call)]),
            },
            first => (Vec::new(), vec![first]),
        };
        operators.push(operator);
        operands.push(right);
        let signature = Signature::variadic_any(Volatility::Immutable);
        ScalarUDF::from(Self { operators, signature }).call(operands)
    }
}

impl ScalarUDFImpl for Checked {
    fn name(&self) -> &str {
        "int_arithmetic"
    }

    /// The planner tells expressions apart by this, so it must show the operators.
    fn schema_name(&self, operands: &[Expr]) -> Result<String> {
        let operators = self.operators.iter().map(|operator| format!(" {operator} ")).chain([String::new()]);
        let parts = operands.iter().zip(operators).map(|(operand, next)| format!("{}{next}", operand.schema_name()));
        Ok(format!("{}({})", self.name(), parts.collect::<String>()))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int64)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut operands = call.args.iter().map(|operand| operand.cast_to(&DataType::Int64, None));
        let Some(first) = operands.next() else { return internal_err!("{} needs an operand", self.name()) };
        operands.zip(&self.operators).try_fold(first?, |so_far, (operand, operator)| {
            datum::apply(&so_far, &operand?, |left: &dyn Datum, right: &dyn Datum| match operator {
                Operator::Plus => numeric::add(left, right),
                Operator::Minus => numeric::sub(left, right),
                _ => numeric::mul(left, right),
            })
        })
    }
}
