//! One entity: its values, the history of each, and the entities that refer to it.

use maud::{Markup, html};
use onto_model::{EntityType, Error, HistoryEntry, Key, Property, Record, Result, Value, key};

use onto_service::{CommitRequest, Data, Filter, Referrers, Test, Versions, parse_key, transact};

use super::filters;
use crate::parts::at::At;
use crate::parts::{Tone, commit_line, empty, heading, panel, table, text};
use crate::visit::{Reply, Visit};

const HISTORY_ENTRIES: usize = 100;
const RELATED_ROWS: usize = 10;
/// A longer value is cut short, and cannot be edited here.
const VALUE_CHARACTERS: usize = 20_000;

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    let at = At::read(visit)?;
    let entity = at.snapshot.schema().entity(visit.params.required("type")?)?.clone();
    let key = read_key(visit, &entity)?;
    let record = at.snapshot.get(&entity.name, &key)?;
    let history = visit.world.history(&at.commit().to_string(), &entity.name, &key, Some(HISTORY_ENTRIES))?;
    if record.is_none() && history.is_empty() {
        return Err(absent(&entity, &key, at.name));
    }
    let related = visit.world.referrers(at.commit(), &entity.name, &key, RELATED_ROWS)?;
    let shown = text::key(&key);
    let title = html! { a.muted href=(at.link("/data").with("type", &entity.name)) { (entity.name) } " " (shown) };
    let picker = at.picker(&visit.link("/entity").with("type", &entity.name).with_some("key", &key))?;
    let body = html! {
        (heading(title, "Its values, where each came from, and what refers to it.", picker))
        (at.banner())
        div.columns {
            @if let Some(record) = &record { (values(visit, &at, &entity, &key, record, &history)) }
            @else {
                (panel("Values", "",
                    empty("It has been deleted", "Open an earlier commit in its history to see what it held.")))
            }
            (timeline(visit, &history))
        }
        @for referrers in related.iter().filter(|referrers| referrers.page.total > 0) {
            (referring(&at, &key, referrers))
        }
    };
    Reply::page(format!("{} {shown}", entity.name), body)
}

/// Saves the values that differ from those that the page showed, so that it undoes nobody's change to the others.
pub fn edit(visit: &Visit) -> Result<Reply> {
    let (params, branch) = (&visit.params, visit.params.required("at")?);
    let seen = visit.world.snapshot(&params.required_commit("seen")?.to_string())?;
    let entity = seen.schema().entity(params.required("type")?)?.clone();
    let key = read_key(visit, &entity)?;
    let record = seen.get(&entity.name, &key)?.ok_or_else(|| absent(&entity, &key, branch))?;
    let mut changed = Record::new();
    for (position, typed) in params.all("position").zip(params.all("text")) {
        let cell =
            position.parse().ok().and_then(|position: usize| entity.properties.get(position).zip(record.get(position)));
        let (property, (_, before)) =
            cell.ok_or_else(|| Error::invalid("the form names a property that the type lacks"))?;
        let typed = unix_lines(typed);
        if typed != unix_lines(&field_text(before)) {
            let value = if typed.is_empty() { Ok(Value::Null) } else { Value::parse(&typed, &property.kind) };
            changed.push((property.name.clone(), value.map_err(|error| error.at(&property.name))?));
        }
    }
    let request = CommitRequest::message(format!("Edit {} {}", entity.name, text::shorten(&key::display(&key), 80)));
    let (_, commit) = transact(visit.world.as_ref(), branch, &request, &visit.monitor, |transaction| {
        transaction.update(&entity.name, &key, changed.clone())
    })?;
    let page = visit.link("/entity").with("at", branch).with("type", &entity.name).with_some("key", &key);
    Reply::done(page, if commit.is_some() { format!("Saved on {branch}.") } else { "Nothing was different.".into() })
}

fn read_key(visit: &Visit, entity: &EntityType) -> Result<Key> {
    parse_key(entity, &visit.params.all("key").map(String::from).collect::<Vec<_>>())
}

fn absent(entity: &EntityType, key: &[Value], at: &str) -> Error {
    Error::not_found(format!("there is no {} {} at {at}", entity.name, key::display(key)))
        .with_hint("look for it at another ref or time")
}

/// Browsers send every line end as CR LF, and cannot hold a NUL.
fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}")
}

fn field_text(value: &Value) -> String {
    if value.is_null() { String::new() } else { value.to_string() }
}

