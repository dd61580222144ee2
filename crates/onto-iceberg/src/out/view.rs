//! A type at a commit as an Iceberg table over the store's own files.
//!
//! Each segment is a data file: its own, or else a copy that later commits share. What the layers delete or change is
//! taken out by position deletes, and changed and new rows are added. So a new commit costs what its layers hold.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::SchemaRef;
use onto_core::Snapshot;
use onto_model::records::WorldStatus;
use onto_model::{Error, Hasher, Monitor, Result};
use onto_storage::{Portion, Rows, Table, ViewFiles};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use uuid::Uuid;

use super::cache::{Cache, FILES_PROPERTY, METADATA};
use super::data::{BATCH_ROWS, Encoder, Listed, position_deletes, write_files};
use super::metadata::Description;
use super::schema::{file_schema, table_schema};
use super::{address, snapshot_id, unwritable};

/// Part of every name in the cache, since another release may encode the same rows differently.
const WRITER: &str = concat!("onto iceberg ", env!("CARGO_PKG_VERSION"));
/// How often a table is written before giving up on a cache that others keep clearing.
const ATTEMPTS: usize = 3;

/// What names a type's table. Finding it reads no data and writes nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    /// The same for one type of one world at every commit, whatever its name.
    pub table: Uuid,
    /// The same for as long as the type's definition and stored form are.
    pub snapshot_id: i64,
    /// Where [`view`] puts its metadata.
    pub metadata_location: String,
}

/// A table whose files all exist.
#[derive(Debug, Clone)]
pub struct View {
    /// What names it.
    pub identity: Identity,
    /// The content of the file at [`Identity::metadata_location`].
    pub metadata: Value,
}

/// What names the table that [`view`] would give.
pub fn identify(snapshot: &Snapshot, type_name: &str) -> Result<Identity> {
    Ok(Subject::of(snapshot, type_name)?.identity)
}

/// Shows a type as a table, and writes what that needs into the world's cache, which it holds to `cache_bytes`.
pub fn view(snapshot: &Snapshot, type_name: &str, cache_bytes: u64, monitor: &Monitor) -> Result<View> {
    let subject = Subject::of(snapshot, type_name)?;
    let Subject { store, name, identity, .. } = &subject;
    let found = |metadata| View { identity: identity.clone(), metadata };
    if let Some(metadata) = Cache::list(store)?.table(name)? {
        return Ok(found(metadata));
    }
    let _turn = take_turn(identity, monitor)?;
    for _ in 0..ATTEMPTS {
        let cache = Cache::list(store)?;
        let written = if cache.table(name)?.is_some() { Ok(()) } else { subject.write(cache, monitor) };
        if matches!(snapshot.world().info()?.status, WorldStatus::Deleting | WorldStatus::Deleted) {
            store.clear()?;
            return Err(Error::not_found(format!("world '{}' was deleted", snapshot.world().name())));
        }
        let cache = Cache::list(store)?;
        written.and(cache.trim(cache_bytes, name))?;
        if let Some(metadata) = cache.table(name)? {
            return Ok(found(metadata));
        }
    }
    Err(Error::unavailable(format!("the files of the Iceberg table {type_name} were removed as they were written"))
        .with_hint("try again; if no gc is running, give the server a larger --iceberg-cache"))
}

/// Makes the requests of one process for one table wait for each other, so that it is written once.
fn take_turn(identity: &Identity, monitor: &Monitor) -> Result<MutexGuard<'static, ()>> {
    static TURNS: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];
    let turn = &TURNS[identity.snapshot_id as usize % TURNS.len()];
    loop {
        monitor.check()?;
        if let Some(guard) = turn.try_lock_for(Duration::from_millis(100)) {
            return Ok(guard);
        }
    }
}

/// One state of one type.
struct Subject<'a> {
    snapshot: &'a Snapshot,
    table: Table,
    store: Arc<dyn ViewFiles>,
    /// Of its metadata, in the cache.
    name: String,
    identity: Identity,
}

