//! The core, through its public interface. `ONTO_TEST_SCALE=N` makes the seeded tests N times longer.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod backup;
mod busy;
mod copying;
mod cost;
mod damage;
mod faults;
mod gc;
mod graph;
mod lifecycle;
mod model;
mod names;
mod quotas;
mod runs;
mod site;
mod support;
mod time;
mod together;
