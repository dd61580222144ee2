//! Keys as bytes that sort as their values do. No encoded value is a prefix of another.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::*;

use crate::packer::{Packer, byte_length};
use crate::{EntityType, Error, PropertyType, Result, Value, value};

/// The values of one entity's key properties.
pub type Key = Vec<Value>;
/// Encoded keys.
pub type Keys = BinaryArray;

const SIGN: u64 = 1 << 63;

/// Encodes each row of `columns`, which are of property types. A row with a null in it is null,
/// and its bytes mean nothing.
pub fn encode(columns: &[ArrayRef]) -> Result<Keys> {
    let rows = columns.first().map_or(0, |column| column.len());
    let encoders = columns.iter().map(|column| Encoder::new(column)).collect::<Result<Vec<_>>>()?;
    let mut keys = Packer::with_capacity(rows, encoders.iter().map(|encoder| encoder.size(rows)).sum());
    for row in 0..rows {
        for encoder in &encoders {
            encoder.write(row, &mut keys);
        }
        keys.end_row();
    }
    let nulls = columns.iter().fold(None, |all, column| NullBuffer::union(all.as_ref(), column.nulls()));
    let (offsets, bytes, _) = keys.finish()?.into_parts();
    Ok(BinaryArray::try_new(offsets, bytes, nulls)?)
}

/// Encodes one key of `entity`, fitting each value to its property.
pub fn encode_values(entity: &EntityType, key: &[Value]) -> Result<Vec<u8>> {
    if key.len() != entity.key.len() {
        return Err(Error::invalid(format!("{} is not a key of {}", display(key), entity.name))
            .with_hint(format!("give one value for each of: {}", entity.key_names())));
    }
    let mut bytes = Vec::with_capacity(32);
    for (property, part) in entity.key_properties().zip(key) {
        let place = || format!("{}.{}", entity.name, property.name);
        if let (Value::String(text), PropertyType::String) = (part, &property.kind) {
            write_text(text.as_bytes(), &mut bytes);
        } else if part.is_null() {
            return Err(Error::validation("a key cannot be null or missing").at(place()));
        } else {
            let array = value::to_array([part], &property.kind).map_err(|error| error.at(place()))?;
            bytes.extend_from_slice(encode(&[array])?.value(0));
        }
    }
    Ok(bytes)
}

/// The key that `bytes` encodes.
pub fn decode(entity: &EntityType, mut bytes: &[u8]) -> Result<Key> {
    entity.key_properties().map(|property| read_value(&mut bytes, &property.kind).ok_or_else(malformed)).collect()
}

/// The columns that [`encode`] made `keys` from.
pub fn decode_columns(entity: &EntityType, keys: &Keys) -> Result<Vec<ArrayRef>> {
    if entity.key.len() == 1 && entity.key_properties().all(|only| only.kind == PropertyType::String) {
        return Ok(vec![decode_texts(keys)?]);
    }
    let mut rests: Vec<&[u8]> = (0..keys.len()).map(|row| keys.value(row)).collect();
    let columns = entity.key_properties().map(|property| {
        if property.kind == PropertyType::String {
            return read_texts(&mut rests);
        }
        let values = rests.iter_mut().map(|rest| read_value(rest, &property.kind).ok_or_else(malformed));
        value::to_array(&values.collect::<Result<Vec<_>>>()?, &property.kind)
    });
    columns.collect()
}

/// The column of text that [`encode`] made `encoded` from.
pub fn decode_texts(encoded: &Keys) -> Result<ArrayRef> {
    let offsets = encoded.value_offsets();
    if encoded.value_data()[offsets[0] as usize..offsets[encoded.len()] as usize].contains(&1) {
        return read_texts(&mut (0..encoded.len()).map(|row| encoded.value(row)).collect::<Vec<_>>());
    }
    // With no escaped byte, each text is its encoding less the last byte.
    let mut texts = Packer::with_capacity(encoded.len(), byte_length(encoded));
    for ends in offsets.windows(2) {
        texts.copy(encoded.value_data(), ends[0] as usize..(ends[1] - 1).max(ends[0]) as usize);
        texts.end_row();
    }
    Ok(Arc::new(StringArray::try_from_binary(texts.finish()?)?))
}

fn read_texts(rests: &mut [&[u8]]) -> Result<ArrayRef> {
    let mut texts = Packer::with_capacity(rests.len(), 0);
    for rest in rests {
        read_text(rest, &mut texts.bytes).ok_or_else(malformed)?;
        texts.end_row();
    }
    Ok(Arc::new(StringArray::try_from_binary(texts.finish()?)?))
}

/// What follows the encoded value of type `kind` at the start of `bytes`.
pub fn skip_value<'a>(bytes: &'a [u8], kind: &PropertyType) -> Result<&'a [u8]> {
    let length = match kind {
        PropertyType::Bool => Some(1),
        PropertyType::Date => Some(4),
        PropertyType::Int | PropertyType::Float | PropertyType::Timestamp => Some(8),
        PropertyType::Decimal { .. } => Some(16),
        _ => bytes.iter().position(|byte| *byte == 0).map(|end| end + 1),
    };
    length.and_then(|length| bytes.get(length..)).ok_or_else(malformed)
}

/// A key as users see it: the value alone, or a JSON list of the parts of a composite key.
pub fn display(key: &[Value]) -> String {
    match key {
        [single] => single.to_string(),
        parts => Value::List(parts.to_vec()).to_string(),
    }
}

