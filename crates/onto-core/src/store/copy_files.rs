//! Copying a world's files, for a backup or for another store.

use foldhash::HashMap;
use onto_catalog::ObjectRow;
use onto_model::{Error, Monitor, Result};
use onto_storage::FileStore;

/// Copies, one at a time, those of the objects of `world` that are files.
pub(super) fn copy_files(
    world: &str,
    objects: &[ObjectRow],
    from: &dyn FileStore,
    to: &dyn FileStore,
    monitor: &Monitor,
) -> Result<()> {
    let kinds: HashMap<_, _> = from.list()?.into_iter().map(|file| (file.id, file.kind)).collect();
    let files = || objects.iter().filter(|object| object.is_file);
    let (mut done, total) = (0, files().map(|file| file.size).sum());
    for file in files() {
        monitor.check()?;
        let kind = *kinds.get(&file.id).ok_or_else(|| {
            Error::corrupt(format!("file {} of world '{world}' is missing", file.id))
                .with_hint("if the world was deleted meanwhile, try again; otherwise run `onto verify`")
        })?;
        to.put(file.id, kind, &from.read(file.id, kind, 0..file.size)?)?;
        done += file.size;
        monitor.progress("Copying bytes", done, Some(total));
    }
    Ok(())
}
