//! The service of a store in a local folder, run inside the caller's process.

mod data;
mod difference;
mod operations;
mod scenarios;
mod snapshot;
mod store;
mod transaction;
mod transforms;
mod versions;

use std::sync::Arc;

use onto_core::NewRef;
use onto_model::CommitInfo;
use onto_model::merge::MergeOptions;
pub(crate) use store::EmbeddedStore;

use crate::{CommitRequest, RunOptions, World};

/// Who a connection writes as, wherever a request names nobody.
#[derive(Clone)]
struct Author(Arc<str>);

impl Author {
    fn unless(&self, named: &str) -> String {
        if named.is_empty() { &self.0 } else { named }.to_owned()
    }

    fn commit(&self, request: &CommitRequest, default_message: &str) -> CommitInfo {
        let author = self.unless(request.author.as_deref().unwrap_or_default());
        CommitInfo::new(author, request.message.as_deref().unwrap_or(default_message))
    }

    fn merge(&self, options: &MergeOptions) -> MergeOptions {
        MergeOptions { author: self.unless(&options.author), ..options.clone() }
    }

    fn run(&self, options: &RunOptions) -> RunOptions {
        RunOptions { author: self.unless(&options.author), ..options.clone() }
    }

    fn new_ref(&self, name: &str, source: &str, description: &str) -> NewRef {
        NewRef { description: description.into(), creator: self.0.to_string(), ..NewRef::new(name, source) }
    }
}

struct EmbeddedWorld {
    core: onto_core::World,
    author: Author,
}

impl World for EmbeddedWorld {
    fn name(&self) -> &str {
        self.core.name()
    }
}
