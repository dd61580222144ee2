//! The entities of a type at any ref or time: paged, sorted and filtered.

use maud::{Markup, html};
use onto_model::{EntityType, Error, Property, Result};
use onto_service::{Adjustment, LogRequest, Selection, Sort, Versions};

use super::filters;
use crate::layout::Page;
use crate::link::Link;
use crate::parts::at::At;
use crate::parts::{empty, heading, menu, pager, panel, problem, table, text};
use crate::visit::{Reply, Visit};

const PAGE_ROWS: usize = 50;
const EARLIER_STATES: usize = 6;

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    let at = At::read(visit)?;
    let schema = at.snapshot.schema();
    let wanted = visit.params.get("type");
    let entity = wanted.map(|name| schema.entity(name)).or_else(|| schema.visible().next().map(Ok));
    let here = visit.link("/data").with_some("type", wanted);
    let (title, content, status) = match entity {
        Some(Ok(entity)) => (entity.name.as_str(), entities(visit, &at, entity)?, None),
        // The rest of the page stays, since going back in time may lead to before a type was made.
        Some(Err(error)) => ("Data", problem(&error), Some(onto_gateway::http_status(&error))),
        None => ("Data", html! { section.panel { (no_types()) } }, None),
    };
    let body = html! {
        (heading("Data", "Every type, as it is or as it was.", at.picker(&here)?))
        (at.banner())
        div.with-side {
            aside.stack.wide {
                nav.choices aria-label="Types" {
                    h2.caption { "Types" }
                    @for other in schema.visible() {
                        a href=(at.link("/data").with("type", &other.name))
                            aria-current=[(other.name == title).then_some("page")] {
                            span { (other.name) } small { (text::number(at.snapshot.count(&other.name)?)) }
                        }
                    }
                }
                (earlier_states(visit, &at, &here)?)
            }
            div { (content) }
        }
    };
    let page = Page::new(title, body);
    Ok(Reply::Page(Page { status: status.unwrap_or(page.status), ..page }))
}

/// Changes one property of every entity that the page's filters select.
pub fn adjust(visit: &Visit) -> Result<Reply> {
    let params = &visit.params;
    let selection = Selection { type_name: params.required("type")?.into(), filters: filters::read(params)? };
    let amount = params.get("amount").map(String::from);
    let adjustment = match params.text("how") {
        "set" => Adjustment::Set(amount),
        "add" => Adjustment::Add(amount.unwrap_or_default().trim().into()),
        "percent" => Adjustment::Percent(amount.unwrap_or_default().trim().trim_end_matches('%').into()),
        other => {
            return Err(Error::unknown("way to change values", other, ["set", "add", "percent"]));
        }
    };
    let (branch, property) = (params.required("at")?, params.required("property")?);
    let count = visit.world.adjust(branch, &selection, property, &adjustment, &visit.monitor)?;
    let page = visit.link("/data").with("at", branch).with("type", &selection.type_name);
    Reply::done(
        filters::added_to(&page, &selection.filters),
        format!("Updated {property} in {}.", text::count(count, "entity", "entities")),
    )
}

/// What to do in a world that has no schema.
pub fn no_types() -> Markup {
    empty(
        "No types yet",
        html! {
            "Load files with " code { "onto import --infer FOLDER" } ", or write a schema and run "
            code { "onto schema apply FILE" } "."
        },
    )
}

fn entities(visit: &Visit, at: &At, entity: &EntityType) -> Result<Markup> {
    let params = &visit.params;
    let selection = Selection { type_name: entity.name.clone(), filters: filters::read(params)? };
    let sort =
        params.get("sort").map(|name| Sort { property: name.into(), descending: params.text("order") == "desc" });
    let range = params.page_range(PAGE_ROWS)?;
    let page = visit.world.entity_page(at.commit(), &selection, sort.as_ref(), range.clone(), &visit.monitor)?;

    let plain = at.link("/data").with("type", &entity.name);
    let filtered = filters::added_to(&plain, &selection.filters);
    let controls = html! {
        (filters::controls(&sorted(&plain, sort.as_ref()), entity, &selection.filters))
        @if at.editable().is_some() && page.total > 0 && entity.value_properties().next().is_some() {
            (adjust_menu(visit, &filtered, entity, page.total))
        }
    };
    Ok(panel(
        &entity.name,
        controls,
        html! {
            @if page.total == 0 && selection.filters.is_empty() {
                (empty("No entities", html! {
                    "Load some with " code { "onto import" } ", or run the transform that writes them."
                }))
            } @else if page.total == 0 {
                (empty("Nothing matches", html! { a href=(plain) { "Remove the filters" } " to see every entity." }))
            } @else {
                (table::entities(at, &page, |property| sort_heading(&filtered, property, sort.as_ref())))
                (pager(&sorted(&filtered, sort.as_ref()), &range, page.rows.len(), Some(page.total),
                    (range.end as u64) < page.total))
            }
        },
    ))
}

fn sorted(page: &Link, sort: Option<&Sort>) -> Link {
    page.with_some("sort", sort.map(|sort| &sort.property))
        .with_some("order", sort.filter(|sort| sort.descending).map(|_| "desc"))
}

/// Leads to ascending order, from there to descending, and from there to none.
fn sort_heading(page: &Link, property: &Property, sort: Option<&Sort>) -> Markup {
    let descending = sort.filter(|sort| sort.property == property.name).map(|sort| sort.descending);
    let next =
        (descending != Some(true)).then(|| Sort { property: property.name.clone(), descending: descending.is_some() });
    let order = descending.map(|descending| if descending { "descending" } else { "ascending" });
    html! {
        th.number[table::is_numeric(property)] scope="col" aria-sort=[order] title=(property.kind) {
            @if property.kind.is_scalar() { a href=(sorted(page, next.as_ref())) { (property.name) } }
            @else { (property.name) }
        }
    }
}

fn adjust_menu(visit: &Visit, action: &Link, entity: &EntityType, total: u64) -> Markup {
    menu("Change values", visit.form(action, html! {
        div.stack {
            label.field {
                "Property"
                select name="property" {
                    @for property in entity.value_properties() { option value=(property.name) { (property.name) } }
                }
            }
            label.field {
                "Change"
                select name="how" {
                    option value="set" { "Set to" } option value="add" { "Add" }
                    option value="percent" { "Raise by percent" }
                }
            }
            label.field { "Amount" input name="amount" placeholder="null"; }
            button.button.primary { "Change " (text::count(total, "entity", "entities")) }
            (visit.unless_writer("Editing"))
        }
    }))
}

fn earlier_states(visit: &Visit, at: &At, page: &Link) -> Result<Markup> {
    let log = visit
        .world
        .log(&at.commit().to_string(), LogRequest { limit: Some(EARLIER_STATES + 1), all_parents: false })?;
    Ok(html! {
        @if log.len() > 1 {
            nav.choices.states aria-label="Earlier states" {
                h2.caption { "Earlier states" }
                @for commit in log.iter().skip(1) {
                    a href=(page.with("at", commit.id)) {
                        span { (text::subject(commit)) } small { (text::time(commit.time)) }
                    }
                }
            }
        }
    })
}
