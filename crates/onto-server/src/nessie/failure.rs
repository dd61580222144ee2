//! Errors, in the body that Nessie's clients turn into their exceptions.

use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Json, Response};
use onto_gateway::http_status;
use onto_model::{Error, ErrorKind};
use serde_json::{Value, json};

use super::keys::Key;
use crate::wording::in_one_line;

/// The body of a reply, or why there is none.
pub(super) type Answer<T = Value> = Result<T, Failure>;

pub(super) struct Failure {
    status: StatusCode,
    code: &'static str,
    message: String,
    details: Option<Box<Value>>,
}

impl Failure {
    /// A path or a method that the API does not have.
    pub fn no_endpoint(status: StatusCode, error: Error) -> Self {
        Self { status, code: "UNKNOWN", ..error.into() }
    }

    pub fn no_content(key: &Key, error: Error) -> Self {
        let details = json!({"type": "CONTENT_KEY", "contentKey": key});
        Self { code: "CONTENT_NOT_FOUND", details: Some(details.into()), ..error.into() }
    }

    pub fn conflicts(error: Error, conflicts: &[Value]) -> Self {
        let details = json!({"type": "REFERENCE_CONFLICTS", "conflicts": conflicts});
        Self { details: Some(details.into()), ..error.with_kind(ErrorKind::Conflict).into() }
    }

    /// Leaves out the details unless the client has said that it knows them.
    pub fn for_client(self, headers: &HeaderMap) -> Self {
        let spec = headers.get("nessie-client-spec").and_then(|spec| spec.to_str().ok()?.parse::<u32>().ok());
        Self { details: self.details.filter(|_| spec.is_some_and(|spec| spec >= 2)), ..self }
    }
}

/// One entry of a list of conflicts.
pub(super) fn conflict(kind: &str, key: Option<&Key>, message: &str) -> Value {
    json!({"conflictType": kind, "key": key, "message": message})
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (status, code) = match http_status(&error) {
            StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY => (StatusCode::BAD_REQUEST, "BAD_REQUEST"),
            status @ StatusCode::FORBIDDEN => (status, "FORBIDDEN"),
            status @ StatusCode::NOT_FOUND => (status, "REFERENCE_NOT_FOUND"),
            status if error.kind == ErrorKind::AlreadyExists => (status, "REFERENCE_ALREADY_EXISTS"),
            status @ StatusCode::CONFLICT => (status, "REFERENCE_CONFLICT"),
            status @ StatusCode::SERVICE_UNAVAILABLE => (status, "SERVICE_UNAVAILABLE"),
            status => (status, "UNKNOWN"),
        };
        Self { status, code, message: in_one_line(error).message, details: None }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self { status, code, message, details } = self;
        let mut body = json!({"status": status.as_u16(), "reason": status.canonical_reason(), "message": message, "errorCode": code});
        if let Some(details) = details {
            body["errorDetails"] = *details;
        }
        let mut response = (status, Json(body)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
