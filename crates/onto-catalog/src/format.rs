//! The version of the store's format, which every kind of catalog records.

use std::fmt::Display;

use onto_model::{Error, Result};

/// The newest version of the store's format that this build reads and writes.
pub const FORMAT_VERSION: usize = 2;

/// The version that the catalog at `place` records, unless this build cannot read it.
pub(crate) fn known_format<N: Copy + Display + TryInto<usize>>(place: impl Display, recorded: N) -> Result<usize> {
    recorded.try_into().ok().filter(|version| *version <= FORMAT_VERSION).ok_or_else(|| {
        Error::invalid(format!("{place} has format version {recorded}, and this build reads up to {FORMAT_VERSION}"))
            .with_hint("upgrade OntoWorld")
    })
}
