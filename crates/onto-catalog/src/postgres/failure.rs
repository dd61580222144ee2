//! What a failure of the driver means, and trying again after one that may pass.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use onto_model::{Error, ErrorKind, Result};

/// Long enough for PostgreSQL to restart.
const PATIENCE: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(5))
    .with_max_delay(Duration::from_millis(500))
    .with_total_delay(Some(Duration::from_secs(15)))
    .without_max_times();

/// Repeats `work` while the server cannot be reached, for a while.
pub(super) fn patiently<T>(work: impl FnMut() -> Result<T>) -> Result<T> {
    work.retry(PATIENCE).when(is_cut_off).call()
}

/// Whether the connection is gone, and a new one may do better.
pub(super) fn is_cut_off(error: &Error) -> bool {
    error.kind == ErrorKind::Unavailable
}

pub(super) fn cut_off(catalog: &str, why: &str) -> Error {
    Error::unavailable(format!("the catalog {catalog}: {why}"))
        .with_hint("check that PostgreSQL is running and can be reached, then try again")
}

pub(super) fn failure(catalog: &str, cause: &postgres::Error) -> Error {
    let why = describe(cause);
    let message = format!("the catalog {catalog}: {why}");
    let Some(code) = cause.code().map(|state| state.code()) else {
        let network = cause.source().and_then(|source| source.downcast_ref::<io::Error>());
        // A refused certificate comes as invalid data.
        return match cause.is_closed() || network.is_some_and(|cause| cause.kind() != io::ErrorKind::InvalidData) {
            true => cut_off(catalog, &why),
            false => Error::io(message).with_hint("check the URL's user, password, sslmode and sslrootcert"),
        };
    };
    match code {
        // Too many connections, a session that was silent for too long, and a standby that is not yet promoted.
        "53300" | "25P03" | "25006" => cut_off(catalog, &why),
        _ if code.starts_with("08") || code.starts_with("57P") => cut_off(catalog, &why),
        _ if code.starts_with("28") => {
            Error::io(message).with_hint("check the user, and the password in the URL or in PGPASSWORD")
        }
        "3D000" => Error::not_found(message).with_hint("create the database first, with `createdb`"),
        "42501" => Error::io(message).with_hint("grant the user the right to create and use the store's schema"),
        "53100" => Error::io(message).with_hint("free some space on PostgreSQL's disk and try again"),
        "54000" => Error::invalid(message).with_hint("use a shorter name"),
        "55P03" => Error::io(message).with_hint("another process has held the write lock for two minutes"),
        "XX001" | "XX002" => Error::corrupt(message).with_hint("restore the database from a backup"),
        _ => Error::io(message),
    }
}

/// The server's own words, or else the driver's with their cause.
pub fn describe(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(reported), _) => reported.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