impl<'a> Subject<'a> {
    fn of(snapshot: &'a Snapshot, type_name: &str) -> Result<Self> {
        let table = snapshot.table(type_name)?;
        let store = table.objects().files().views();
        let store = store.ok_or_else(|| Error::invalid("this store has no place for the files of Iceberg tables"))?;
        let lasting = Hasher::default().bytes(snapshot.world().id()).number(table.entity().id.0.into()).digest();
        let mut state = definition(&table)?;
        state.bytes(lasting.0).bytes(serde_json::to_vec(table.state()).map_err(unwritable)?);
        let snapshot_id = snapshot_id(&state);
        // Manifests hold whole addresses, so a store that has moved needs new ones.
        let name = format!("{}{METADATA}", state.bytes(WRITER).bytes(store.location()).digest());
        let identity = Identity {
            table: uuid::Builder::from_custom_bytes(lasting.0).into_uuid(),
            snapshot_id,
            metadata_location: address(&format!("{}/{name}", store.location())),
        };
        Ok(Self { snapshot, table, store, name, identity })
    }

    fn write(&self, mut cache: Cache, monitor: &Monitor) -> Result<()> {
        let mut table = Description {
            uuid: self.identity.table,
            location: address(&self.store.location()),
            snapshot_id: self.identity.snapshot_id,
            time: self.snapshot.commit().time,
            schema: table_schema(self.table.entity())?.into(),
            data: Vec::new(),
            deletes: Vec::new(),
        };
        let columns = file_schema(self.table.entity());
        let mut layered = vec![self.table.put_rows()?];
        for portion in self.table.portions()? {
            monitor.check()?;
            add_portion(&mut table, &portion, &columns, &mut cache, monitor)?;
            layered.push(portion.patched);
        }
        let layered = layered.iter().flat_map(|rows| batches(rows, monitor));
        table.data.extend(write_files(&columns, layered, |file| cache.save("parquet", file))?);
        let manifest_list = table.write_manifests(|file| cache.save("avro", file))?;
        // Segments use Parquet's delta encodings, which the vectorised reader of older Spark runtimes lacks.
        let properties = json!({"read.parquet.vectorization.enabled": "false", FILES_PROPERTY: cache.used()});
        cache.put_table(&self.name, &table.metadata(&manifest_list, properties))
    }
}

fn add_portion(
    table: &mut Description,
    portion: &Portion,
    columns: &SchemaRef,
    cache: &mut Cache,
    monitor: &Monitor,
) -> Result<()> {
    let (mut rows, mut hidden) = (portion.rows(), portion.hidden.as_slice());
    if hidden.len() == rows.len() {
        return Ok(());
    }
    let mut key = definition(rows.table())?;
    portion.hash_into(key.bytes(WRITER));
    // A required column may hold no null, not even in a deleted row.
    let own_file = if !hidden.is_empty() && portion.lacks_required_values()? {
        rows =
            rows.filter(&BooleanBuffer::collect_bool(rows.len(), |row| hidden.binary_search(&(row as u64)).is_err()));
        std::mem::take(&mut hidden).iter().fold(&mut key, |key, position| key.number(*position));
        None
    } else {
        portion.file()?
    };
    let (address, bytes) = match own_file {
        Some((location, bytes)) => (address(&location), bytes),
        None => cache.share(key.digest(), "parquet", || {
            let mut encoder = Encoder::new(columns)?;
            batches(&rows, monitor).try_for_each(|batch| encoder.add(batch?.columns()))?;
            encoder.finish()
        })?,
    };
    if !hidden.is_empty() {
        let content = position_deletes(&address, hidden)?;
        let (bytes, rows) = (content.len() as u64, hidden.len() as u64);
        table.deletes.push((address.clone(), Listed { address: cache.save("parquet", content)?, bytes, rows }));
    }
    table.data.push(Listed { address, bytes, rows: rows.len() as u64 });
    Ok(())
}

/// Starts a hash with all of a type's definition that its table shows.
fn definition(table: &Table) -> Result<Hasher> {
    let properties = table.entity().properties.iter().map(|p| (p.id, &p.name, &p.kind, p.required, &p.fill));
    let mut hasher = Hasher::default();
    hasher.bytes(serde_json::to_vec(&properties.collect::<Vec<_>>()).map_err(unwritable)?);
    Ok(hasher)
}

fn batches(rows: &Rows, monitor: &Monitor) -> impl Iterator<Item = Result<RecordBatch>> {
    let properties = rows.table().entity().property_ids();
    (0..rows.len()).step_by(BATCH_ROWS).map(move |start| {
        monitor.check()?;
        rows.slice(start, BATCH_ROWS.min(rows.len() - start)).batch(&properties)
    })
}
