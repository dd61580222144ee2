//! Marking the objects that manifests name.

use foldhash::{HashMap, HashSet};
use onto_catalog::Tx;
use onto_model::{CommitId, ObjectId, Result, TypeId};
use onto_storage::TableState;

use crate::World;
use crate::lease::Claim;

/// The objects that must stay.
pub(crate) struct Live<'a> {
    world: &'a World,
    pub objects: HashSet<ObjectId>,
    /// Neighbouring states share most of their objects, so each is marked by its difference from the last.
    last: HashMap<TypeId, TableState>,
}

impl<'a> Live<'a> {
    pub fn new(world: &'a World) -> Self {
        Self { world, objects: HashSet::default(), last: HashMap::default() }
    }

    pub fn mark(&mut self, manifest: ObjectId) -> Result<()> {
        if !self.objects.insert(manifest) {
            return Ok(());
        }
        let manifest = self.world.manifest(manifest)?;
        self.objects.insert(manifest.listing.schema);
        for (table, id, state) in manifest.states() {
            if self.objects.insert(id) {
                let last = self.last.insert(table, state.clone()).unwrap_or_default();
                self.objects.extend(state.objects_beyond(&last, self.world.objects())?.iter().map(|object| object.id));
            }
        }
        Ok(())
    }

    /// Marks what was published or pinned meanwhile. The write lock of `tx` keeps that from changing again.
    pub(super) fn catch_up(&mut self, tx: &Tx<'_>, stays: impl Fn(CommitId) -> bool) -> Result<()> {
        let world = self.world;
        let commits = tx.commit_graph(world.number())?.into_iter().filter(|node| stays(node.id));
        commits.filter_map(|node| node.manifest).try_for_each(|manifest| self.mark(manifest))?;
        for (_, manifest) in world.pins()? {
            // A claim may be another world's, or a guess that its reader is about to find wrong.
            if tx.has_object(world.number(), manifest)? {
                self.mark(manifest)?;
            }
        }
        Ok(())
    }
}

impl World {
    /// The commits and manifests that readers claim, in any world.
    pub(super) fn pins(&self) -> Result<impl Iterator<Item = (CommitId, ObjectId)>> {
        Ok(self.store().leases().claims()?.into_iter().filter_map(|claim| match claim {
            Claim::Reading { commit, manifest } => Some((commit, manifest)),
            Claim::Writing { .. } => None,
        }))
    }
}
