//! How results that several commands share are shown, as text and as JSON.

pub mod commit;
pub mod diff;
pub mod json;
pub mod merge;
pub mod rows;
pub mod runs;