fn values(
    visit: &Visit,
    at: &At,
    entity: &EntityType,
    key: &[Value],
    record: &Record,
    history: &[HistoryEntry],
) -> Markup {
    let schema = at.snapshot.schema();
    let editable = at.editable().is_some() && visit.may_write() && entity.value_properties().next().is_some();
    let rows = table::scrolling(
        "Values",
        "record",
        html! {
            thead { tr { th scope="col" { "Property" } th scope="col" { "Value" } th scope="col" { "History" } } }
            tbody {
                @for (position, (property, (_, value))) in entity.properties.iter().zip(record).enumerate() {
                    @let is_key = entity.key.contains(&property.id);
                    tr {
                        th scope="row" { (property.name) small { @if is_key { "key · " } (property.kind) } }
                        td {
                            @if editable && !is_key && field_text(value).len() <= VALUE_CHARACTERS {
                                (field(position, property, value))
                            }
                            @else { (table::cell(at, &schema, property, value, VALUE_CHARACTERS)) }
                        }
                        td { @if !is_key { (cell_history(visit, &property.name, history)) } }
                    }
                }
            }
        },
    );
    if !editable {
        let hint = html! {
            @if at.branch.is_some() && at.editable().is_none() {
                a href=(visit.link("/scenarios")) { "Try other values in a scenario" }
            }
        };
        return panel("Values", if at.editable().is_some() { visit.unless_writer("Editing") } else { hint }, rows);
    }
    panel("Values", "", visit.form(&at.entity_link(&entity.name, key).with("seen", at.commit()), html! {
        (rows)
        footer { span.muted.small { "A field that you clear becomes null." } button.button.primary { "Save changes" } }
    }))
}

fn field(position: usize, property: &Property, value: &Value) -> Markup {
    let text = field_text(value);
    html! {
        input type="hidden" name="position" value=(position);
        @if let Some(allowed) = &property.one_of {
            select name="text" aria-label=(property.name) {
                option value="" { "null" }
                @for choice in allowed { option value=(choice) selected[choice == value] { (choice) } }
            }
        } @else if text.contains(['\r', '\n']) || text.len() > 60 {
            // A parser drops the first line end of a text area.
            textarea name="text" rows="4" aria-label=(property.name) { "\n" (text) }
        } @else {
            input name="text" value=(text) placeholder=[value.is_null().then_some("null")] aria-label=(property.name);
        }
    }
}

/// Every value that one cell has had, newest first.
fn cell_history(visit: &Visit, name: &String, history: &[HistoryEntry]) -> Markup {
    let settings = history.iter().filter(|entry| entry.changed.contains(name));
    let settings: Vec<_> = settings
        .filter_map(|entry| Some((entry, &entry.values.as_ref()?.iter().find(|(held, _)| held == name)?.1)))
        .collect();
    html! {
        @if settings.is_empty() { span.absent { "–" } } @else {
            details.past {
                summary { (text::count(settings.len(), "version", "versions")) span.unseen { " of " (name) } }
                ol {
                    @for (entry, value) in settings {
                        li {
                            (text::value(value, table::CELL_CHARACTERS))
                            @if entry.current.contains(name) { " " (Tone::Accent.badge("current")) }
                            p.muted.small {
                                a href=(visit.commit_link(entry.commit.id)) { (text::subject(&entry.commit)) }
                                br; (entry.commit.author) " · " (text::time(entry.commit.time))
                            }
                        }
                    }
                }
            }
        }
    }
}

fn timeline(visit: &Visit, history: &[HistoryEntry]) -> Markup {
    let aside = if history.len() == HISTORY_ENTRIES {
        format!("The latest {HISTORY_ENTRIES}")
    } else {
        text::count(history.len(), "change", "changes")
    };
    panel(
        "Commits",
        aside,
        html! {
            ol.list.bounded {
                @for entry in history {
                    li.wrap {
                        (commit_line(&entry.commit, &visit.commit_link(entry.commit.id)))
                        div.row.full {
                            @match entry.change.as_str() {
                                "added" => { (Tone::Good.badge("added")) }
                                "deleted" => { (Tone::Bad.badge("deleted")) }
                                _ => { @for name in &entry.changed { span.chip { (name) } } }
                            }
                        }
                    }
                }
            }
        },
    )
}

fn referring(at: &At, key: &[Value], referrers: &Referrers) -> Markup {
    let Referrers { property, page } = referrers;
    let filter = Filter { property: property.clone(), test: Test::Is, text: key::display(key) };
    let all = filters::added_to(&at.link("/data").with("type", &page.entity.name), [&filter]);
    let title = html! { (page.entity.name) " " span.muted { "by " (property) } };
    panel(
        title,
        html! { a href=(all) { "Browse " (text::count(page.total, "entity", "entities")) } },
        table::entities(at, page, |property| {
            html! { th.number[table::is_numeric(property)] scope="col" { (property.name) } }
        }),
    )
}
