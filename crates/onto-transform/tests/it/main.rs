//! The engine, driven through the Rust `Transform` trait.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod graph;
mod runs;
mod schedule;
mod shop;
