//! The process that holds a server's own transforms, so that the server survives whatever they do.

use std::path::Path;

use onto_model::{Error, Monitor, Result};

use super::{Code, Executor, Greeting, Link, Offer};
use crate::CodeLoader;
use crate::client::transforms_at;

/// Offers the transforms at `path` to the server at the other end of `link`, and computes them until it hangs up.
pub fn host_transforms(link: Link, path: &Path, code: &CodeLoader) -> Result<()> {
    let monitor = Monitor::default();
    let Greeting { origin, schema } = link.hear(&monitor)?;
    let loaded = transforms_at(path, &|| Ok(schema.clone()), code).and_then(|transforms| {
        Ok((transforms, origin.open(|_| Err(Error::internal("a server reads its store directly")))?))
    });
    let offers = loaded.as_ref().map(|(all, _)| all.iter().map(|one| Offer::of(one.as_ref())).collect::<Vec<_>>());
    link.say(&offers, &monitor)?;
    let Ok((transforms, objects)) = loaded else { return Ok(()) };
    let transforms = transforms.iter().map(AsRef::as_ref).collect();
    Executor::new(link, Code { transforms, objects, origin }).serve(&monitor)
}
