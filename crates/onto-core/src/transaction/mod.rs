//! Transactions: reads and writes on one snapshot that land as one commit, or not at all.

mod bulk;
mod cascade;
mod footprints;
mod group;
mod rebase;
mod rows;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use bulk::{generate_key, key_part};
pub(crate) use footprints::Footprints;
pub use footprints::Read;
pub(crate) use group::Queue;
use onto_model::schema::SchemaDefinition;
use onto_model::{Commit, CommitInfo, Error, Keys, Monitor, PropertyId, Result, Schema, TypeId};
use onto_storage::{Edits, Op, WriteOptions};
use rows::RowBuffer;

use crate::diff::ChangedKeys;
use crate::prepared::Draft;
use crate::publish::Lane;
use crate::{Prepared, Snapshot, World};

/// Work in progress on a branch. Dropping it rolls it back. A call that fails changes nothing.
///
/// It sees its own writes. Constraints are checked, deletions cascade and link targets are created at its end.
pub struct Transaction {
    branch: Option<String>,
    base: Snapshot,
    /// The base with every write that is not still in a buffer.
    state: Snapshot,
    buffers: BTreeMap<TypeId, RowBuffer>,
    written: ChangedKeys,
    /// The types from which rows may have been deleted.
    shrunk: Vec<TypeId>,
    footprints: Arc<Footprints>,
    monitor: Monitor,
    leased: bool,
}

impl Transaction {
    /// Begins on the head of a branch.
    pub fn begin(world: &World, branch: &str) -> Result<Self> {
        Ok(Self { branch: Some(branch.into()), ..Self::on(world.head(branch)?) })
    }

    /// Begins on any committed state, published or prepared. It ends with [`Self::prepare`].
    pub fn on(base: Snapshot) -> Self {
        Self {
            branch: None,
            state: base.clone(),
            base,
            buffers: BTreeMap::new(),
            written: ChangedKeys::default(),
            shrunk: Vec::new(),
            footprints: Arc::default(),
            monitor: Monitor::default(),
            leased: false,
        }
    }

    /// Reports long work to `monitor`, and lets it cancel.
    pub fn set_monitor(&mut self, monitor: Monitor) {
        self.monitor = monitor;
    }

    /// The state that it began on.
    pub fn base(&self) -> &Snapshot {
        &self.base
    }

    /// The schema, with its own changes.
    pub fn schema(&self) -> &Arc<Schema> {
        self.state.schema()
    }

    /// The state so far. Reads through it count as the transaction's.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        self.flush()?;
        Ok(self.state.recording(Some(self.footprints.clone())))
    }

    /// Applies edits whose cells are among `properties`. A key may come only once.
    pub fn apply(
        &mut self,
        table: TypeId,
        properties: &[PropertyId],
        edits: impl Iterator<Item = Result<Edits>>,
    ) -> Result<()> {
        self.flush()?;
        self.write_edits(table, properties, edits, WriteOptions::default()).map(drop)
    }

    /// Makes the schema equal to a definition.
    pub fn apply_schema(&mut self, definition: &SchemaDefinition, allow_drop: bool) -> Result<()> {
        // Ids are taken in blocks, since each taking is a write to the catalog.
        const BLOCK: u32 = 32;
        let mut spare = 0..0;
        let schema = self.schema().evolve(definition, allow_drop, &mut || {
            if spare.is_empty() {
                spare = self.base.world().allot_ids(BLOCK).map(|first| first..first + BLOCK)?;
            }
            spare.next().ok_or_else(|| Error::internal("no id was allotted"))
        })?;
        self.set_schema(schema)
    }

    /// Replaces the schema with a later form of it, and carries the data over.
    pub fn set_schema(&mut self, schema: Schema) -> Result<()> {
        if schema == **self.schema() {
            return Ok(());
        }
        self.flush()?;
        self.lease()?;
        let evolve = |entity| self.state.counterpart_or_empty(entity).evolve(entity, &self.monitor);
        let tables = schema.types.iter().map(evolve).collect::<Result<Vec<_>>>()?;
        for table in tables.iter().filter(|table| self.state.schema().by_id(table.entity().id) != Some(table.entity()))
        {
            self.written.add(table.entity().id, None, 0)?;
        }
        self.state = self.state.with_tables(Arc::new(schema), tables);
        Ok(())
    }

    /// Validates and writes the commit, without publishing it. `None` if nothing changed.
    pub fn prepare(mut self, info: CommitInfo) -> Result<Option<Prepared>> {
        self.flush()?;
        self.cascade_deletions()?;
        self.create_targets()?;
        Draft { parent: self.base, state: self.state, candidates: self.written }.prepare(info, None, &self.monitor)
    }

    /// Lands the commit, durably. `None` if nothing changed. If the branch has moved, it lands on the new head,
    /// unless something that it read or wrote has changed: that is a conflict.
    pub fn commit(mut self, info: CommitInfo) -> Result<Option<Arc<Commit>>> {
        let branch = self.branch.take().ok_or_else(|| Error::internal("this transaction is on no branch"))?;
        self.commit_in_turn(&branch, info)
    }

    fn commit_alone(self, lane: &Lane, branch: &str, info: CommitInfo) -> Result<Option<Arc<Commit>>> {
        let (base, footprints, monitor) = (self.base.clone(), self.footprints.clone(), self.monitor.clone());
        let wrote = self.leased || !self.buffers.is_empty();
        let Some(prepared) = self.prepare(info.clone())? else {
            // What it wrote was there already, but may be no longer.
            return if wrote { rebase::untouched_head(branch, &base, &footprints).map(|_| None) } else { Ok(None) };
        };
        lane.give_way();
        monitor.check()?;
        if prepared.publish(branch)? {
            return Ok(Some(prepared.commit().clone()));
        }
        rebase::land_on_new_head(branch, &base, &prepared, &footprints, &info, &monitor)
    }

    /// Returns the keys that changed, if they are few enough to know.
    fn write_edits(
        &mut self,
        table: TypeId,
        properties: &[PropertyId],
        edits: impl Iterator<Item = Result<Edits>>,
        options: WriteOptions,
    ) -> Result<Option<Keys>> {
        self.lease()?;
        let table = self.state.table_by_id(table)?;
        let (id, most) = (table.entity().id, table.objects().tuning().listed_keys);
        let mut deletes = options.delete_absent;
        if deletes {
            self.footprints.note_read(id, Read::Properties(table.entity().property_ids()));
        }
        let edits = edits.inspect(|edits| {
            if let Ok(edits) = edits {
                deletes |= edits.ops.contains(&Op::Delete);
                self.footprints.note_edits(id, edits);
            }
        });
        let written = table.write(properties, edits, &WriteOptions { monitor: self.monitor.clone(), ..options })?;
        if written.table.state() != table.state() {
            self.written.add(id, written.keys.clone(), most)?;
            self.shrunk.extend((deletes && !self.shrunk.contains(&id)).then_some(id));
            self.state = self.state.with_table(written.table);
        }
        Ok(written.keys)
    }

    fn lease(&mut self) -> Result<()> {
        if !self.leased {
            self.state = self.state.holding(&[self.base.world().write_lease()?]);
            self.leased = true;
        }
        Ok(())
    }
}