/// `Customer 'c1'`, for messages.
pub fn describe(entity: &EntityType, bytes: &[u8]) -> String {
    match decode(entity, bytes).unwrap_or_default().as_slice() {
        [single] => format!("{} {}", entity.name, single.quoted()),
        parts => format!("{} ({})", entity.name, parts.iter().map(Value::quoted).collect::<Vec<_>>().join(", ")),
    }
}

/// Which of `values` are among `wanted`, of the same type. Null is among nothing.
pub fn is_in(values: &ArrayRef, wanted: &ArrayRef) -> Result<BooleanBuffer> {
    let (values, wanted) = (encode(std::slice::from_ref(values))?, encode(std::slice::from_ref(wanted))?);
    let wanted: HashSet<&[u8]> = wanted.iter().flatten().collect();
    Ok(values.iter().map(|value| value.is_some_and(|value| wanted.contains(value))).collect())
}

enum Encoder<'a> {
    /// `plain` when no byte needs escaping.
    Text {
        offsets: &'a [i32],
        bytes: &'a [u8],
        plain: bool,
    },
    Int(&'a [i64]),
    Date(&'a [i32]),
    Float(&'a [f64]),
    Decimal(&'a [i128]),
    Bool(&'a BooleanBuffer),
}

impl<'a> Encoder<'a> {
    fn new(array: &'a dyn Array) -> Result<Self> {
        let text = |offsets: &'a [i32], bytes: &'a [u8]| {
            let used = &bytes[offsets[0] as usize..offsets[offsets.len() - 1] as usize];
            Self::Text { offsets, bytes, plain: used.iter().fold(u8::MAX, |least, byte| least.min(*byte)) > 1 }
        };
        Ok(match array.data_type() {
            DataType::Utf8 => text(array.as_string::<i32>().value_offsets(), array.as_string::<i32>().value_data()),
            DataType::Binary => text(array.as_binary::<i32>().value_offsets(), array.as_binary::<i32>().value_data()),
            DataType::Int64 => Self::Int(array.as_primitive::<Int64Type>().values()),
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                Self::Int(array.as_primitive::<TimestampMicrosecondType>().values())
            }
            DataType::Date32 => Self::Date(array.as_primitive::<Date32Type>().values()),
            DataType::Float64 => Self::Float(array.as_primitive::<Float64Type>().values()),
            DataType::Decimal128(..) => Self::Decimal(array.as_primitive::<Decimal128Type>().values()),
            DataType::Boolean => Self::Bool(array.as_boolean().values()),
            other => return Err(Error::invalid(format!("values of type {other} cannot be looked up or ordered"))),
        })
    }

    fn size(&self, rows: usize) -> usize {
        match self {
            Self::Text { offsets, .. } => (offsets[rows] - offsets[0]) as usize + rows,
            _ => 8 * rows,
        }
    }

    #[inline(always)]
    fn write(&self, row: usize, packer: &mut Packer) {
        let out = &mut packer.bytes;
        match self {
            Self::Text { offsets, bytes, plain } => {
                let text = offsets[row] as usize..offsets[row + 1] as usize;
                if *plain {
                    packer.copy(bytes, text);
                    packer.bytes.push(0);
                } else {
                    write_text(&bytes[text], out);
                }
            }
            Self::Int(values) => out.extend((values[row].cast_unsigned() ^ SIGN).to_be_bytes()),
            Self::Date(values) => out.extend((values[row].cast_unsigned() ^ 1 << 31).to_be_bytes()),
            Self::Decimal(values) => out.extend((values[row].cast_unsigned() ^ 1 << 127).to_be_bytes()),
            Self::Bool(values) => out.push(values.value(row).into()),
            Self::Float(values) => {
                // Adding zero turns -0.0 into 0.0.
                let bits = if values[row].is_nan() { !SIGN } else { (values[row] + 0.0).to_bits() };
                out.extend(if bits & SIGN == 0 { bits | SIGN } else { !bits }.to_be_bytes());
            }
        }
    }
}

/// 0 ends the text, so 0 and 1 are written as 1 1 and 1 2.
fn write_text(text: &[u8], out: &mut Vec<u8>) {
    for byte in text {
        if *byte <= 1 { out.extend([1, byte + 1]) } else { out.push(*byte) }
    }
    out.push(0);
}

fn read_text(bytes: &mut &[u8], out: &mut Vec<u8>) -> Option<()> {
    loop {
        let (plain, rest) = bytes.split_at(bytes.iter().position(|byte| *byte <= 1)?);
        out.extend_from_slice(plain);
        *bytes = rest;
        match take(bytes)? {
            [0] => return Some(()),
            _ => out.push(take::<1>(bytes)?[0].checked_sub(1)?),
        }
    }
}

fn read_value(bytes: &mut &[u8], kind: &PropertyType) -> Option<Value> {
    let mut text = Vec::new();
    Some(match kind {
        PropertyType::String => read_text(bytes, &mut text).and_then(|()| String::from_utf8(text).ok())?.into(),
        PropertyType::Bytes => read_text(bytes, &mut text).map(|()| Value::Bytes(text))?,
        PropertyType::Int => Value::Int(i64::from_be_bytes(take(bytes)?) ^ i64::MIN),
        PropertyType::Timestamp => Value::Timestamp(i64::from_be_bytes(take(bytes)?) ^ i64::MIN),
        PropertyType::Date => Value::Date(i32::from_be_bytes(take(bytes)?) ^ i32::MIN),
        PropertyType::Decimal { scale, .. } => {
            Value::Decimal { units: i128::from_be_bytes(take(bytes)?) ^ i128::MIN, scale: *scale }
        }
        PropertyType::Bool => Value::Bool(take(bytes)? == [1]),
        _ => return None,
    })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*head)
}

fn malformed() -> Error {
    Error::internal("an encoded key is malformed")
}
