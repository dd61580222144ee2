//! The order of a type's rows: by its cluster property, then by its key.

use arrow::array::{Array, ArrayRef, BinaryArray};
use arrow::buffer::BooleanBuffer;
use onto_model::packer::{Packer, byte_length};
use onto_model::{EntityType, Keys, PropertyId, PropertyType, Result, key};

const NULL: u8 = 0;
const GIVEN: u8 = 1;

/// The property that orders rows before the key does. `None` if the key begins with it, or there is none.
pub(crate) fn cluster_of(entity: &EntityType) -> Option<PropertyId> {
    entity.cluster.filter(|cluster| entity.key.first() != Some(cluster))
}

/// The property that orders rows first, if rows can share a value of it. Its index lists only where each value starts.
pub(crate) fn grouping_of(entity: &EntityType) -> Option<PropertyId> {
    cluster_of(entity).or(entity.key.first().copied().filter(|_| entity.key.len() > 1))
}

/// The properties with an index: the grouping, references and unique values.
pub(crate) fn indexed_properties(entity: &EntityType) -> impl Iterator<Item = PropertyId> {
    let grouping = grouping_of(entity);
    let wanted = entity.properties.iter().filter(move |p| p.unique || p.reference.is_some() || Some(p.id) == grouping);
    wanted.map(|property| property.id).filter(|id| entity.key != [*id])
}

/// The sort keys of rows with these cluster values and keys: nulls first.
pub(crate) fn sort_keys(cluster: &ArrayRef, keys: &Keys) -> Result<BinaryArray> {
    let values = key::encode(std::slice::from_ref(cluster))?;
    let mut sort_keys = Packer::with_capacity(keys.len(), keys.len() + byte_length(&values) + byte_length(keys));
    for row in 0..keys.len() {
        if values.is_valid(row) {
            sort_keys.bytes.push(GIVEN);
            sort_keys.copy_row(&values, row, 0);
        } else {
            sort_keys.bytes.push(NULL);
        }
        sort_keys.copy_row(keys, row, 0);
        sort_keys.end_row();
    }
    sort_keys.finish()
}

/// The keys inside sort keys whose cluster property is of type `kind`.
pub(crate) fn keys_within(sort_keys: &BinaryArray, kind: &PropertyType) -> Result<Keys> {
    let mut keys = Packer::with_capacity(sort_keys.len(), byte_length(sort_keys));
    for row in 0..sort_keys.len() {
        let skipped = match sort_keys.value(row) {
            whole @ [GIVEN, rest @ ..] => whole.len() - key::skip_value(rest, kind)?.len(),
            _ => 1,
        };
        keys.copy_row(sort_keys, row, skipped);
        keys.end_row();
    }
    keys.finish()
}

/// The cluster values inside sort keys, where they are text. `keys` are the keys inside them.
pub(crate) fn texts_within(sort_keys: &BinaryArray, keys: &Keys) -> Result<ArrayRef> {
    let (data, offsets) = (sort_keys.value_data(), sort_keys.value_offsets());
    let given = BooleanBuffer::collect_bool(keys.len(), |row| data[offsets[row] as usize] == GIVEN);
    let mut encoded = Packer::with_capacity(keys.len(), byte_length(sort_keys) - byte_length(keys));
    for row in 0..keys.len() {
        // The mark of a null is also the encoding of empty text, which stands in for it.
        let start = offsets[row] as usize + usize::from(given.value(row));
        encoded.copy(data, start..(offsets[row + 1] - keys.value_length(row)) as usize);
        encoded.end_row();
    }
    Ok(arrow::compute::nullif(&key::decode_texts(&encoded.finish()?)?, &crate::mask::array(&!&given))?)
}

/// Positions as sort keys.
pub(crate) fn position_keys(positions: impl Iterator<Item = u64>) -> ArrayRef {
    std::sync::Arc::new(BinaryArray::from_iter_values(positions.map(u64::to_be_bytes).collect::<Vec<_>>()))
}

/// Undoes [`position_keys`].
pub(crate) fn position_of(sort_key: &[u8]) -> u64 {
    sort_key.first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes))
}
