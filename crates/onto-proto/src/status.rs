//! Errors as gRPC statuses, and back. Their kind and hint survive the journey.

use std::collections::HashMap;

use onto_model::{Error, ErrorKind};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::v1;

const DOMAIN: &str = "ontoworld";
const HINT: &str = "hint";
/// A status travels escaped in headers, and most clients refuse more than 8 KB of those.
const MESSAGE_BYTES: usize = 1500;
const HINT_BYTES: usize = 600;

fn code_of(kind: ErrorKind) -> Code {
    match kind {
        ErrorKind::NotFound => Code::NotFound,
        ErrorKind::AlreadyExists => Code::AlreadyExists,
        ErrorKind::Conflict => Code::Aborted,
        ErrorKind::Invalid => Code::InvalidArgument,
        ErrorKind::Validation | ErrorKind::Transform => Code::FailedPrecondition,
        ErrorKind::Quota => Code::ResourceExhausted,
        ErrorKind::Corrupt => Code::DataLoss,
        ErrorKind::Cancelled => Code::Cancelled,
        ErrorKind::Timeout => Code::DeadlineExceeded,
        ErrorKind::Unauthenticated => Code::Unauthenticated,
        ErrorKind::Denied => Code::PermissionDenied,
        ErrorKind::Unavailable => Code::Unavailable,
        ErrorKind::Io | ErrorKind::Internal => Code::Internal,
    }
}

/// For a status that gRPC itself or a proxy made.
fn kind_of(code: Code) -> ErrorKind {
    match code {
        Code::NotFound => ErrorKind::NotFound,
        Code::AlreadyExists => ErrorKind::AlreadyExists,
        Code::Aborted => ErrorKind::Conflict,
        Code::InvalidArgument | Code::OutOfRange | Code::Unimplemented => ErrorKind::Invalid,
        Code::FailedPrecondition => ErrorKind::Validation,
        Code::ResourceExhausted => ErrorKind::Quota,
        Code::DataLoss => ErrorKind::Corrupt,
        Code::Cancelled => ErrorKind::Cancelled,
        Code::DeadlineExceeded => ErrorKind::Timeout,
        Code::Unauthenticated => ErrorKind::Unauthenticated,
        Code::PermissionDenied => ErrorKind::Denied,
        Code::Unavailable => ErrorKind::Unavailable,
        Code::Ok | Code::Unknown | Code::Internal => ErrorKind::Internal,
    }
}

/// The status that a server answers an error with.
pub fn to_status(error: Error) -> Status {
    let code = code_of(error.kind);
    let v1::Failure { kind, message, hint } = error.into();
    let metadata: HashMap<_, _> = hint.map(|hint| (HINT.to_owned(), shorten(hint, HINT_BYTES))).into_iter().collect();
    let details = ErrorDetails::with_error_info(kind, DOMAIN, metadata);
    Status::with_error_details(code, shorten(message, MESSAGE_BYTES), details)
}

/// The error that a status stands for.
pub fn from_status(status: Status) -> Error {
    match status.get_details_error_info().filter(|info| info.domain == DOMAIN) {
        Some(mut info) => {
            v1::Failure { kind: info.reason, message: status.message().into(), hint: info.metadata.remove(HINT) }.into()
        }
        None => Error::new(kind_of(status.code()), status.message()),
    }
}

/// Keeps both ends: the place of a failure comes first, and its cause often last.
fn shorten(text: String, most: usize) -> String {
    if text.len() <= most {
        return text;
    }
    let (head, tail) = (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{} … {}", &text[..head], &text[tail..])
}

impl From<Error> for v1::Failure {
    fn from(error: Error) -> Self {
        let kind = serde_json::json!(error.kind).as_str().unwrap_or_default().to_uppercase();
        Self { kind, message: error.message, hint: error.hint }
    }
}

impl From<v1::Failure> for Error {
    fn from(failure: v1::Failure) -> Self {
        let kind = serde_json::from_value(failure.kind.to_lowercase().into()).unwrap_or(ErrorKind::Internal);
        Self { kind, message: failure.message, hint: failure.hint }
    }
}
