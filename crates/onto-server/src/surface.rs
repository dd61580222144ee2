//! Telling which surface a request is for.

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use onto_model::Error;
use serde_json::json;

use crate::wording::in_one_line;

/// One of the protocols that share the port.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Surface {
    Grpc,
    Flight,
    Iceberg,
    Nessie,
    Operations,
    Console,
}

impl Surface {
    pub fn of(request: &Request) -> Self {
        let path = request.uri().path();
        let content_type = request.headers().get(CONTENT_TYPE);
        match content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc")) {
            true if path.starts_with("/arrow.flight.") => Self::Flight,
            true => Self::Grpc,
            false if path.starts_with("/iceberg") => Self::Iceberg,
            false if path.starts_with("/api/") => Self::Nessie,
            false if matches!(path, "/healthz" | "/metrics") => Self::Operations,
            false => Self::Console,
        }
    }

    pub fn is_grpc(self) -> bool {
        matches!(self, Self::Grpc | Self::Flight)
    }

    /// What logs and metrics call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Grpc => "grpc",
            Self::Flight => "flight",
            Self::Iceberg => "iceberg",
            Self::Nessie => "nessie",
            Self::Operations => "operations",
            Self::Console => "console",
        }
    }

    /// A refusal by the listener, in the shape that this surface's clients can show.
    pub fn refusal(self, status: StatusCode, error: Error) -> Response {
        let message = in_one_line(error.clone()).message;
        let code = status.as_u16();
        match self {
            Self::Grpc | Self::Flight => onto_proto::to_status(error).into_http(),
            Self::Iceberg => {
                let body = json!({ "error": { "message": message, "type": "BadRequestException", "code": code } });
                (status, Json(body)).into_response()
            }
            Self::Nessie => {
                let reason = status.canonical_reason();
                let body = json!({ "status": code, "reason": reason, "message": message, "errorCode": "BAD_REQUEST" });
                (status, Json(body)).into_response()
            }
            Self::Operations | Self::Console => (status, message + "\n").into_response(),
        }
    }
}
