//! A world at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use onto_model::{Commit, CommitId, Keys, Record, Result, Schema, TypeId, Value, key};
use onto_storage::{Table, TableState};

use crate::transaction::{Footprints, Read};
use crate::{Lease, NewCommit, State, World};

/// A schema and its tables, which never change and which `gc` leaves alone while this lives.
#[derive(Clone)]
pub struct Snapshot {
    world: World,
    commit: Arc<Commit>,
    data: State,
    /// The commits up to this one that are prepared and not yet published, parents first.
    unpublished: Arc<[NewCommit]>,
    leases: Arc<[Lease]>,
    /// Whether the data is exactly that of `commit`, with no transaction's writes on top.
    committed: bool,
    /// Where reads are recorded, inside a transaction.
    footprints: Option<Arc<Footprints>>,
}

impl Snapshot {
    /// The state of `commit`. A type with no entry in `tables` is empty.
    pub fn new(
        world: World,
        commit: Arc<Commit>,
        schema: Arc<Schema>,
        tables: BTreeMap<TypeId, TableState>,
        lease: Lease,
    ) -> Self {
        let data = State::new(world.objects().clone(), schema, tables);
        Self {
            world,
            commit,
            data,
            unpublished: Arc::default(),
            leases: [lease].into(),
            committed: true,
            footprints: None,
        }
    }

    /// The world that it is of.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Its commit; inside a transaction, the one that the transaction began on.
    pub fn commit(&self) -> &Arc<Commit> {
        &self.commit
    }

    /// One entity, if it exists.
    pub fn get(&self, type_name: &str, key: &[Value]) -> Result<Option<Record>> {
        let table = self.table(type_name)?;
        let keys = Keys::from_iter_values([key::encode_values(table.entity(), key)?]);
        let rows = table.get(&keys)?;
        self.note_read(table.entity().id, Read::Keys(keys));
        rows.present().value(0).then(|| rows.record(0)).transpose()
    }

    /// The same state, in which whatever `other` added apart under the same name counts as the same thing.
    pub fn united_with(&self, other: &Snapshot) -> Self {
        let schema = (self.schema() != other.schema()).then(|| self.schema().united_with(other.schema()));
        let Some(schema) = schema.filter(|schema| schema != &**self.schema()) else { return self.clone() };
        let data = State::new(self.objects().clone(), Arc::new(schema), self.states().clone());
        Self { data, committed: false, ..self.clone() }
    }

    /// Records a read, so that a transaction does not land if someone changes that data first.
    pub fn note_read(&self, table: TypeId, read: Read) {
        if let Some(footprints) = &self.footprints {
            footprints.note_read(table, read);
        }
    }

    /// An uncommitted state on the same commit, with these tables, one for each type of `schema`.
    pub(crate) fn with_tables(&self, schema: Arc<Schema>, tables: impl IntoIterator<Item = Table>) -> Self {
        Self { data: self.of_tables(schema, tables), committed: false, ..self.clone() }
    }

    /// An uncommitted state on the same commit, with one table replaced.
    pub(crate) fn with_table(&self, table: Table) -> Self {
        Self { data: self.replacing(table), committed: false, ..self.clone() }
    }

    pub(crate) fn recording(&self, footprints: Option<Arc<Footprints>>) -> Self {
        Self { footprints, ..self.clone() }
    }

    /// The same state, which also keeps `leases`.
    pub(crate) fn holding(&self, leases: &[Lease]) -> Self {
        Self { leases: [&self.leases, leases].concat().into(), ..self.clone() }
    }

    /// The same data as the state of a new commit. `merged` is its second parent.
    pub(crate) fn committed_as(&self, new: NewCommit, merged: Option<&Snapshot>) -> Self {
        let mut unpublished = self.unpublished.to_vec();
        let brought = merged.into_iter().flat_map(|source| source.unpublished.iter());
        unpublished.extend(brought.filter(|other| self.unpublished_commit(other.commit.id).is_none()).cloned());
        let commit = new.commit.clone();
        unpublished.push(new);
        Self { commit, unpublished: unpublished.into(), committed: true, footprints: None, ..self.clone() }
    }

    pub(crate) fn leases(&self) -> &[Lease] {
        &self.leases
    }

    pub(crate) fn is_committed(&self) -> bool {
        self.committed
    }

    pub(crate) fn unpublished(&self) -> &[NewCommit] {
        &self.unpublished
    }

    pub(crate) fn unpublished_commit(&self, id: CommitId) -> Option<&NewCommit> {
        self.unpublished.iter().find(|new| new.commit.id == id)
    }

    /// The newest published commits that it descends from: its own, if that is published.
    pub(crate) fn published_tips(&self) -> Vec<CommitId> {
        let parents = self.unpublished.iter().flat_map(|new| new.commit.parents.iter().copied());
        parents.chain([self.commit.id]).filter(|id| self.unpublished_commit(*id).is_none()).collect()
    }

    /// Its own commit or an ancestor, published or not.
    pub(crate) fn ancestor(&self, id: CommitId) -> Result<Arc<Commit>> {
        self.unpublished_commit(id).map_or_else(|| self.world.commit(id), |new| Ok(new.commit.clone()))
    }
}

impl std::ops::Deref for Snapshot {
    type Target = State;

    fn deref(&self) -> &State {
        &self.data
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Snapshot({} at {})", self.world.name(), self.commit.id.short())
    }
}
