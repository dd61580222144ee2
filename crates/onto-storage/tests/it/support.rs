use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use onto_model::schema::{OnDelete, Reference};
use onto_model::{EntityType, ObjectId, Property, PropertyId, PropertyType, Result, TypeId, Value, key, value};
use onto_storage::{Cache, Cells, Edits, InlineObjects, LocalFiles, Objects, Op, Rows, Table, Tuning, WriteOptions};
use tempfile::TempDir;

pub const ID: PropertyId = PropertyId(1);
pub const GROUP: PropertyId = PropertyId(2);
pub const OTHER: PropertyId = PropertyId(3);
pub const SCORE: PropertyId = PropertyId(4);

pub type Row = BTreeMap<PropertyId, Value>;

/// Nothing is published here, so inline objects keep their pending bytes.
struct NoCatalog;

impl InlineObjects for NoCatalog {
    fn read(&self, _: ObjectId) -> Result<Option<Bytes>> {
        Ok(None)
    }
}

/// An empty table of an id, two references and a score.
pub fn table(tuning: Tuning, key: &[PropertyId], cluster: Option<PropertyId>) -> (TempDir, Table) {
    let reference = Some(Reference { target: TypeId(9), on_delete: OnDelete::Restrict, enforce: false });
    let properties = vec![
        Property::new(ID, "id", PropertyType::String),
        Property { reference, ..Property::new(GROUP, "group", PropertyType::String) },
        Property { reference, ..Property::new(OTHER, "other", PropertyType::Int) },
        Property::new(SCORE, "score", PropertyType::Float),
    ];
    let name = "Thing".into();
    let entity = EntityType {
        id: TypeId(8),
        aliases: vec![],
        name,
        properties,
        key: key.into(),
        cluster,
        link: None,
        serves: None,
    };
    let folder = TempDir::new().unwrap();
    let cache = Arc::new(Cache::new(tuning.cache_bytes()));
    let objects = Objects::new(Arc::new(LocalFiles::new(folder.path())), Arc::new(NoCatalog), cache, tuning);
    (folder, Table::open(objects, Arc::new(entity), Default::default()))
}

pub fn uncached(table: &Table) -> Table {
    Table::open(table.objects().uncached(), table.entity().clone(), table.state().clone())
}

pub fn key_of(entity: &EntityType, row: &Row) -> Vec<u8> {
    key::encode_values(entity, &entity.key.iter().map(|id| row[id].clone()).collect::<Vec<_>>()).unwrap()
}

/// Writes edits that set the cells which their rows have.
pub fn write(table: &Table, edits: &[(Op, Row)], options: &WriteOptions) -> Table {
    let entity = table.entity();
    let given: Vec<_> =
        entity.value_properties().filter(|p| edits.iter().any(|(_, row)| row.contains_key(&p.id))).collect();
    let batches = edits.chunks(table.objects().tuning().batch_rows + 1).map(|edits| {
        let cells = given.iter().map(|property| Cells {
            property: property.id,
            values: value::to_array(
                edits.iter().map(|e| e.1.get(&property.id).unwrap_or(&Value::Null)),
                &property.kind,
            )
            .unwrap(),
            set: Some(edits.iter().map(|(_, row)| row.contains_key(&property.id)).collect()),
        });
        let keys = onto_model::Keys::from_iter_values(edits.iter().map(|(_, row)| key_of(entity, row)));
        Ok(Edits { keys, ops: edits.iter().map(|edit| edit.0).collect(), cells: cells.collect(), lines: None })
    });
    table.write(&given.iter().map(|property| property.id).collect::<Vec<_>>(), batches, options).unwrap().table
}

pub fn numbered(rows: i64) -> Vec<(Op, Row)> {
    let row = |n: i64| {
        let (id, group) = (format!("thing-{n}").into(), format!("group-{}", n * 7919 % (rows / 10)).into());
        Row::from([(ID, id), (GROUP, group), (OTHER, (n % 1000).into()), (SCORE, (n as f64 / 7.0).into())])
    };
    (0..rows).map(|n| (Op::Upsert, row(n))).collect()
}

pub fn read(rows: &Rows) -> Result<Vec<Row>> {
    let mut read = vec![Row::new(); rows.len()];
    for property in &rows.table().entity().properties {
        for (row, value) in read.iter_mut().zip(value::to_values(&rows.column(property.id)?, None)?) {
            row.insert(property.id, value);
        }
    }
    Ok(read)
}

pub fn read_chunks(chunks: &[Rows]) -> Result<Vec<Row>> {
    chunks.iter().map(read).collect::<Result<Vec<_>>>().map(|chunks| chunks.concat())
}
