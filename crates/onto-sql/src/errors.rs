//! DataFusion's errors, reworded for someone who has never heard of it.

use std::any::Any;

use arrow::error::ArrowError;
use datafusion::common::{DataFusionError, SchemaError};
use datafusion::sql::sqlparser::parser::ParserError;
use onto_model::{Error, Result};

use crate::session::MEMORY_VARIABLE;
use crate::syntax::{is_unique_name, limits};

/// Messages may quote a whole expression or list of signatures.
const LONGEST_MESSAGE: usize = 600;

/// Converts the error of a result that came from DataFusion.
pub(crate) trait Reworded<T> {
    fn reworded(self) -> Result<T>;
}

impl<T> Reworded<T> for Result<T, DataFusionError> {
    fn reworded(self) -> Result<T> {
        self.map_err(|error| reword(&error))
    }
}

/// Wraps an error so that it passes through DataFusion and comes out whole.
pub(crate) fn carry(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

fn reword(error: &DataFusionError) -> Error {
    let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
    if let Some(own) = causes.find_map(|cause| cause.downcast_ref::<Error>()) {
        return own.clone();
    }
    match error.find_root() {
        DataFusionError::SchemaError(cause, _) => about_names(cause),
        DataFusionError::SQL(cause, _) => syntax(cause),
        DataFusionError::ArrowError(cause, _) => about_values(cause),
        DataFusionError::IoError(cause) => Error::io(format!("SQL could not use its temporary files: {cause}")),
        DataFusionError::ResourcesExhausted(_) => Error::quota("the query needs more memory than SQL may use")
            .with_hint(format!("select fewer rows or columns, or raise {MEMORY_VARIABLE} (on a server, --sql-memory)")),
        DataFusionError::NotImplemented(what) => Error::invalid(format!("unsupported SQL: {}", tidy(what))),
        DataFusionError::Plan(why) | DataFusionError::Execution(why) | DataFusionError::Internal(why) => {
            Error::invalid(tidy(why))
        }
        other => Error::invalid(tidy(&other.message())),
    }
}

/// The error for text that does not parse.
pub(crate) fn syntax(error: &ParserError) -> Error {
    match error {
        ParserError::TokenizerError(why) | ParserError::ParserError(why) => {
            Error::invalid(format!("SQL syntax error: {}", tidy(why)))
                .with_hint("write text in 'single quotes', and a name with spaces or a keyword in \"double quotes\"")
        }
        ParserError::RecursionLimitExceeded => limits::too_deep(),
    }
}

fn about_names(error: &SchemaError) -> Error {
    match error {
        SchemaError::FieldNotFound { field, valid_fields } => {
            let mut names: Vec<String> = Vec::new();
            for valid in valid_fields {
                let name = if field.relation.is_some() { valid.flat_name() } else { valid.name.clone() };
                if !names.contains(&name) && !is_unique_name(&valid.name) {
                    names.push(name);
                }
            }
            Error::unknown("column", &field.flat_name(), names)
        }
        SchemaError::AmbiguousReference { field } => {
            Error::invalid(format!("more than one table has a column named '{}'", field.name))
                .with_hint("put the table's name and a dot in front of it")
        }
        SchemaError::DuplicateQualifiedField { name, .. } | SchemaError::DuplicateUnqualifiedField { name } => {
            Error::invalid(format!("two columns are named '{name}'"))
                .with_hint("give one of the columns or tables another name with AS")
        }
    }
}

fn about_values(error: &ArrowError) -> Error {
    match error {
        ArrowError::DivideByZero => Error::invalid("division by zero").with_hint("divide by nullif(x, 0) to get null"),
        ArrowError::ArithmeticOverflow(why) => Error::invalid(format!("a number is out of range: {}", tidy(why)))
            .with_hint("cast to DECIMAL(38, 0) or FLOAT first"),
        ArrowError::CastError(why)
        | ArrowError::ParseError(why)
        | ArrowError::ComputeError(why)
        | ArrowError::InvalidArgumentError(why) => Error::invalid(tidy(why)),
        other => Error::invalid(tidy(&other.to_string())),
    }
}

/// The error for a panic, which DataFusion raises on some unusual queries.
pub(crate) fn panicked(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    Error::internal(format!("the SQL engine failed: {}", tidy(text.unwrap_or("no reason given"))))
        .with_hint("nothing was changed; write the query another way")
}

fn tidy(message: &str) -> String {
    const TRAILERS: [&str; 3] = ["\nThis issue was likely caused", "\n\tCandidate functions", "\n\nbacktrace"];
    const REWORDINGS: [(&str, &str); 11] = [
        ("While expanding wildcard, ", ""),
        ("UInt64", "int"),
        ("Int64Array", "int"),
        ("Error during planning: ", ""),
        ("Execution error: ", ""),
        ("Internal error: ", ""),
        ("Utf8View", "string"),
        ("Utf8", "string"),
        ("Float64", "float"),
        ("Int64", "int"),
        ("Decimal128", "decimal"),
    ];
    let message = TRAILERS.iter().fold(message, |text, trailer| text.split(trailer).next().unwrap_or(text));
    // What comes before this lists every signature that was tried.
    let message = message.find("No function matches").and_then(|start| message.get(start..)).unwrap_or(message);
    let mut message: String = message.chars().take(LONGEST_MESSAGE).collect();
    for (theirs, ours) in REWORDINGS {
        message = message.replace(theirs, ours);
    }
    message.trim().replace('\n', " ")
}
