//! A diff: its counts, then old and new values side by side.

use maud::{Markup, html};
use onto_model::{EntityType, Error, Result, TypeChange, Value};
use onto_service::{CellChange, ChangeKind, Diff, EntityChange};

use super::{Tone, empty, pager, panel, table, text};
use crate::link::Link;
use crate::visit::Visit;

/// Entities of each type on the first page, and on a page of one type.
const FIRST_ENTITIES: usize = 10;
const PAGE_ENTITIES: usize = 50;
/// The types whose first changes are shown together.
const FIRST_TYPES: usize = 12;
const VALUE_CHARACTERS: usize = 1_000;

/// A diff on a page.
pub struct Changes<'a> {
    visit: &'a Visit,
    diff: &'a Diff,
    /// The page itself, fixed at the commits that it shows.
    link: Link,
    /// `None` if counting would hold the page up. The script then asks for the page again, with `thorough`.
    counts: Option<Vec<TypeChange>>,
}

impl<'a> Changes<'a> {
    /// Counts the changes if that is quick, or if the address asks for it.
    pub fn new(visit: &'a Visit, diff: &'a Diff, link: Link) -> Result<Self> {
        let counts = match diff.quick_summary()? {
            None if is_thorough(visit) => Some(diff.summary()?),
            counts => counts,
        };
        Ok(Self { visit, diff, link, counts })
    }

    /// How many entities differ, if that is known.
    pub fn entities(&self) -> Option<u64> {
        self.counts.as_ref().map(|counts| counts.iter().map(total).sum())
    }

    /// The counts by type and property, and the changes of schema.
    pub fn summary(&self) -> Markup {
        let schema_changes = self.diff.schema_changes();
        let content = match &self.counts {
            None => html! { p.padded { (pending(&self.link, "Count the changes")) } },
            Some(counts) if counts.is_empty() => empty("No entity differs", "Both sides hold the same data."),
            Some(counts) => count_table(counts, &self.link),
        };
        let entities = self.entities().map(|total| text::count(total, "entity", "entities"));
        html! {
            div id="counts" data-late { (panel("Summary", entities.unwrap_or_default(), content)) }
            @if !schema_changes.is_empty() {
                (panel("Schema", text::count(schema_changes.len(), "change", "changes"), html! {
                    ul.list { @for line in &schema_changes { li { span.value { (line) } } } }
                }))
            }
        }
    }

    /// The first changes of each type, or a page of the one type that the address names.
    pub fn values(&self) -> Result<Markup> {
        let types = self.diff.touched_types();
        if let Some(name) = self.visit.params.get("type") {
            let entity = types.iter().find(|entity| entity.name == name);
            let unknown = || Error::unknown("changed type", name, types.iter().map(|entity| &entity.name));
            return self.one_type(entity.ok_or_else(unknown)?);
        }
        let panels = types.iter().take(FIRST_TYPES).map(|entity| self.beginning(entity)).collect::<Result<Vec<_>>>()?;
        Ok(html! {
            @for panel in panels { (panel) }
            @if types.len() > FIRST_TYPES {
                p.muted { "More types differ. Choose one in the summary to see its changes." }
            }
        })
    }

    fn beginning(&self, entity: &EntityType) -> Result<Markup> {
        let page = self.diff.page(entity, 0..FIRST_ENTITIES, &self.visit.monitor)?;
        if page.changes.is_empty() {
            return Ok(html! {});
        }
        let total = self.total_of(entity);
        Ok(panel(
            &entity.name,
            total.map(|total| text::count(total, "entity", "entities")).unwrap_or_default(),
            html! {
                (self.table(entity, &page.changes))
                @if page.has_more {
                    footer {
                        span.muted { "The first " (FIRST_ENTITIES) }
                        a.button href=(self.link.with("type", &entity.name)) { "All changes to " (entity.name) }
                    }
                }
            },
        ))
    }

    fn one_type(&self, entity: &EntityType) -> Result<Markup> {
        let range = self.visit.params.page_range(PAGE_ENTITIES)?;
        let page = self.diff.page(entity, range.clone(), &self.visit.monitor)?;
        let link = self.link.with("type", &entity.name);
        Ok(panel(
            &entity.name,
            html! { a href=(self.link) { "All types" } },
            html! {
                (self.table(entity, &page.changes))
                (pager(&link, &range, page.changes.len(), self.total_of(entity), page.has_more))
            },
        ))
    }

    fn total_of(&self, entity: &EntityType) -> Option<u64> {
        self.counts.as_ref()?.iter().find(|change| entity.answers_to(change.type_id)).map(total)
    }

