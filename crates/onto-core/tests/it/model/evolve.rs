//! Random schema changes, and the schema file that asks for them.

use fastrand::Rng;
use onto_model::schema::SchemaDefinition;
use serde_json::{Map, Value as Json, json};

use super::kind::Kind;
use super::state::{Column, ColumnId, ENTRY, FIRST_ADDED, NOTE, OnDelete, State, TIE, Table, set};

/// Adds a property to a table. Its default shows in the rows that are there.
pub fn add_column(rng: &mut Rng, table: &mut Table, id: ColumnId) {
    let kind = rng.choice(Kind::ALL).unwrap();
    let default = (matches!(kind, Kind::Int | Kind::Text) && rng.bool()).then(|| rng.i64(0..4));
    table.columns.insert(id, Column { default, ..Column::new(&format!("p{id}"), kind) });
    table.rows.values_mut().for_each(|row| set(row, id, default));
}

/// Makes one random change, and describes it. `fresh` is an id that was never used, which also makes new names.
pub fn change(rng: &mut Rng, state: &mut State, fresh: ColumnId) -> String {
    let index = rng.usize(..state.0.len());
    let table = &mut state.0[index];
    let id = rng.choice(table.value_columns().collect::<Vec<_>>()).unwrap();
    let place = format!("{}.{}", table.name, table.columns[&id].name);
    match rng.u8(..10) {
        0..=3 if id >= FIRST_ADDED => {
            table.columns.remove(&id);
            table.rows.values_mut().for_each(|row| set(row, id, None));
            format!("drop {place}")
        }
        4 | 5 if table.columns[&id].kind == Kind::Int => {
            table.columns.get_mut(&id).unwrap().kind = Kind::Decimal;
            format!("widen {place}")
        }
        6 | 7 => {
            table.columns.get_mut(&id).unwrap().name = format!("r{fresh}");
            format!("rename {place} to r{fresh}")
        }
        8 => format!("rename {} to T{fresh}", std::mem::replace(&mut table.name, format!("T{fresh}"))),
        9 if index == ENTRY || index == NOTE => {
            let references = table.columns.iter().filter(|(_, column)| column.reference.is_some());
            table.cluster = references.map(|(id, _)| *id).find(|id| Some(*id) != table.cluster);
            format!("cluster {} by column {:?}", table.name, table.cluster)
        }
        _ => {
            add_column(rng, table, fresh);
            format!("add {}.{:?}", table.name, table.columns[&fresh])
        }
    }
}

/// The definition that turns the schema of `old` into that of `new`.
pub fn definition(old: &State, new: &State) -> SchemaDefinition {
    let mut file = json!({"entity": {}, "link": {}});
    for (index, (before, table)) in old.0.iter().zip(&new.0).enumerate() {
        let declared = table.columns.iter().filter(|(id, _)| index != TIE || !table.key.contains(id));
        let properties =
            declared.map(|(id, column)| (column.name.clone(), property(column, before.columns.get(id), new)));
        let mut entry = json!({"properties": properties.collect::<Map<_, _>>()});
        if before.name != table.name {
            entry["renamed_from"] = json!(before.name);
        }
        if index == TIE {
            entry["source"] = json!(new.0[0].name);
            entry["target"] = json!(new.0[0].name);
        } else {
            entry["key"] = table.key.iter().map(|id| json!(table.columns[id].name)).collect();
            if let Some(cluster) = table.cluster {
                entry["cluster_by"] = json!(table.columns[&cluster].name);
            }
        }
        file[if index == TIE { "link" } else { "entity" }][&table.name] = entry;
    }
    SchemaDefinition::from_json(&file.to_string()).unwrap()
}

fn property(column: &Column, before: Option<&Column>, state: &State) -> Json {
    let mut entry = json!({"type": column.kind.name(), "unique": column.unique});
    if column.default.is_some() {
        let written_as = if column.kind == Kind::Decimal { Kind::Int } else { column.kind };
        entry["default"] = serde_json::from_str(&written_as.value(column.default).to_json()).unwrap();
    }
    if let Some(before) = before.filter(|before| before.name != column.name) {
        entry["renamed_from"] = json!(before.name);
    }
    if let Some((target, on_delete)) = column.reference {
        entry["references"] = json!(state.0[target].name);
        entry["on_delete"] = json!(match on_delete {
            OnDelete::Restrict => "restrict",
            OnDelete::Cascade => "cascade",
            OnDelete::SetNull => "set_null",
        });
    }
    entry
}
