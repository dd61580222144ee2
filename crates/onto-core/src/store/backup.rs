//! Copying a store that is in use.

use std::fs::{self, File};
use std::path::Path;

use onto_catalog::{Access, SqliteCatalog, Tx, WorldRow};
use onto_model::{Error, Monitor, Result};
use onto_storage::LocalFiles;

use super::copy_files::copy_files;
use super::{CATALOG_FILE, WORLDS_FOLDER, create_folder, failed, unless_gone, world_folder};
use crate::Store;
use crate::upkeep::UpkeepLock;

impl Store {
    /// Copies the store, as it is at one moment, into a new or empty folder. The copy is itself a store.
    ///
    /// Readers and writers go on meanwhile; `gc` waits.
    pub fn backup(&self, destination: impl AsRef<Path>) -> Result<()> {
        if self.location().is_shared() {
            return Err(Error::invalid("a store in PostgreSQL and S3 is not backed up by this command").with_hint(
                "copy each world to a folder with `onto world copy`, or use pg_dump and a bucket with versioning",
            ));
        }
        let given = destination.as_ref();
        let destination = std::path::absolute(given).map_err(failed("back up to", given))?;
        let entries = unless_gone(fs::read_dir(&destination)).map_err(failed("back up to", given))?;
        if entries.is_some_and(|mut entries| entries.next().is_some()) {
            return Err(Error::already_exists(format!("{} is not empty", given.display()))
                .with_hint("back up into a new folder"));
        }
        create_folder(&destination)?;

        let partial = destination.join("catalog.partial");
        let copied = self.copy_into(&destination, &partial);
        if copied.is_err() {
            // The folder was empty, so both are this call's own. The first error is the one to report.
            let _ = fs::remove_file(&partial);
            let _ = fs::remove_dir_all(destination.join(WORLDS_FOLDER));
        }
        copied
    }

    fn copy_into(&self, destination: &Path, partial: &Path) -> Result<()> {
        let _files_stay = UpkeepLock::shared(self)?;
        self.catalog().copy_to(partial)?;
        {
            let copy = SqliteCatalog::open(partial)?;
            let tx = Tx::begin(&copy, Access::Read)?;
            // A world that is still arriving may lack files, and opening the backup removes it.
            let mut whole = tx.worlds(None)?.into_iter().filter(|world| world.holder.is_none());
            whole.try_for_each(|world| self.back_up_files(&tx, &world, destination))?;
        }
        // The catalog gets its name last, so that a copy cut short is never taken for a store.
        let synced = File::options().write(true).open(partial).and_then(|file| file.sync_all());
        synced
            .and_then(|()| fs::rename(partial, destination.join(CATALOG_FILE)))
            .and_then(|()| LocalFiles::sync_folder(destination))
            .map_err(failed("write", partial))
    }

    fn back_up_files(&self, copy: &Tx<'_>, world: &WorldRow, destination: &Path) -> Result<()> {
        let folder = world_folder(destination, &world.info.id);
        create_folder(&folder)?;
        let (from, objects) = (self.files(&world.info.id), copy.objects(world.number)?);
        copy_files(&world.info.name, &objects, from.as_ref(), &LocalFiles::new(folder), &Monitor::default())
    }
}
