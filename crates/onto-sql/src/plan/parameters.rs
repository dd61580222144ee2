//! `$name` parameters. They become typed constants in the plan, and are never part of the text.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, Field, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::ast::{Expr, Statement, Value as SqlValue, visit_expressions_mut};
use onto_model::{Error, ErrorKind, PropertyType, Result, Value, value};

use crate::errors::Reworded;

/// The value of `expr`, if it is a parameter.
pub(crate) fn lookup<'a>(expr: &Expr, given: &'a [(String, Value)]) -> Result<Option<&'a Value>> {
    let Expr::Value(value) = expr else { return Ok(None) };
    let SqlValue::Placeholder(text) = &value.value else { return Ok(None) };
    let Some(name) = text.strip_prefix(['$', ':']) else {
        return Err(Error::invalid(format!("'{text}' is not a named parameter")).with_hint("write parameters as $name"));
    };
    match given.iter().find(|(candidate, _)| candidate == name) {
        Some((_, value)) => Ok(Some(value)),
        None => {
            let near = Error::unknown("parameter", name, given.iter().map(|(name, _)| name)).hint;
            Err(Error::invalid(format!("no value was given for the parameter ${name}"))
                .with_hint(near.unwrap_or_else(|| format!("pass one named '{name}'"))))
        }
    }
}

/// Replaces the parameters in `statement` with `$1`, `$2` and so on, and returns their values.
pub(super) fn number(statement: &mut Statement, given: &[(String, Value)]) -> Result<Vec<ScalarValue>> {
    let (mut names, mut values) = (Vec::new(), Vec::new());
    let mut replace = |expr: &mut Expr| {
        let Some(value) = lookup(expr, given)? else { return Ok(()) };
        let name = expr.to_string();
        let at = names.iter().position(|known| *known == name).unwrap_or(names.len());
        if at == names.len() {
            values.push(constant(value).map_err(|error| error.at(&name).with_kind(ErrorKind::Invalid))?);
            names.push(name);
        }
        *expr = Expr::value(SqlValue::Placeholder(format!("${}", at + 1)));
        Ok(())
    };
    let walk =
        visit_expressions_mut(statement, |expr| replace(expr).map_or_else(ControlFlow::Break, ControlFlow::Continue));
    walk.break_value().map_or(Ok(values), Err)
}

/// The types of numbered parameters.
pub(super) fn fields(values: &[ScalarValue]) -> Vec<Option<FieldRef>> {
    values.iter().map(|value| Some(Arc::new(Field::new("", value.data_type(), true)))).collect()
}

fn constant(value: &Value) -> Result<ScalarValue> {
    let Some(kind) = type_of(value) else { return Ok(ScalarValue::Null) };
    ScalarValue::try_from_array(&value::to_array([value], &kind)?, 0).reworded()
}

/// A list or map whose items are of several types is JSON.
fn type_of(value: &Value) -> Option<PropertyType> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(_) => PropertyType::Bool,
        Value::Int(_) => PropertyType::Int,
        Value::Float(_) => PropertyType::Float,
        Value::Decimal { units, scale } => {
            let (digits, places) = (units.unsigned_abs().to_string().len(), usize::from(scale.unsigned_abs()));
            let precision = if *scale < 0 { digits + places } else { digits.max(places) };
            let precision = u8::try_from(precision).unwrap_or(u8::MAX).min(DECIMAL128_MAX_PRECISION);
            PropertyType::Decimal { precision, scale: (*scale).clamp(0, precision.cast_signed()) }
        }
        Value::String(_) => PropertyType::String,
        Value::Date(_) => PropertyType::Date,
        Value::Timestamp(_) => PropertyType::Timestamp,
        Value::Bytes(_) => PropertyType::Bytes,
        Value::Json(_) => PropertyType::Json,
        Value::List(items) => {
            common_type(items.iter()).map_or(PropertyType::Json, |item| PropertyType::List(item.into()))
        }
        Value::Map(entries) => common_type(entries.iter().map(|(_, item)| item))
            .map_or(PropertyType::Json, |item| PropertyType::Map(item.into())),
    })
}

fn common_type<'a>(items: impl Iterator<Item = &'a Value>) -> Option<PropertyType> {
    use PropertyType::{Decimal, Float, Int, Json};
    let mut kinds = items.filter_map(type_of);
    let first = kinds.next().unwrap_or(PropertyType::String);
    let common = kinds.try_fold(first, |so_far, kind| match (so_far, kind) {
        (a, b) if a == b => Some(a),
        (Int | Float, Int | Float) => Some(Float),
        (Decimal { scale: a, .. }, Decimal { scale: b, .. }) => {
            Some(Decimal { precision: DECIMAL128_MAX_PRECISION, scale: a.max(b) })
        }
        _ => None,
    });
    common.filter(|kind| *kind != Json)
}
