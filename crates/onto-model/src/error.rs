//! One error type, divided by what the caller should do next.

use std::fmt;

use arrow::error::ArrowError;
use serde::{Deserialize, Serialize};

/// The result of anything that can fail in OntoWorld.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that a caller acts on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// A name or key does not exist.
    NotFound,
    /// A name or key is taken.
    AlreadyExists,
    /// Someone else changed the same data first; trying again may work.
    Conflict,
    /// Data breaks a type, constraint or rule.
    Validation,
    /// The request is malformed.
    Invalid,
    /// A limit is reached, or the world is suspended.
    Quota,
    /// A transform failed or is wrongly declared.
    Transform,
    /// Stored data is damaged.
    Corrupt,
    /// The disk or the network failed.
    Io,
    /// The caller interrupted the work.
    Cancelled,
    /// The work took longer than the server allows.
    Timeout,
    /// The token is missing, unknown, expired or revoked.
    Unauthenticated,
    /// The token's role does not allow this.
    Denied,
    /// The server is busy, stopping or out of reach; trying again may work.
    Unavailable,
    /// A fault in OntoWorld itself.
    Internal,
}

/// A failure: its cause and place in `message`, and the next step in `hint`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What callers branch on, in place of the text.
    pub kind: ErrorKind,
    /// What failed, where and why.
    pub message: String,
    /// What to try next. `Display` leaves it out.
    pub hint: Option<String>,
}

macro_rules! constructors {
    ($($name:ident => $kind:ident),*) => {$(
        #[doc = concat!("An error of kind [`ErrorKind::", stringify!($kind), "`].")]
        pub fn $name(message: impl Into<String>) -> Self {
            Self::new(ErrorKind::$kind, message)
        }
    )*};
}

impl Error {
    /// An error with no hint.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    constructors!(
        not_found => NotFound, already_exists => AlreadyExists, conflict => Conflict, validation => Validation,
        invalid => Invalid, quota => Quota, transform => Transform, corrupt => Corrupt, io => Io,
        cancelled => Cancelled, timeout => Timeout, unauthenticated => Unauthenticated, denied => Denied,
        unavailable => Unavailable, internal => Internal
    );

    /// There is no `what` called `name`. The hint suggests the closest of `candidates`, or lists them.
    pub fn unknown<S: AsRef<str>>(what: &str, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        const LISTED: usize = 12;
        let candidates: Vec<S> = candidates.into_iter().collect();
        let names: Vec<&str> = candidates.iter().map(AsRef::as_ref).collect();
        let error = Self::not_found(format!("no {what} named '{name}'"));
        match closest(name, &names) {
            Some(near) => error.with_hint(format!("did you mean '{near}'?")),
            None if names.is_empty() => error,
            None if names.len() <= LISTED => error.with_hint(format!("choose from: {}", names.join(", "))),
            None => error.with_hint(format!("choose from: {}, …", names[..LISTED].join(", "))),
        }
    }

    /// Adds the next step.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Puts the place of the failure in front of the message.
    #[must_use]
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// The same message under another kind.
    #[must_use]
    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }
}

fn closest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    // Edit distance is quadratic, and nobody mistypes a name this long.
    let typed: String = name.chars().take(200).collect::<String>().to_lowercase();
    let scored = candidates.iter().map(|c| (strsim::normalized_damerau_levenshtein(&typed, &c.to_lowercase()), *c));
    scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::ExternalError(cause) => match cause.downcast::<Error>() {
                Ok(own) => *own,
                Err(other) => Self::invalid(other.to_string()),
            },
            ArrowError::IoError(_, cause) => cause.into(),
            other => Self::invalid(other.to_string()),
        }
    }
}

/// Lets an error cross an Arrow stream and come out whole.
impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        ArrowError::ExternalError(Box::new(error))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        let failure = Self::io(error.to_string());
        match error.kind() {
            std::io::ErrorKind::StorageFull => failure.with_hint("free some disk space and try again"),
            _ => failure,
        }
    }
}
