//! Errors for clients that show only a message.

use onto_model::Error;

/// The same error, with its hint as the end of its message.
pub(crate) fn in_one_line(error: Error) -> Error {
    match error.hint {
        Some(hint) => Error::new(error.kind, format!("{}; {hint}", error.message)),
        None => error,
    }
}
