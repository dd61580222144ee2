//! Telling what a server said from a failure to hear it.

use std::error::Error as Cause;

use onto_model::Error;
use tonic::Status;

use super::Address;

/// A status that was read from a reply has no source.
pub(super) fn is_from_server(status: &Status) -> bool {
    status.source().is_none()
}

/// The server's own error, or else why the connection failed.
pub(crate) fn explain(address: &Address, status: Status) -> Error {
    let Some(source) = status.source() else { return onto_proto::from_status(status) };
    let cause = root_cause(source);
    let connects = causes(source).any(|cause| cause.is::<tonic::ConnectError>());
    if !connects {
        return lost(address, &cause);
    }
    if cause.contains("certificate") {
        Error::invalid(format!("the server at {address} is not trusted: {cause}"))
            .with_hint("check the host's name, or give its certificate authority with --tls-ca (tls_ca= in Python)")
    } else if address.is_secure && (cause.contains("corrupt message") || cause.contains("handshake eof")) {
        Error::invalid(format!("the server at {address} does not answer with TLS"))
            .with_hint("if it was started without a certificate, write grpc:// in place of grpcs://")
    } else {
        Error::unavailable(format!("cannot reach the server at {address}: {cause}"))
            .with_hint("check the address, and that `onto serve` is running there")
    }
}

/// The connection broke, so whatever was asked may or may not have been done.
pub(crate) fn lost(address: &Address, cause: &str) -> Error {
    let error = Error::unavailable(format!("lost the connection to the server at {address}: {cause}"));
    if address.is_secure {
        return error.with_hint("check that the server is running");
    }
    error.with_hint("check that the server is running; if it uses TLS, write grpcs:// in place of grpc://")
}

/// The innermost cause, which is the one that says something.
pub(super) fn root_cause(error: &(dyn Cause + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

fn causes<'a>(error: &'a (dyn Cause + 'static)) -> impl Iterator<Item = &'a (dyn Cause + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}
