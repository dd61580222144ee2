//! Values to and from Arrow arrays.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::*;

use crate::{Error, PropertyType, Result, Value, conform};

/// An array of `kind`. Each value is fitted by [`Value::coerce`].
pub fn to_array<'a>(values: impl IntoIterator<Item = &'a Value>, kind: &PropertyType) -> Result<ArrayRef> {
    let fitted = values.into_iter().map(|value| match (value, kind) {
        (Value::Null, _) | (Value::String(_), PropertyType::String) => Ok(Cow::Borrowed(value)),
        _ => value.clone().coerce(kind).map(Cow::Owned),
    });
    let fitted = fitted.collect::<Result<Vec<_>>>()?;
    build(&fitted.iter().map(AsRef::as_ref).collect::<Vec<_>>(), kind)
}

fn build(values: &[&Value], kind: &PropertyType) -> Result<ArrayRef> {
    macro_rules! gather {
        ($pattern:pat => $native:expr) => {
            values.iter().map(|value| if let $pattern = value { Some($native) } else { None })
        };
    }
    let nulls = || Some(values.iter().map(|value| !value.is_null()).collect::<NullBuffer>());
    Ok(match kind {
        PropertyType::String | PropertyType::Json => {
            let texts = gather!(Value::String(text) | Value::Json(text) => text);
            check_size(texts.clone().flatten().map(String::len))?;
            Arc::new(texts.collect::<StringArray>())
        }
        PropertyType::Bytes => {
            let blobs = gather!(Value::Bytes(bytes) => bytes);
            check_size(blobs.clone().flatten().map(Vec::len))?;
            Arc::new(blobs.collect::<BinaryArray>())
        }
        PropertyType::Int => Arc::new(gather!(Value::Int(n) => *n).collect::<Int64Array>()),
        PropertyType::Float => Arc::new(gather!(Value::Float(x) => *x).collect::<Float64Array>()),
        PropertyType::Bool => Arc::new(gather!(Value::Bool(flag) => *flag).collect::<BooleanArray>()),
        PropertyType::Date => Arc::new(gather!(Value::Date(days) => *days).collect::<Date32Array>()),
        PropertyType::Decimal { .. } => Arc::new(
            gather!(Value::Decimal { units, .. } => *units).collect::<Decimal128Array>().with_data_type(kind.arrow()),
        ),
        PropertyType::Timestamp => Arc::new(
            gather!(Value::Timestamp(at) => *at).collect::<TimestampMicrosecondArray>().with_data_type(kind.arrow()),
        ),
        PropertyType::List(item) => {
            let lists = gather!(Value::List(items) => items);
            let offsets = OffsetBuffer::from_lengths(lists.clone().map(|list| list.map_or(0, Vec::len)));
            let items = build(&lists.flatten().flatten().collect::<Vec<_>>(), item)?;
            Arc::new(ListArray::try_new(item.item_field(), offsets, items, nulls())?)
        }
        PropertyType::Map(item) => {
            let maps = gather!(Value::Map(entries) => entries);
            let offsets = OffsetBuffer::from_lengths(maps.clone().map(|map| map.map_or(0, Vec::len)));
            let (names, items): (Vec<&str>, Vec<&Value>) =
                maps.flatten().flatten().map(|(name, value)| (name.as_str(), value)).unzip();
            let columns = vec![Arc::new(StringArray::from(names)) as ArrayRef, build(&items, item)?];
            let entries = StructArray::try_new(item.entry_fields(), columns, None)?;
            Arc::new(MapArray::try_new(item.entries_field(), offsets, entries, nulls(), false)?)
        }
    })
}

fn check_size(lengths: impl Iterator<Item = usize>) -> Result<()> {
    match i32::try_from(lengths.sum::<usize>()) {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::invalid("more than 2 GiB of text in one batch").with_hint("write it in smaller parts")),
    }
}

/// One cell of an array of `kind`.
pub fn from_array(array: &dyn Array, row: usize, kind: &PropertyType) -> Result<Value> {
    read(array, row, Some(kind))
}

