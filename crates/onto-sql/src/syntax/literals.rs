//! Constants as they were written, before a float can round them.

use std::ops::ControlFlow;

use arrow::datatypes::DECIMAL128_MAX_PRECISION;
use datafusion::sql::sqlparser::ast::{
    DataType, ExactNumberInfo, Expr, Statement, TypedString, UnaryOperator, Value as SqlValue, visit_expressions_mut,
};
use onto_model::{PropertyType, Value};

/// The precision and scale of the smallest decimal that holds `-12.50` or the like.
pub(crate) fn decimal_shape(text: &str) -> Option<(u8, i8)> {
    let digits = text.trim_start_matches('-');
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let precision = u8::try_from((whole.trim_start_matches('0').len() + fraction.len()).max(1)).ok()?;
    let plain = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    (plain && precision <= DECIMAL128_MAX_PRECISION).then_some((precision, i8::try_from(fraction.len()).ok()?))
}

/// The decimal type for a number with more digits than an int or a float keeps.
fn long_number(text: &str) -> Option<(u8, i8)> {
    let shape = decimal_shape(text).filter(|(precision, _)| u32::from(*precision) > f64::DIGITS)?;
    if !text.contains('.') {
        return text.parse::<i64>().is_err().then_some(shape);
    }
    let significant = |number: &str| number.replace(['.', '-'], "").trim_matches('0').to_owned();
    (significant(&text.parse::<f64>().ok()?.to_string()) != significant(text)).then_some(shape)
}

fn number(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Value(value) => {
            if let SqlValue::Number(text, _) = &value.value {
                Some(text.clone())
            } else {
                None
            }
        }
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } if matches!(**expr, Expr::Value(_)) => {
            Some(format!("-{}", number(expr)?))
        }
        _ => None,
    }
}

/// Turns each number that a float would round into a decimal.
pub(crate) fn keep_long_numbers(statement: &mut Statement) {
    let _: ControlFlow<()> = visit_expressions_mut(statement, |expr| {
        // The magnitude of the least int is no int, but the planner reads it together with its sign.
        if let Some(text) = number(expr).filter(|text| format!("-{text}") != i64::MIN.to_string())
            && let Some((precision, scale)) = long_number(&text)
        {
            *expr = Expr::TypedString(TypedString {
                data_type: DataType::Decimal(ExactNumberInfo::PrecisionAndScale(precision.into(), scale.into())),
                value: SqlValue::SingleQuotedString(text).into(),
                uses_odbc_syntax: false,
            });
        }
        ControlFlow::Continue(())
    });
}

/// The value of a plain constant, which needs no planning.
pub(crate) fn literal(expr: &Expr) -> Option<Value> {
    if let Some(text) = number(expr) {
        return match long_number(&text) {
            Some((precision, scale)) => Value::parse(&text, &PropertyType::Decimal { precision, scale }).ok(),
            None => text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Float)).ok(),
        };
    }
    let Expr::Value(value) = expr else { return None };
    match &value.value {
        SqlValue::Null => Some(Value::Null),
        SqlValue::Boolean(flag) => Some(Value::Bool(*flag)),
        SqlValue::SingleQuotedString(text) => Some(Value::String(text.clone())),
        _ => None,
    }
}
