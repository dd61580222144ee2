//! Copying a world from one store to another.

use std::sync::Arc;

use onto_model::records::Role;
use onto_model::{Error, Monitor, Result};

use crate::{EmbeddedStore, Service, World};

/// Copies a world with its whole history, under the same commit ids. Both stores must have been opened directly.
///
/// The copy keeps the world's tenant, and its name unless given `new_name`. It appears whole or not at all.
pub fn copy_world(
    from: &dyn Service,
    world: &str,
    to: &dyn Service,
    new_name: Option<&str>,
    monitor: &Monitor,
) -> Result<Arc<dyn World>> {
    let (source, destination) = (directly(from)?.open_world(world)?, directly(to)?.core()?);
    to.world(source.core(Role::Admin)?.copy_to(destination, new_name, monitor)?.id())
}

fn directly(store: &dyn Service) -> Result<&EmbeddedStore> {
    store.direct().ok_or_else(|| {
        Error::invalid("cannot copy a world through a server")
            .with_hint("name the store itself: its folder, or its postgres://… address")
    })
}
