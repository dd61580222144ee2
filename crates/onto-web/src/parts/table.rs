//! Tables of entities.

use maud::{Markup, html};
use onto_model::{EntityType, Property, Schema, Value};
use onto_service::EntityPage;

use super::at::At;
use super::text;

/// How much of a value a table shows.
pub const CELL_CHARACTERS: usize = 120;

/// A table that scrolls sideways in a narrow window, also by keyboard.
pub fn scrolling(label: &str, class: &str, content: Markup) -> Markup {
    html! { div.scroll tabindex="0" role="region" aria-label=(label) { table class=(class) { (content) } } }
}

/// Whether a property's values are aligned as numbers.
pub fn is_numeric(property: &Property) -> bool {
    property.kind.arrow().is_numeric()
}

/// A page of entities, whose keys and references are links. `heading` makes each column's `th`.
pub fn entities(at: &At, page: &EntityPage, heading: impl Fn(&Property) -> Markup) -> Markup {
    let (schema, entity) = (at.snapshot.schema(), &page.entity);
    let places = decimal_places(&page.rows);
    let rows = page.rows.iter().map(|row| {
        let link = at.entity_link(&entity.name, &key_of(entity, row));
        html! {
            tr {
                @for ((property, value), places) in entity.properties.iter().zip(row).zip(&places) {
                    td.number[is_numeric(property)] data-pad=[padding(value, *places)] {
                        @if entity.key.contains(&property.id) {
                            a.key href=(link) { (text::value(value, CELL_CHARACTERS)) }
                        }
                        @else { (cell(at, &schema, property, value, CELL_CHARACTERS)) }
                    }
                }
            }
        }
    });
    scrolling(
        &entity.name,
        "grid",
        html! {
            thead { tr { @for property in &entity.properties { (heading(property)) } } }
            tbody { @for row in rows { (row) } }
        },
    )
}

/// A value that, if it is a reference, leads to the entity that it names.
pub fn cell(at: &At, schema: &Schema, property: &Property, value: &Value, most: usize) -> Markup {
    match property.reference.and_then(|reference| schema.by_id(reference.target)).filter(|_| !value.is_null()) {
        Some(target) => {
            html! { a href=(at.entity_link(&target.name, std::slice::from_ref(value))) { (text::value(value, most)) } }
        }
        None => text::value(value, most),
    }
}

/// For each column, the most digits that a float in it has after the point.
pub fn decimal_places(rows: &[Vec<Value>]) -> Vec<usize> {
    let most = |column: usize| rows.iter().filter_map(|row| places(row.get(column)?)).max().unwrap_or_default();
    (0..rows.first().map_or(0, Vec::len)).map(most).collect()
}

/// How many digits a float lacks for its point to line up with the others. Long fractions are left ragged.
pub fn padding(value: &Value, most: usize) -> Option<usize> {
    const ALIGNED_PLACES: usize = 4;
    most.checked_sub(places(value)?).filter(|lacking| *lacking > 0 && most <= ALIGNED_PLACES)
}

fn places(value: &Value) -> Option<usize> {
    matches!(value, Value::Float(_)).then(|| Some(value.to_string().split_once('.')?.1.len()))?
}

fn key_of(entity: &EntityType, row: &[Value]) -> Vec<Value> {
    let value_of = |id| entity.properties.iter().zip(row).find(|(property, _)| property.id == id);
    entity.key.iter().filter_map(|id| value_of(*id)).map(|(_, value)| value.clone()).collect()
}
