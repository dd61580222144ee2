//! SQL over snapshots, through DataFusion: queries, writes, metrics, rules and row expressions.
//!
//! Every function here blocks, and none of DataFusion's types shows in the interface.

#![warn(missing_docs)]

mod catalog;
mod errors;
mod expression;
mod outline;
mod plan;
mod query;
mod rules;
mod runtime;
mod scan;
mod session;
mod stream;
mod syntax;
mod write;

pub use catalog::RowSet;
pub use expression::Expression;
pub use outline::{Outline, columns};
pub use query::{Parallelism, check_metrics, is_write, metric, query, query_rows, scalar};
pub use rules::SqlRules;
pub use session::set_memory_bytes;
pub use stream::QueryStream;
pub use write::execute;
