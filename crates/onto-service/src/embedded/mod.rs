//! The service of a store that is opened directly, run inside the caller's process.

mod access;
mod browse;
mod data;
mod difference;
mod drivers;
mod operations;
mod review;
mod scenarios;
mod selection;
mod snapshot;
mod store;
mod transaction;
mod transforms;
mod versions;

use access::Author;
pub use browse::{EntityPage, Referrers, Sort, rows_of};
pub use difference::of_preview;
use onto_model::Result;
use onto_model::records::Role;
pub use review::Review;
pub use selection::{Adjustment, Filter, Selection, Test, identifier};
pub use store::EmbeddedStore;

use crate::World;

/// A world of an [`EmbeddedStore`], as that connection may use it.
#[derive(Clone)]
pub struct EmbeddedWorld {
    /// Every role may read. Whatever does more goes through [`Self::core`].
    core: onto_core::World,
    author: Author,
}

impl EmbeddedWorld {
    /// The world itself, if the connection has at least this role.
    pub fn core(&self, needed: Role) -> Result<&onto_core::World> {
        self.author.require(needed).map(|()| &self.core)
    }
}

impl World for EmbeddedWorld {
    fn name(&self) -> &str {
        self.core.name()
    }
}
