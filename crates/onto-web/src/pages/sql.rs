//! Queries at any ref, shown as a table. They run on a snapshot, which refuses writes.

use maud::{Markup, html};
use onto_gateway::http_status;
use onto_model::Result;
use onto_service::{Query, identifier, rows_of};

use crate::layout::Page;
use crate::parts::at::At;
use crate::parts::{empty, heading, panel, problem, table, text};
use crate::visit::{Reply, Visit};

const SHOWN_ROWS: usize = 500;
const CELL_CHARACTERS: usize = 2_000;

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    let (at, sql) = (At::read(visit)?, visit.params.get("q"));
    let schema = at.snapshot.schema();
    let sample = |name: &str| format!("SELECT * FROM {} LIMIT 100", identifier(name));
    let example = schema.visible().next().map_or_else(|| "SELECT 1".into(), |entity| sample(&entity.name));
    let result = sql.map(|sql| result(visit, &at, sql));
    let body = html! {
        (heading("SQL", "Each type is a table. Queries here only read.",
            at.picker(&visit.link("/sql").with_some("q", sql))?))
        (at.banner())
        div.with-side {
            aside.stack.wide {
                nav.choices aria-label="Tables" {
                    h2.caption { "Tables" }
                    @for entity in schema.visible() {
                        a href=(at.link("/sql").with("q", sample(&entity.name))) { span { (entity.name) } }
                    }
                }
                @if !schema.metrics.is_empty() {
                    nav.choices aria-label="Metrics" {
                        h2.caption { "Metrics" }
                        @for (name, metric) in &schema.metrics {
                            a href=(at.link("/sql").with("q", &metric.sql)) { span { (name) } }
                        }
                    }
                }
            }
            div.stack.wide {
                (at.link("/sql").form("panel", html! {
                    textarea.editor name="q" rows="6" required spellcheck="false" aria-label="Query" data-editor {
                        "\n" (sql.unwrap_or(&example))
                    }
                    footer {
                        span.muted.small { kbd { "Ctrl" } " " kbd { "Enter" } " runs the query" }
                        button.button.primary { "Run" }
                    }
                }))
                @match &result { Some(Ok(rows)) => { (rows) } Some(Err(error)) => { (problem(error)) } None => {} }
            }
        }
    };
    let page = Page::new("SQL", body);
    Ok(Reply::Page(Page {
        status: result.and_then(Result::err).map_or(page.status, |error| http_status(&error)),
        ..page
    }))
}

fn result(visit: &Visit, at: &At, sql: &str) -> Result<Markup> {
    let batches = at.snapshot.sql(&Query::new(sql), &visit.monitor)?;
    let (columns, mut rows) = (batches.schema(), Vec::new());
    for batch in batches {
        let batch = batch?;
        rows.extend(rows_of(&batch.slice(0, batch.num_rows().min(SHOWN_ROWS + 1 - rows.len())))?);
        if rows.len() > SHOWN_ROWS {
            break;
        }
    }
    let places = table::decimal_places(&rows);
    let aside = html! {
        @if rows.len() > SHOWN_ROWS { "The first " (SHOWN_ROWS) " rows" }
        @else { (text::count(rows.len(), "row", "rows")) }
        a.button href=(visit.link("/sql.csv").with("at", at.commit()).with("q", sql)) { "Download CSV" }
    };
    if rows.is_empty() {
        return Ok(panel("Result", aside, empty("No rows", "Loosen the query's conditions, or try another ref.")));
    }
    Ok(panel(
        "Result",
        aside,
        table::scrolling(
            "Result",
            "grid",
            html! {
                thead {
                    tr {
                        @for field in columns.fields() {
                            th.number[field.data_type().is_numeric()] scope="col" { (field.name()) }
                        }
                    }
                }
                tbody {
                    @for row in rows.iter().take(SHOWN_ROWS) {
                        tr {
                            @for ((field, value), places) in columns.fields().iter().zip(row).zip(&places) {
                                td.number[field.data_type().is_numeric()] data-pad=[table::padding(value, *places)] {
                                    (text::value(value, CELL_CHARACTERS))
                                }
                            }
                        }
                    }
                }
            },
        ),
    ))
}
