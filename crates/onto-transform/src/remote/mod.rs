//! Runs whose engine is in one process and whose code is in another.
//!
//! The process with the code [`Offer`]s its transforms over a [`Link`], and an [`Executor`] there answers calls.
//! The engine runs a [`StandIn`] for each offer, as it would any transform. It sends the state and the entities of
//! each call, and gets back only what `compute` wrote, which it checks and settles itself.

mod executor;
mod link;
mod messages;
mod stand_in;

pub use executor::{Code, Executor};
pub use link::{Line, Link, PIECE_BYTES};
pub(crate) use messages::forward_stream;
pub use stand_in::{Offer, StandIn};

pub use crate::shard::{Origin, ReachServer, ServedWorld};
