//! Finding rows, and reading their columns.

mod find;
mod gather;
mod groups;
mod locate;
mod overlay;
mod pages;
mod portions;
mod rows;
mod runs;
mod scan;
mod scattered;
mod search;

pub(crate) use gather::repeated;
pub(crate) use pages::Column;
pub use portions::Portion;
pub use rows::Rows;
pub(crate) use runs::{Kind, Loc, Runs};
pub(crate) use scattered::{is_scattered, packed, unpacked};
pub(crate) use search::Cursor;
