//! Checking a whole world against its hashes and constraints.

use foldhash::HashSet;
use onto_catalog::{CommitNode, RefRow, RefType};
use onto_model::records::VerifyReport;
use onto_model::{CommitId, ErrorKind, Monitor, ObjectId, Result};
use onto_storage::{Objects, Table, TableState};

use super::UpkeepLock;
use crate::world::Decoded;
use crate::{World, constraints};

impl World {
    /// Reads everything from storage, and fails at the first thing that is wrong, naming it.
    ///
    /// It checks the id of every commit and the hash of every object in history, and at every branch and release
    /// also the order of rows, the indexes and the constraints.
    pub fn verify(&self, monitor: &Monitor) -> Result<VerifyReport> {
        let _files_stay = UpkeepLock::shared(self.store())?;
        let tx = self.read()?;
        self.state(&tx)?;
        // Nothing is removed meanwhile, so in this order each list has all that the one before names.
        let (refs, graph) = (tx.refs(self.number())?, tx.commit_graph(self.number())?);
        let recorded = tx.objects(self.number())?.into_iter().map(|object| object.id).collect();
        drop(tx);

        let mut check = Check {
            world: self,
            decoded: Decoded::default(),
            objects: self.objects().uncached(),
            commits: graph.iter().map(|node| node.id).collect(),
            recorded,
            seen: HashSet::default(),
            report: VerifyReport::default(),
        };
        let heads: HashSet<CommitId> = refs.iter().map(|row| row.head).collect();
        // Heads go first, so that a state that they share with an older commit gets the full check.
        let (at_heads, older): (Vec<_>, Vec<_>) = graph.iter().partition(|node| heads.contains(&node.id));
        for node in at_heads.into_iter().chain(older) {
            monitor.check()?;
            monitor.progress("Checking commits", check.report.commits, Some(graph.len() as u64));
            check.commit(node, heads.contains(&node.id))?;
        }
        let mut done = HashSet::default();
        for row in &refs {
            monitor.check()?;
            monitor.progress("Checking constraints", check.report.refs, Some(refs.len() as u64));
            check.reference(row, done.insert(row.head))?;
        }
        Ok(check.report)
    }
}

struct Check<'a> {
    world: &'a World,
    /// Both caches are empty at first, so that everything comes from storage.
    decoded: Decoded,
    objects: Objects,
    commits: HashSet<CommitId>,
    /// The objects that the catalog lists, which are those that `gc` and `backup` know.
    recorded: HashSet<ObjectId>,
    seen: HashSet<ObjectId>,
    report: VerifyReport,
}

impl Check<'_> {
    fn commit(&mut self, node: &CommitNode, is_head: bool) -> Result<()> {
        let world = self.world;
        let commit = world.load_commit(node.id)?;
        let damaged = |why| Err(world.damaged(format!("commit {}", node.id.short()), why));
        if (&commit.parents, commit.generation, commit.time) != (&node.parents, node.generation, node.time) {
            return damaged("its place in the graph differs from its record");
        }
        if !commit.parents.iter().all(|parent| self.commits.contains(parent)) {
            return damaged("one of its parents is missing");
        }
        world.changed_keys(node.id)?;
        self.report.commits += 1;
        let Some(manifest) = node.manifest else { return Ok(()) };
        let manifest = world.manifest_through(&self.decoded, manifest)?;
        if manifest.schema.digest() != commit.schema_digest {
            return damaged("its manifest has another schema");
        }
        for (table, id, state) in manifest.states() {
            if !self.seen.insert(id) {
                continue;
            }
            self.objects_of(state)?;
            if is_head && let Some(entity) = manifest.schema.by_id(table) {
                Table::open(self.objects.clone(), entity.clone(), state.clone()).verify()?;
            }
            self.report.tables += 1;
        }
        Ok(())
    }

    /// Checks the objects that no state before this one had.
    fn objects_of(&mut self, state: &TableState) -> Result<()> {
        state.verify_hashes(&self.objects, |id| !self.seen.contains(&id))?;
        for object in state.objects(&self.objects)?.into_iter().filter(|object| self.seen.insert(object.id)) {
            if !self.recorded.contains(&object.id) {
                return Err(self.world.damaged("the list of objects", format!("it lacks {}", object.id)));
            }
            if object.kind.is_some() {
                self.report.files += 1;
                self.report.bytes += object.bytes;
            }
        }
        Ok(())
    }

    fn reference(&mut self, row: &RefRow, check_constraints: bool) -> Result<()> {
        let place = format!("{} '{}'", if row.kind == RefType::Release { "release" } else { "branch" }, row.name);
        let head = self.world.pin_commit(row.head).map_err(|error| match error.kind {
            ErrorKind::NotFound => self.world.damaged(&place, error),
            _ => error,
        })?;
        if head.manifest.entities() != row.entities {
            return Err(self.world.damaged(&place, "its count of entities is wrong"));
        }
        if check_constraints {
            constraints::check_all(&head.snapshot(self.world)).map_err(|error| error.at(&place))?;
        }
        self.report.refs += 1;
        Ok(())
    }
}
