//! Tables against a map in memory, on real files.
#![allow(clippy::unwrap_used)]

mod damage;
mod random_writes;
mod sorting;
mod support;
mod work_done;