    fn table(&self, entity: &EntityType, changes: &[EntityChange]) -> Markup {
        table::scrolling(
            &format!("Changes to {}", entity.name),
            "diff",
            html! {
                thead {
                    tr {
                        th scope="col" { "Entity" } th scope="col" { "Property" } th scope="col" { "Before" }
                        th scope="col" { "After" }
                    }
                }
                @for change in changes {
                    tbody {
                        @if change.cells.is_empty() {
                            tr {
                                (self.entity_heading(entity, change))
                                td.muted colspan="3" { "No values beside its key" }
                            }
                        }
                        @for (index, cell) in change.cells.iter().enumerate() {
                            tr { @if index == 0 { (self.entity_heading(entity, change)) } (sides(change.kind, cell)) }
                        }
                    }
                }
            },
        )
    }

    fn entity_heading(&self, entity: &EntityType, change: &EntityChange) -> Markup {
        let state = if change.kind == ChangeKind::Deleted { self.diff.old() } else { self.diff.new() };
        let name = state.schema().counterpart(entity).map_or(&entity.name, |there| &there.name);
        let link =
            self.visit.link("/entity").with("at", state.commit().id).with("type", name).with_some("key", &change.key);
        html! {
            th scope="rowgroup" rowspan=(change.cells.len().max(1)) {
                a.key href=(link) { (text::key(&change.key)) } " "
                @match change.kind {
                    ChangeKind::Added => { (Tone::Good.badge("added")) }
                    ChangeKind::Deleted => { (Tone::Bad.badge("deleted")) }
                    ChangeKind::Modified => {}
                }
            }
        }
    }
}

/// Whether the address asks for the work that a first page leaves out.
pub fn is_thorough(visit: &Visit) -> bool {
    visit.params.get("thorough").is_some()
}

/// Stands in for slow work. The script follows it, and replaces each `data-late` part of the page.
pub fn pending(page: &Link, label: &str) -> Markup {
    html! { a.button href=(page.with("thorough", 1)) data-pending { (label) } }
}

/// A row for each type, whose name leads to its changes on `page`.
fn count_table(counts: &[TypeChange], page: &Link) -> Markup {
    let figure = |count: u64, tone: Tone, sign: &str| {
        html! {
            td.number {
                @if count == 0 { span.absent { "–" } }
                @else { b class={ "ink " (tone.class()) } { (sign) (text::number(count)) } }
            }
        }
    };
    table::scrolling(
        "Counts by type",
        "counts",
        html! {
            thead {
                tr {
                    th scope="col" { "Type" }
                    @for name in ["Added", "Modified", "Deleted"] { th.number scope="col" { (name) } }
                    th scope="col" { "Modified properties" }
                }
            }
            tbody {
                @for change in counts {
                    tr {
                        th scope="row" { a href=(page.with("type", &change.name)) { (change.name) } }
                        (figure(change.added, Tone::Good, "+")) (figure(change.modified, Tone::Warn, ""))
                        (figure(change.deleted, Tone::Bad, "−"))
                        td {
                            div.row {
                                @for (_, name, count) in &change.properties {
                                    span.chip { (name) " " b { (text::number(*count)) } }
                                }
                            }
                        }
                    }
                }
            }
        },
    )
}

fn total(change: &TypeChange) -> u64 {
    change.added + change.modified + change.deleted
}

fn sides(kind: ChangeKind, cell: &CellChange) -> Markup {
    let [old, new] = from_first_difference(&cell.old, &cell.new);
    let numbers = text::is_number(&old) && text::is_number(&new);
    let percent = numbers.then(|| text::percent_change(&old.to_string(), &new.to_string())).flatten();
    html! {
        td.property { (cell.property) }
        @if kind == ChangeKind::Added { td.none {} } @else { td.old { del { (text::value(&old, VALUE_CHARACTERS)) } } }
        @if kind == ChangeKind::Deleted { td.none {} } @else {
            td.new {
                ins { (text::value(&new, VALUE_CHARACTERS)) }
                @if let Some(percent) = percent { " " span.delta { (percent) } }
            }
        }
    }
}

/// Leaves out a long beginning that both share, so that cutting them short does not hide what changed.
fn from_first_difference(old: &Value, new: &Value) -> [Value; 2] {
    const CONTEXT: usize = 40;
    let texts = [old.to_string(), new.to_string()];
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(old, new)| old == new).count();
    if shared < VALUE_CHARACTERS / 2 {
        return [old.clone(), new.clone()];
    }
    texts.map(|text| Value::String("…".chars().chain(text.chars().skip(shared - CONTEXT)).collect()))
}