/// Every cell of an array of any supported Arrow type. With a `kind`, text where it has `json` is JSON.
pub fn to_values(array: &dyn Array, kind: Option<&PropertyType>) -> Result<Vec<Value>> {
    (0..array.len()).map(|row| read(array, row, kind)).collect()
}

/// The cells of a query's column. What no property can hold, such as an interval, becomes text.
pub fn of_column(array: &ArrayRef, field: &Field) -> Result<Vec<Value>> {
    let kind = PropertyType::of_field(field);
    let fitted = kind.as_ref().and_then(|kind| conform(array, kind).ok());
    to_values(fitted.as_ref().unwrap_or(array), kind.as_ref())
        .or_else(|_| to_values(&cast(array, &DataType::Utf8)?, None))
}

pub(crate) fn read(array: &dyn Array, row: usize, kind: Option<&PropertyType>) -> Result<Value> {
    if array.is_null(row) || array.data_type().is_null() {
        return Ok(Value::Null);
    }
    let item = match kind {
        Some(PropertyType::List(item) | PropertyType::Map(item)) => Some(item.as_ref()),
        _ => None,
    };
    let read_as = |to: &DataType| {
        let strict = CastOptions { safe: false, ..Default::default() };
        let cast = cast_with_options(&array.slice(row, 1), to, &strict);
        read(&cast.map_err(|cause| Error::validation(cause.to_string()))?, 0, kind)
    };
    Ok(match array.data_type() {
        DataType::Utf8 => {
            let text = array.as_string::<i32>().value(row).into();
            if kind == Some(&PropertyType::Json) { Value::Json(text) } else { Value::String(text) }
        }
        DataType::Int64 => Value::Int(array.as_primitive::<Int64Type>().value(row)),
        DataType::UInt64 => match array.as_primitive::<UInt64Type>().value(row) {
            small if small <= i64::MAX.cast_unsigned() => Value::Int(small.cast_signed()),
            large => Value::Decimal { units: large.into(), scale: 0 },
        },
        DataType::Float64 => Value::Float(array.as_primitive::<Float64Type>().value(row)),
        DataType::Boolean => Value::Bool(array.as_boolean().value(row)),
        DataType::Decimal128(_, scale) => {
            Value::Decimal { units: array.as_primitive::<Decimal128Type>().value(row), scale: *scale }
        }
        DataType::Date32 => Value::Date(array.as_primitive::<Date32Type>().value(row)),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            Value::Timestamp(array.as_primitive::<TimestampMicrosecondType>().value(row))
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            let nanos = array.as_primitive::<TimestampNanosecondType>().value(row);
            if nanos % 1000 != 0 {
                let time = chrono::DateTime::from_timestamp_nanos(nanos);
                return Err(Error::validation(format!("the timestamp {time} is finer than a microsecond"))
                    .with_hint("round it to microseconds"));
            }
            Value::Timestamp(nanos / 1000)
        }
        DataType::Binary => Value::Bytes(array.as_binary::<i32>().value(row).into()),
        DataType::List(_) => Value::List(to_values(&array.as_list::<i32>().value(row), item)?),
        DataType::LargeList(_) => Value::List(to_values(&array.as_list::<i64>().value(row), item)?),
        DataType::FixedSizeList(..) => Value::List(to_values(&array.as_fixed_size_list().value(row), item)?),
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let names = to_values(entries.column(0), None)?.into_iter().map(|name| name.to_string());
            Value::Map(names.zip(to_values(entries.column(1), item)?).collect())
        }
        DataType::Struct(fields) => {
            let columns = fields.iter().zip(array.as_struct().columns());
            let entries = columns.map(|(field, column)| Ok((field.name().clone(), read(column, row, item)?)));
            Value::Map(entries.collect::<Result<_>>()?)
        }
        DataType::Dictionary(_, values) => read_as(values)?,
        other => match PropertyType::of_arrow(other) {
            Some(natural) => read_as(&natural.arrow())?,
            None => {
                return Err(Error::validation(format!("the Arrow type {other} is not supported"))
                    .with_hint("cast the column to text or a number first"));
            }
        },
    })
}
