//! The filters of the data page: in its address, and as controls.

use maud::{Markup, html};
use onto_model::{EntityType, Error, Result};
use onto_service::{Filter, Test};

use crate::link::Link;
use crate::params::Params;
use crate::parts::{menu, text};

/// Each test, as the address and the page spell it.
const TESTS: [(Test, &str); 7] = [
    (Test::Is, "is"),
    (Test::IsNot, "is not"),
    (Test::Contains, "contains"),
    (Test::AtLeast, "is at least"),
    (Test::AtMost, "is at most"),
    (Test::IsNull, "is null"),
    (Test::IsNotNull, "is not null"),
];
const MOST_FILTERS: usize = 32;

/// Each `where` with its `test` and `value`.
pub fn read(params: &Params) -> Result<Vec<Filter>> {
    let [properties, tests, values] = ["where", "test", "value"].map(|name| params.all(name).collect::<Vec<_>>());
    if properties.len() > MOST_FILTERS || [tests.len(), values.len()] != [properties.len(); 2] {
        return Err(Error::invalid(format!(
            "give at most {MOST_FILTERS} filters, each with a 'where', a 'test' and a 'value'"
        )));
    }
    let filters = properties.into_iter().zip(tests).zip(values).map(|((property, test), text)| {
        let found = TESTS.into_iter().find(|(_, name)| *name == test);
        let (test, _) = found.ok_or_else(|| Error::unknown("test", test, TESTS.map(|(_, name)| name)))?;
        Ok(Filter { property: property.into(), test, text: text.into() })
    });
    filters.collect()
}

/// `page` with these filters.
pub fn added_to<'a>(page: &Link, filters: impl IntoIterator<Item = &'a Filter>) -> Link {
    filters.into_iter().fold(page.clone(), |link, filter| {
        link.with("where", &filter.property).with("test", name(filter.test)).with("value", &filter.text)
    })
}

/// A chip for each filter that takes it away, and a menu that adds one. `page` has no filters.
pub fn controls(page: &Link, entity: &EntityType, filters: &[Filter]) -> Markup {
    let form = added_to(page, filters).form(
        "stack",
        html! {
            label.field {
                "Property"
                select name="where" {
                    @for property in &entity.properties { option value=(property.name) { (property.name) } }
                }
            }
            label.field { "Test" select name="test" { @for (_, name) in TESTS { option { (name) } } } }
            label.field { "Value" input name="value"; }
            button.button.primary { "Add filter" }
        },
    );
    html! {
        @for filter in filters {
            a.chip.accent href=(added_to(page, filters.iter().filter(|other| *other != filter)))
                title="Remove this filter" {
                (filter.property) " " (name(filter.test)) " "
                @if !matches!(filter.test, Test::IsNull | Test::IsNotNull) { b { (text::shorten(&filter.text, 40)) } }
                " ×"
            }
        }
        (menu("Filter", form))
    }
}

fn name(test: Test) -> &'static str {
    TESTS.into_iter().find(|(known, _)| *known == test).map_or("", |(_, name)| name)
}
