//! Narrowing a scan by its filters. DataFusion applies them again, so extra rows do no harm.

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Schema;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use onto_model::{EntityType, Keys, Property, Result, Value, key, value};
use onto_storage::{Rows, Table};

/// The most composite keys to look up, when each part is given a list.
const MAX_COMBINATIONS: usize = 100_000;
const CHUNK_ROWS: usize = 65_536;

/// What a filter says of one column.
pub(crate) struct Condition<'a> {
    column: &'a str,
    test: Test<'a>,
}

enum Test<'a> {
    Among(Vec<&'a ScalarValue>),
    AtLeast(&'a ScalarValue),
    AtMost(&'a ScalarValue),
}

impl<'a> Condition<'a> {
    pub fn of(filter: &'a Expr) -> Option<Self> {
        let (column, test) = match filter {
            Expr::InList(list) if !list.negated => {
                (&*list.expr, Test::Among(list.list.iter().map(Expr::as_literal).collect::<Option<_>>()?))
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, right }) => {
                let (last, mut rest) = (Self::of(right)?, Self::of(left)?);
                let (Test::Among(values), Test::Among(more)) = (&mut rest.test, last.test) else { return None };
                values.extend(more);
                return (rest.column == last.column).then_some(rest);
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let (column, op, constant) = match right.as_literal() {
                    Some(constant) => (left, *op, constant),
                    None => (right, op.swap()?, left.as_literal()?),
                };
                let test = match op {
                    Operator::Eq => Test::Among(vec![constant]),
                    Operator::Gt | Operator::GtEq => Test::AtLeast(constant),
                    Operator::Lt | Operator::LtEq => Test::AtMost(constant),
                    _ => return None,
                };
                (&**column, test)
            }
            _ => return None,
        };
        Some(Self { column: &column.try_as_col()?.name, test })
    }
}

/// The conditions of one scan, by property.
struct Conditions<'a>(Vec<(&'a Property, Test<'a>)>);

impl<'a> Conditions<'a> {
    fn on(&self, property: &Property) -> impl Iterator<Item = &Test<'a>> {
        self.0.iter().filter(|(tested, _)| tested.id == property.id).map(|(_, test)| test)
    }

    /// The values that `property` must be among.
    fn among(&self, property: &Property) -> Option<ArrayRef> {
        let lists = self.on(property).filter_map(|test| if let Test::Among(list) = test { Some(list) } else { None });
        let values = lists.min_by_key(|list| list.len())?.iter().filter(|value| !value.is_null());
        let array = ScalarValue::iter_to_array(values.map(|value| (*value).clone())).ok()?;
        (*array.data_type() == property.kind.arrow()).then_some(array)
    }

    /// The least and the greatest value that `property` can have.
    fn bounds(&self, property: &Property) -> [Option<Value>; 2] {
        let (mut lows, mut highs) = (Vec::new(), Vec::new());
        for test in self.on(property) {
            match test {
                Test::AtLeast(low) => lows.push(*low),
                Test::AtMost(high) => highs.push(*high),
                Test::Among(values) => {
                    lows.extend(values.iter().copied().reduce(least));
                    highs.extend(values.iter().copied().reduce(greatest));
                }
            }
        }
        [lows.into_iter().reduce(greatest), highs.into_iter().reduce(least)].map(|bound| {
            let bound = bound.filter(|bound| !bound.is_null() && bound.data_type() == property.kind.arrow())?;
            value::from_array(&bound.to_array().ok()?, 0, &property.kind).ok()?.coerce(&property.kind).ok()
        })
    }

    /// The keys that rows must be among.
    fn keys(&self, entity: &EntityType) -> Result<Option<Keys>> {
        let Some(parts) = entity.key_properties().map(|part| self.among(part)).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let count = parts.iter().fold(1_usize, |count, part| count.saturating_mul(part.len()));
        if parts.len() > 1 && count > MAX_COMBINATIONS {
            return Ok(None);
        }
        let mut stride = 1;
        let mut columns = Vec::new();
        for part in &parts {
            let picks = UInt32Array::from_iter_values((0..count).map(|at| (at / stride % part.len()) as u32));
            columns.push(take(part, &picks, None)?);
            stride *= part.len();
        }
        key::encode(&columns).map(Some)
    }
}

fn least<'a>(a: &'a ScalarValue, b: &'a ScalarValue) -> &'a ScalarValue {
    if b < a { b } else { a }
}

fn greatest<'a>(a: &'a ScalarValue, b: &'a ScalarValue) -> &'a ScalarValue {
    if b > a { b } else { a }
}

/// The rows of `table` that may pass `filters`, in order, and the keys if they were looked up by key.
pub(super) fn select(
    table: &Table,
    entity: &EntityType,
    columns: &Schema,
    filters: &[Expr],
) -> Result<(Vec<Rows>, Option<Keys>)> {
    let tests = filters.iter().filter_map(Condition::of).filter_map(|condition| {
        let property = entity.properties.get(columns.index_of(condition.column).ok()?)?;
        property.kind.is_key_type().then_some((property, condition.test))
    });
    let conditions = Conditions(tests.collect());
    if let Some(keys) = conditions.keys(entity)? {
        return Ok((chunked(&table.get(&keys)?.sorted()?), Some(keys)));
    }
    let indexed = entity.properties.iter().filter(|property| table.is_indexed(property.id));
    let lookups = indexed.filter_map(|property| Some((property, conditions.among(property)?)));
    let order = entity.require(table.order_property())?;
    if let Some((property, values)) = lookups.min_by_key(|(property, _)| (!property.unique, property.id != order.id)) {
        return Ok((chunked(&table.find(property.id, &values)?), None));
    }
    let chunks = match conditions.bounds(order) {
        [None, None] => table.scan()?,
        [low, high] => table.scan_range(low.as_ref(), high.as_ref())?,
    };
    Ok((chunks, None))
}

fn chunked(rows: &Rows) -> Vec<Rows> {
    (0..rows.len()).step_by(CHUNK_ROWS).map(|start| rows.slice(start, CHUNK_ROWS.min(rows.len() - start))).collect()
}
