//! The server's log, on standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

/// How a line of the log is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    /// A message, then `name=value` fields.
    Text,
    /// One JSON object.
    Json,
}

/// Sends this process's log to standard error. `quiet` leaves only warnings and errors.
pub fn start_logging(format: LogFormat, quiet: bool) {
    // Other libraries' events may quote headers or addresses, so only OntoWorld's own are kept.
    let own = Targets::new().with_target("onto_", if quiet { Level::WARN } else { Level::INFO });
    let lines = fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // A program that embeds the server may have a subscriber of its own, which then gets the events.
    let _ = tracing_subscriber::registry().with(lines).with(own).try_init();
}
