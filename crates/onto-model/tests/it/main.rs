//! Values, keys and hashes.
#![allow(clippy::unwrap_used)]

mod values;
