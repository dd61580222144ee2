//! The web console of OntoWorld: pages rendered on the server, for reviewing changes to data.
//!
//! A request passes `guard`, becomes an `Arrival`, and is answered by a function in `pages` that runs as the
//! visitor through the gateway. So the service decides what each role and tenant may see and do.

#![warn(missing_docs)]

mod arrival;
mod assets;
mod console;
mod draw;
mod guard;
mod layout;
mod link;
mod pages;
mod params;
mod parts;
mod sessions;
mod sign_in;
mod visit;

pub use console::{Console, ConsoleOptions};
