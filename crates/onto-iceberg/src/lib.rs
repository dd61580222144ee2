//! OntoWorld types as Iceberg tables, and Iceberg tables as sources.
//!
//! [`view`] shows a type where it is stored, [`export`] writes it as a table of its own, and [`read`] gives the rows
//! of someone else's table. The `iceberg` crate brings an older Arrow, whose types never leave this one.

#![warn(missing_docs)]
#![allow(unexpected_cfgs, reason = "typetag's macro names a platform that this compiler does not know")]

mod out;
mod source;

pub use out::{Identity, View, export, identify, view};
pub use source::read;
