//! Copying a world into another store.
//!
//! The copy is a world that is still being created until its last transaction, so after a crash it is cleaned up like
//! any other such world. The source keeps `gc` waiting, so what its refs reached at the start stays there to be read.
//! That lock can be lost with its connection, by either side, so the copy is checked before it becomes a world.

use foldhash::HashSet;
use onto_catalog::{Access, Cursor, Cut, ObjectRow, Page, Renumbering, Tx, WorldState};
use onto_model::records::{WorldInfo, WorldStatus};
use onto_model::{Error, ErrorKind, Monitor, Result};

use super::copy_files::copy_files;
use crate::refs::names::check_world_name;
use crate::upkeep::{Live, UpkeepLock};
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
        let (Cut { pages, cursors, ids_used }, commits, state) = {
            let (still, state) = self.source.write(Access::WriteUnsynced)?;
            (still.cut(self.source.number())?, still.commit_counts(self.source.number())?, state)
        };
        let mut refs = Renumbering::default();
        pages.into_iter().try_for_each(|page| self.insert(page, &mut refs))?;
        cursors.into_iter().try_for_each(|cursor| self.copy_rows(cursor, &mut refs))?;
        // Compaction may have given a commit newer objects since the cut, so these are counted only now.
        let objects = self.source.read()?.object_cursor(self.source.number())?;
        self.copy_rows(objects, &mut refs)?;
        // Had the source been deleted meanwhile, its tables would have seemed to end early.
        self.source.state(&self.source.read()?)?;
        let objects = self.copy.read()?.objects(self.copy.number())?;
        self.copy_files(&objects)?;
        self.check_whole(commits, &objects)?;
        let storage_bytes = objects.iter().map(|object| object.size).sum();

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

    fn copy_files(&self, objects: &[ObjectRow]) -> Result<()> {
        let (from, to) = (self.source.objects(), self.copy.objects());
        let copied = copy_files(self.source.name(), objects, from.files().as_ref(), to.files().as_ref(), self.monitor);
        copied.map_err(|error| match error.kind {
            ErrorKind::Corrupt if objects.iter().any(|file| file.is_file && from.inline().lacks(file.id)) => {
                self.torn()
            }
            _ => error,
        })
    }

    /// Refuses a copy that lacks a commit of the cut, the data of one, or an object that a manifest names.
    fn check_whole(&self, (commits, readable): (u64, u64), objects: &[ObjectRow]) -> Result<()> {
        let graph = self.copy.read()?.commit_graph(self.copy.number())?;
        let manifests = || graph.iter().filter_map(|node| node.manifest);
        if (graph.len() as u64) < commits || (manifests().count() as u64) < readable {
            return Err(self.torn());
        }
        let mut named = Live::new(self.copy);
        for manifest in manifests() {
            self.monitor.check()?;
            named.mark(manifest).map_err(|error| if error.kind == ErrorKind::Corrupt { self.torn() } else { error })?;
        }
        let copied: HashSet<_> = objects.iter().map(|object| object.id).collect();
        if named.objects.is_subset(&copied) { Ok(()) } else { Err(self.torn()) }
    }

    fn torn(&self) -> Error {
        Error::conflict(format!("part of world '{}' went missing while it was being copied", self.source.name()))
            .with_hint("nothing was kept; try again, and if it recurs run `onto verify`")
    }

    fn write(&self, access: Access) -> Result<Tx<'_>> {
        let tx = self.copy.begin(access)?;
        if tx.world_state(self.copy.number())?.status != WorldStatus::Creating {
            return Err(Error::conflict(format!("world '{}' was deleted while it was being copied", self.copy.name())));
        }
        Ok(tx)
    }
}
