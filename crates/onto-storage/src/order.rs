//! The order of a type's rows: by its cluster property, then by its key.

use arrow::array::{Array, ArrayRef, BinaryArray, BinaryBuilder};
use onto_model::{EntityType, Keys, PropertyId, PropertyType, Result, key};

const NULL: u8 = 0;
const GIVEN: u8 = 1;

/// The property that orders rows before the key does. `None` if the key begins with it, or there is none.
pub(crate) fn cluster_of(entity: &EntityType) -> Option<PropertyId> {
    entity.cluster.filter(|cluster| entity.key.first() != Some(cluster))
}

/// The properties with an index of their own: references and unique values that the order does not serve.
pub(crate) fn indexed_properties(entity: &EntityType) -> impl Iterator<Item = PropertyId> {
    let leading = cluster_of(entity).or(entity.key.first().copied());
    let wanted = entity.properties.iter().filter(|property| property.unique || property.reference.is_some());
    wanted.map(|property| property.id).filter(move |id| Some(*id) != leading && entity.key != [*id])
}

/// The sort keys of rows with these cluster values: nulls first. Without `keys`, the prefixes that the values give.
pub(crate) fn sort_keys(cluster: &ArrayRef, keys: Option<&Keys>) -> Result<BinaryArray> {
    let values = key::encode(std::slice::from_ref(cluster))?;
    let key_bytes = keys.map_or(0, |keys| (keys.value_offsets()[keys.len()] - keys.value_offsets()[0]) as usize);
    let mut bytes = Vec::with_capacity(values.value_data().len() + values.len() + key_bytes);
    let mut lengths = Vec::with_capacity(values.len());
    for (row, value) in values.iter().enumerate() {
        let start = bytes.len();
        bytes.push(if value.is_some() { GIVEN } else { NULL });
        bytes.extend_from_slice(value.unwrap_or_default());
        bytes.extend_from_slice(keys.map_or(&[], |keys| keys.value(row)));
        lengths.push(bytes.len() - start);
    }
    let offsets = arrow::buffer::OffsetBuffer::try_from_lengths(lengths);
    let offsets = offsets.map_err(|_| onto_model::Error::invalid("more than 2 GiB of keys in one batch"))?;
    Ok(BinaryArray::try_new(offsets, bytes.into(), None)?)
}

/// The keys inside sort keys whose cluster property is of type `kind`.
pub(crate) fn keys_within(sort_keys: &BinaryArray, kind: &PropertyType) -> Result<Keys> {
    let mut keys = BinaryBuilder::with_capacity(sort_keys.len(), sort_keys.value_data().len() / 2);
    for sort_key in sort_keys.iter().flatten() {
        keys.append_value(match sort_key {
            [GIVEN, rest @ ..] => key::skip_value(rest, kind)?,
            _ => &sort_key[1..],
        });
    }
    Ok(keys.finish())
}

/// Positions as sort keys.
pub(crate) fn position_keys(positions: impl Iterator<Item = u64>) -> ArrayRef {
    std::sync::Arc::new(BinaryArray::from_iter_values(positions.map(u64::to_be_bytes).collect::<Vec<_>>()))
}

/// Undoes [`position_keys`].
pub(crate) fn position_of(sort_key: &[u8]) -> u64 {
    sort_key.first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
}
