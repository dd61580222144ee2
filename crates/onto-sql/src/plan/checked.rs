//! Arithmetic on ints that fails on overflow.

use arrow::array::Datum;
use arrow::compute::kernels::numeric;
use arrow::datatypes::DataType;
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::physical_expr_common::datum;

/// A chain of `+`, `-` and `*` on ints, taken from left to right.
/// It is one call, since planning nested calls takes time that grows with the cube of their depth.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Checked {
    operators: Vec<Operator>,
    signature: Signature,
}

impl Checked {
    pub fn call(left: Expr, operator: Operator, right: Expr) -> Expr {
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
