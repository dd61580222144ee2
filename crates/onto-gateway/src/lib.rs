//! What every surface of an OntoWorld server shares: sign-in, limits and metrics.
//!
//! A surface takes a [`Caller`] from the [`Gateway`], and does all its work through that.
#![warn(missing_docs)]

mod admission;
mod caller;
mod gateway;
mod hosted;
mod limits;
mod metrics;
mod status;

pub use admission::Held;
pub use caller::{Caller, Items};
pub use gateway::Gateway;
pub use hosted::Hosted;
pub use limits::Limits;
pub use metrics::Metrics;
pub use status::http_status;
