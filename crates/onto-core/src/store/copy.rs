//! Copying a world into another store.
//!
//! The copy is a world that is still being created until its last transaction, so after a crash it is cleaned up like
//! any other such world. The source keeps `gc` waiting, so what its refs reached at the start stays there to be read.

use foldhash::HashMap;
use onto_catalog::{Access, Cursor, Cut, Page, Renumbering, Tx, WorldState};
use onto_model::records::{WorldInfo, WorldStatus};
use onto_model::{Error, Monitor, Result};

use crate::refs::names::check_world_name;
use crate::upkeep::UpkeepLock;
use crate::{Store, World};

impl World {
    /// Makes a world in `destination` with all the history that this one has at one moment, under the same commit ids.
    ///
    /// Readers and writers go on meanwhile; `gc` waits. The copy has an id of its own, and this name unless given one.
    pub fn copy_to(&self, destination: &Store, name: Option<&str>, monitor: &Monitor) -> Result<World> {
        let original = self.info()?;
        let info = WorldInfo {
            id: uuid::Uuid::now_v7().to_string(),
            name: name.unwrap_or(self.name()).into(),
            status: WorldStatus::Creating,
            suspension: None,
            ..original
        };
        check_world_name(&info.name)?;
        let _history_stays = UpkeepLock::shared(self.store())?;
        destination.make_world(&info, |copy| Copying { source: self, copy, monitor }.run())
    }
}

struct Copying<'a> {
    source: &'a World,
    copy: &'a World,
    monitor: &'a Monitor,
}

impl Copying<'_> {
    fn run(&self) -> Result<()> {
        let (Cut { pages, cursors, ids_used }, state) = {
            let (still, state) = self.source.write(Access::WriteUnsynced)?;
            (still.cut(self.source.number())?, state)
        };
        let mut refs = Renumbering::default();
        pages.into_iter().try_for_each(|page| self.insert(page, &mut refs))?;
        cursors.into_iter().try_for_each(|cursor| self.copy_rows(cursor, &mut refs))?;
        // Compaction may have given a commit newer objects since the cut, so these are counted only now.
        let objects = self.source.read()?.object_cursor(self.source.number())?;
        self.copy_rows(objects, &mut refs)?;
        // Had the source been deleted meanwhile, its tables would have seemed to end early.
        self.source.state(&self.source.read()?)?;
        let storage_bytes = self.copy_files()?;

        let (tx, number) = (self.write(Access::Write)?, self.copy.number());
        tx.delete_unreadable_checkpoints(number)?;
        tx.allot_ids(number, ids_used)?;
        tx.set_world_status(number, WorldStatus::Active, None)?;
        let WorldState { suspension, limits, .. } = state;
        self.copy.settle(&tx, WorldState { suspension, limits, storage_bytes, ..tx.world_state(number)? })?;
        tx.commit()
    }

    fn copy_rows(&self, mut cursor: Cursor, refs: &mut Renumbering) -> Result<()> {
        loop {
            let Some(page) = self.source.read()?.next_page(&mut cursor)? else { return Ok(()) };
            self.insert(page, refs)?;
        }
    }

    fn insert(&self, page: Page, refs: &mut Renumbering) -> Result<()> {
        self.monitor.check()?;
        // The last transaction makes these durable.
        let tx = self.write(Access::WriteUnsynced)?;
        tx.insert_page(self.copy.number(), page, refs)?;
        tx.commit()
    }

    /// Copies the files that the copied rows name, one at a time, and returns the size of all objects.
    fn copy_files(&self) -> Result<u64> {
        let (from, to) = (self.source.objects().files(), self.copy.objects().files());
        let objects = self.copy.read()?.objects(self.copy.number())?;
        let kinds: HashMap<_, _> = from.list()?.into_iter().map(|file| (file.id, file.kind)).collect();
        let files = || objects.iter().filter(|object| object.is_file);
        let (mut done, total) = (0, files().map(|file| file.size).sum());
        for file in files() {
            self.monitor.check()?;
            let kind = *kinds.get(&file.id).ok_or_else(|| {
                Error::corrupt(format!("file {} of world '{}' is missing", file.id, self.source.name()))
                    .with_hint("unless the world was deleted meanwhile, run `onto verify`")
            })?;
            to.put(file.id, kind, &from.read(file.id, kind, 0..file.size)?)?;
            done += file.size;
            self.monitor.progress("Copying bytes", done, Some(total));
        }
        Ok(objects.iter().map(|object| object.size).sum())
    }

    fn write(&self, access: Access) -> Result<Tx<'_>> {
        let tx = self.copy.store().begin(access)?;
        if tx.world_state(self.copy.number())?.status != WorldStatus::Creating {
            return Err(Error::conflict(format!("world '{}' was deleted while it was being copied", self.copy.name())));
        }
        Ok(tx)
    }
}
