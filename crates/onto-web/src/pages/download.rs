//! The result of a query as a CSV file.

use std::io::{self, Write};
use std::sync::mpsc::{SyncSender, sync_channel};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use onto_model::{Error, Result};
use onto_service::{Batches, ExportOptions, Query, write_to};

use crate::arrival::Arrival;
use crate::parts::at::At;

/// The whole result, streamed. If the query fails midway, the download breaks off and is not taken for whole.
pub async fn csv(arrival: Arrival) -> Response {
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
