//! Synchronous calls to a server, over one connection that is made again whenever it is lost.

mod address;
mod calls;
mod connection;
mod failure;
mod runtime;
mod streams;

pub(crate) use address::Address;
pub(crate) use calls::{idempotency_key, retried, rpc};
pub(crate) use connection::{Connection, Link};
pub(crate) use failure::{explain, lost};
pub(crate) use runtime::wait;
pub(crate) use streams::{Replies, Session};
