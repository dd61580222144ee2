//! Pictures, as inline SVG. Their colours come from the stylesheet, so they follow the theme.

pub mod bars;
pub mod commits;
pub mod diagram;
