//! Queries at any ref, shown as a table or downloaded as CSV. They run on a snapshot, which refuses writes.

use std::io::{self, Write};
use std::sync::mpsc::{SyncSender, sync_channel};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use onto_gateway::http_status;
use onto_model::{Error, Result};
use onto_service::{Batches, ExportOptions, Query, identifier, rows_of, write_to};

use crate::arrival::Arrival;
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

/// The whole result, streamed. If the query fails midway, the download breaks off and is not taken for whole.
pub async fn download(arrival: Arrival) -> Response {
    let request = arrival.clone();
    let chunks = arrival.caller.stream(move |store, monitor, send| {
        let visit = request.visit(store, monitor)?;
        let mut rows = At::read(&visit)?.snapshot.sql(&Query::new(visit.params.required("q")?), monitor)?;
        // Most failures come with the first batch, while there is still time for an error page.
        let first = rows.next().transpose()?;
        write_csv(Batches::new(rows.schema(), first.map(Ok).into_iter().chain(rows)), send)
    });
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"query.csv\""),
    ];
    chunks
        .await
        .map_or_else(|error| arrival.refuse(&error), |chunks| (headers, Body::from_stream(chunks)).into_response())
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

/// The writer needs a sink that can cross threads, which `send` cannot, so it gets a thread and a channel.
fn write_csv(rows: Batches, send: &mut dyn FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
    let (sender, chunks) = sync_channel(1);
    let options = ExportOptions { escape_formulas: true, ..ExportOptions::default() };
    std::thread::scope(|scope| {
        let writer = scope.spawn(move || write_to(&mut Chunks(sender), rows.into_reader(), &options));
        chunks.into_iter().try_for_each(send)?;
        writer.join().map_err(|_| Error::internal("writing the CSV failed"))?.map(drop)
    })
}

struct Chunks(SyncSender<Vec<u8>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
