use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use onto_model::{EntityType, Keys, Monitor, Property, PropertyId, PropertyType, Value, value};
use onto_storage::{Op, Table, Tuning, WriteOptions};

use crate::support::*;

type Model = BTreeMap<Vec<u8>, Row>;

#[test]
fn every_read_agrees_with_a_map() {
    let scale: u64 = std::env::var("ONTO_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let shapes: [(&[PropertyId], _); 4] =
        [(&[ID], None), (&[ID], Some(GROUP)), (&[GROUP, ID], Some(GROUP)), (&[ID, GROUP], Some(GROUP))];
    for seed in 0..12 * scale {
        let (key, cluster) = shapes[seed as usize % shapes.len()];
        let (_folder, table) = table(Tuning::tiny(), key, cluster);
        let (mut rng, mut versions) = (Rng::with_seed(seed), vec![(table, Model::new())]);
        for step in 0..40 {
            println!("seed {seed}, step {step}");
            // Mostly the newest version, and sometimes an older one, as a branch would.
            let from = if rng.u8(..5) == 0 { rng.usize(..versions.len()) } else { versions.len() - 1 };
            let (table, mut model) = versions[from].clone();
            let table = match rng.u8(..14) {
                0 => table.compact().unwrap(),
                1 => evolve(&table, &mut model, &mut rng, step),
                _ => edit(&table, &mut model, &mut rng),
            };
            check_reads(&table, &model, &mut rng);
            let (old, old_model) = &versions[rng.usize(..versions.len())];
            check_diff(old, old_model, &table, &model);
            check_diff(&table, &model, old, old_model);
            versions.push((table, model));
        }
        versions.last().unwrap().0.verify().unwrap();
    }
}

fn random_value(entity: &EntityType, property: &Property, rng: &mut Rng) -> Value {
    match &property.kind {
        _ if !entity.key.contains(&property.id) && rng.u8(..5) == 0 => Value::Null,
        PropertyType::String if property.id == ID => {
            format!("{}\0", rng.u8(..if entity.key.len() > 1 { 12 } else { 60 })).into()
        }
        PropertyType::String => ["", "a", "a\u{1}", "ab", "é"][rng.usize(..5)].into(),
        PropertyType::Int => rng.i64(-2..3).into(),
        _ => [0.0, -0.0, 1.0, f64::NAN][rng.usize(..4)].into(),
    }
}

fn random_key(entity: &EntityType, rng: &mut Rng) -> Row {
    entity.key_properties().map(|property| (property.id, random_value(entity, property, rng))).collect()
}

fn edit(table: &Table, model: &mut Model, rng: &mut Rng) -> Table {
    let entity = table.entity();
    let properties: Vec<_> = entity.value_properties().filter(|_| rng.bool()).collect();
    let (only_updates, delete_absent) = (rng.u8(..4) == 0, rng.u8(..15) == 0);
    let mut edits = BTreeMap::new();
    for _ in 0..[1, 1, 2, 3, 30][rng.usize(..5)] {
        let mut row = random_key(entity, rng);
        let key = key_of(entity, &row);
        for property in &properties {
            row.extend((rng.u8(..5) > 0).then(|| (property.id, random_value(entity, property, rng))));
        }
        if !only_updates || model.contains_key(&key) {
            edits.insert(key, (if !only_updates && rng.u8(..4) == 0 { Op::Delete } else { Op::Upsert }, row));
        }
    }
    model.retain(|key, _| !delete_absent || edits.contains_key(key));
    for (key, (op, row)) in &edits {
        let defaults = || entity.properties.iter().map(|property| (property.id, property.default.clone())).collect();
        match op {
            Op::Delete => drop(model.remove(key)),
            _ => model.entry(key.clone()).or_insert_with(defaults).extend(row.clone()),
        }
    }
    let mut edits: Vec<_> = edits.into_values().collect();
    rng.shuffle(&mut edits);
    write(table, &edits, &WriteOptions { delete_absent, ..Default::default() })
}

fn evolve(table: &Table, model: &mut Model, rng: &mut Rng, step: u32) -> Table {
    let mut entity = EntityType::clone(table.entity());
    let last = entity.properties.len() - 1;
    match rng.u8(..5) {
        0 => {
            let added = Property::new(PropertyId(10 + step), format!("p{step}"), PropertyType::Int);
            let fill = random_value(&entity, &added, rng);
            model.values_mut().for_each(|row| drop(row.insert(added.id, fill.clone())));
            entity.properties.push(Property { default: fill.clone(), fill, ..added });
        }
        1 if last > 2 => {
            let dropped = entity.properties.remove(last);
            model.values_mut().for_each(|row| drop(row.remove(&dropped.id)));
        }
        2 => entity.cluster = [None, Some(GROUP), Some(OTHER)][rng.usize(..3)],
        3 => entity.properties[last].unique ^= true,
        _ => entity.properties[last].default = random_value(&entity, &entity.properties[last], rng),
    }
    table.evolve(&Arc::new(entity), &Monitor::default()).unwrap()
}

fn check_reads(table: &Table, model: &Model, rng: &mut Rng) {
    let entity = table.entity();
    let rank = |value: &Value| match value {
        Value::Null => None,
        Value::Int(number) => Some((*number, String::new())),
        other => Some((0, other.to_string())),
    };
    let mut expected: Vec<Row> = model.values().cloned().collect();
    expected.sort_by_key(|row| entity.cluster.iter().chain(&entity.key).map(|id| rank(&row[id])).collect::<Vec<_>>());
    assert_eq!(read_chunks(&table.scan().unwrap()).unwrap(), expected);
    assert_eq!(table.len(), model.len() as u64);

    let keys: Vec<_> = (0..6).map(|_| key_of(entity, &random_key(entity, rng))).collect();
    let rows = table.get(&Keys::from_iter_values(&keys)).unwrap();
    let present = rows.present();
    let found = read(&rows).unwrap().into_iter().zip(&present).map(|(row, present)| present.then_some(row));
    assert_eq!(found.collect::<Vec<_>>(), keys.iter().map(|key| model.get(key).cloned()).collect::<Vec<_>>());

    for property in &entity.properties {
        let wanted = [(); 2].map(|()| random_value(entity, property, rng));
        let rows = table.find(property.id, &value::to_array(&wanted, &property.kind).unwrap()).unwrap();
        let holds = |row: &&Row| !row[&property.id].is_null() && wanted.contains(&row[&property.id]);
        assert_eq!(
            read(&rows).unwrap(),
            expected.iter().filter(holds).cloned().collect::<Vec<_>>(),
            "{}",
            property.name
        );
    }

    let leading = entity.require(table.order_property()).unwrap();
    let [low, high] = [(); 2].map(|()| random_value(entity, leading, rng));
    let inside = |row: &Row| (rank(&low)..=rank(&high)).contains(&rank(&row[&leading.id]));
    let mut ranged = read_chunks(&table.scan_range(Some(&low), Some(&high)).unwrap()).unwrap();
    ranged.retain(inside);
    expected.retain(inside);
    assert_eq!(ranged, expected);
}

fn check_diff(old: &Table, before: &Model, new: &Table, after: &Model) {
    let mut expected = BTreeMap::new();
    for key in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let both = before.get(key).zip(after.get(key));
        let differs = |p: &&Property| both.is_some_and(|(then, now)| *then.get(&p.id).unwrap_or(&p.fill) != now[&p.id]);
        let cells: Vec<_> = new.entity().value_properties().filter(differs).map(|property| property.id).collect();
        if both.is_none() || !cells.is_empty() {
            expected.insert(key.clone(), (before.contains_key(key), after.contains_key(key), cells));
        }
    }
    let mut found = BTreeMap::new();
    for batch in new.changes_since(old, None, None).unwrap().map(Result::unwrap) {
        for (row, key) in batch.keys().unwrap().iter().enumerate() {
            let cells = batch.changed.iter().filter(|(_, cells)| cells.value(row)).map(|(id, _)| *id).collect();
            let change = (batch.old.present().value(row), batch.new.present().value(row), cells);
            assert_eq!(found.insert(key.unwrap().to_vec(), change), None, "a key came twice");
        }
    }
    assert_eq!(found, expected);
}
