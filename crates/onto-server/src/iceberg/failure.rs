//! Errors in the form that the REST specification gives them.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use onto_gateway::http_status;
use onto_model::{Error, ErrorKind};
use serde_json::json;

use crate::wording::in_one_line;

pub(super) type Reply<T> = Result<T, Failure>;

/// An error, and what to call it if it is that something is missing.
pub(super) struct Failure {
    error: Error,
    missing: &'static str,
}

impl Failure {
    /// Clients tell a missing table from a missing namespace by this name.
    pub fn missing(name: &'static str) -> impl Fn(Error) -> Self {
        move |error| Self { error, missing: name }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, missing: "NotFoundException" }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = http_status(&self.error);
        let name = match self.error.kind {
            ErrorKind::NotFound => self.missing,
            ErrorKind::Unauthenticated => "NotAuthorizedException",
            ErrorKind::Denied => "ForbiddenException",
            ErrorKind::Unavailable => "ServiceUnavailableException",
            _ if status.is_client_error() => "BadRequestException",
            _ => "InternalServerError",
        };
        let message = in_one_line(self.error).message;
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let body = json!({"error": {"message": message, "type": name, "code": status.as_u16()}});
        (status, challenge, Json(body)).into_response()
    }
}
