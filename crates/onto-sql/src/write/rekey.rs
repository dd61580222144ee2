//! An UPDATE that sets a key: the rows are written under their new keys, and the keys left over are deleted.
//!
//! Everything that can be refused is checked before the first write, so that a failure leaves nothing half done.

use std::collections::HashSet;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use onto_core::{Read, Snapshot, Transaction};
use onto_model::schema::OnDelete;
use onto_model::{EntityType, Error, Keys, Result, WriteMode, conform, key};

use super::named;
use crate::QueryStream;

pub(super) fn apply(
    transaction: &mut Transaction,
    before: &Snapshot,
    entity: &EntityType,
    rows: QueryStream,
) -> Result<u64> {
    let rows = rows.collect_batch()?;
    let key_names: Vec<_> = entity.key_properties().map(|property| property.name.clone()).collect();
    let names: Vec<_> = entity.properties.iter().map(|property| property.name.clone()).collect();
    let old = named(&rows, &key_names)?;
    let new = named(&rows.project(&(key_names.len()..rows.num_columns()).collect::<Vec<_>>())?, &names)?;
    let (old_keys, new_keys) = (keys(entity, &old)?, keys(entity, &new)?);

    let vacated: HashSet<_> = old_keys.iter().flatten().collect();
    if vacated.len() < old_keys.len() {
        return Err(Error::invalid(format!("UPDATE matches a row of {} more than once", entity.name))
            .with_hint("make the join give each row one match"));
    }
    before.note_read(entity.id, Read::Keys(new_keys.clone()));
    let taken = before.table_by_id(entity.id)?.get(&new_keys)?.present();
    if let Some(clash) = taken.set_indices().map(|row| new_keys.value(row)).find(|key| !vacated.contains(key)) {
        return Err(Error::already_exists(format!("UPDATE: {} already exists", key::describe(entity, clash)))
            .with_hint("choose another key, or delete that entity first"));
    }

    let kept: HashSet<_> = new_keys.iter().flatten().collect();
    let is_gone: BooleanArray = old_keys.iter().map(|key| key.map(|key| !kept.contains(key))).collect();
    let gone = filter_record_batch(&old, &is_gone)?;
    if let [values] = gone.columns() {
        refuse_losing_referrers(before, entity, values)?;
    }
    for (mode, batch) in [(WriteMode::Upsert, new), (WriteMode::Delete, gone)] {
        transaction.write(&entity.name, mode, "UPDATE", Box::new(std::iter::once(Ok(batch.into()))))?;
    }
    Ok(rows.num_rows() as u64)
}

fn keys(entity: &EntityType, rows: &RecordBatch) -> Result<Keys> {
    let parts = entity.key_properties().map(|property| {
        let place = |error: Error| error.at(format_args!("UPDATE, {}.{}", entity.name, property.name));
        let column =
            conform(rows.column(rows.schema_ref().index_of(&property.name)?), &property.kind).map_err(place)?;
        if column.null_count() > 0 { Err(place(Error::validation("a key cannot be null"))) } else { Ok(column) }
    });
    key::encode(&parts.collect::<Result<Vec<_>>>()?)
}

/// The commit would take an old key for a deleted entity, and delete or blank the rows that refer to it.
fn refuse_losing_referrers(snapshot: &Snapshot, entity: &EntityType, gone: &ArrayRef) -> Result<()> {
    for (referrer, property, reference) in snapshot.schema().references_to(entity) {
        if reference.on_delete == OnDelete::Restrict || referrer.is_internal() {
            continue;
        }
        snapshot.note_read(referrer.id, Read::Properties(vec![property.id]));
        let rows = snapshot.table_by_id(referrer.id)?.find(property.id, &conform(gone, &property.kind)?)?;
        if !rows.is_empty() {
            let first = key::describe(referrer, rows.slice(0, 1).keys()?.value(0));
            return Err(Error::validation(format!("UPDATE changes a key of {} that {first} refers to", entity.name))
                .with_hint(format!("in one transaction, update {}.{} first", referrer.name, property.name)));
        }
    }
    Ok(())
}
