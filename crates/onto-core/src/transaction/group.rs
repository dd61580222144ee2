//! Group commit on one branch: small transactions that wait for it land in a row, in one publication.
//!
//! Whoever has the branch's turn repeats the waiting edits, each on top of the last. Any that does not go through
//! smoothly is handed back to its own thread, whose ordinary commit finds the right error.

use std::sync::Arc;

use onto_model::{Commit, CommitInfo, ErrorKind, Result, TypeId};
use onto_storage::{Edits, Op};
use parking_lot::{Condvar, Mutex};

use super::{Footprints, Transaction};
use crate::{Diff, Prepared, Published, Snapshot, Store, World};

/// A larger transaction would keep the others waiting, and gains little from a shared sync.
const MOST_ROWS: usize = 256;
const MOST_MEMBERS: usize = 64;

/// The transactions that wait for a branch.
#[derive(Default)]
pub(crate) struct Queue(Mutex<Line>);

#[derive(Default)]
struct Line {
    /// Whether a thread is landing commits, and will wake the next.
    led: bool,
    waiting: Vec<Arc<Member>>,
}

struct Member {
    base: Snapshot,
    edits: Vec<(TypeId, Edits)>,
    footprints: Arc<Footprints>,
    info: CommitInfo,
    word: Mutex<Option<Word>>,
    told: Condvar,
}

/// What ends a member's wait.
enum Word {
    Lead,
    Ended(Result<Arc<Commit>>),
    GoAlone,
}

impl Member {
    fn tell(&self, word: Word) {
        *self.word.lock() = Some(word);
        self.told.notify_one();
    }

    fn wait(&self) -> Word {
        let mut word = self.word.lock();
        self.told.wait_while(&mut word, |word| word.is_none());
        word.take().unwrap_or(Word::GoAlone)
    }

    /// Its commit on top of `tip`, unless it was overtaken, is invalid there, or changes nothing.
    fn repeat_on(&self, tip: &Snapshot) -> Result<Option<Prepared>> {
        if self.base.schema() != tip.schema()
            || self.footprints.overtaken_by(&Diff::between(&self.base, tip)?)?.is_some()
        {
            return Ok(None);
        }
        let mut transaction = Transaction::on(tip.clone());
        self.edits.iter().try_for_each(|(table, edits)| transaction.write_rows(*table, edits.clone()))?;
        transaction.prepare(self.info.clone())
    }
}

/// The lead of a queue. However it ends, its members get their word and the next in line takes over.
struct Lead<'a> {
    queue: &'a Queue,
    members: Vec<Arc<Member>>,
}

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        self.members.drain(..).for_each(|member| member.tell(Word::GoAlone));
        let mut line = self.queue.0.lock();
        line.led = !line.waiting.is_empty();
        line.waiting.first().inspect(|next| next.tell(Word::Lead));
    }
}

impl Transaction {
    /// Commits beside whoever else is committing to the branch.
    pub(super) fn commit_in_turn(self, branch: &str, info: CommitInfo) -> Result<Option<Arc<Commit>>> {
        let world = self.base.world().clone();
        let lane = world.lane(branch);
        let rows: usize = self.buffers.values().map(|buffer| buffer.len()).sum();
        if self.leased || !(1..=MOST_ROWS).contains(&rows) {
            return self.commit_alone(&lane, branch, info);
        }
        self.monitor.check()?;
        if !world.seems_moved(branch, self.base.commit().id) && !std::mem::replace(&mut lane.queue.0.lock().led, true) {
            let _lead = Lead { queue: &lane.queue, members: Vec::new() };
            return self.commit_alone(&lane, branch, info);
        }
        let Some(member) = self.as_member(&info)? else { return self.commit_alone(&lane, branch, info) };
        let mut line = lane.queue.0.lock();
        line.waiting.push(member.clone());
        if !std::mem::replace(&mut line.led, true) {
            member.tell(Word::Lead);
        }
        drop(line);
        loop {
            match member.wait() {
                Word::Ended(result) => return result.map(Some),
                Word::GoAlone => return self.commit_alone(&lane, branch, info),
                Word::Lead => {
                    let mut lead = Lead { queue: &lane.queue, members: Vec::new() };
                    let mut line = lane.queue.0.lock();
                    let count = line.waiting.len().min(MOST_MEMBERS);
                    lead.members.extend(line.waiting.drain(..count));
                    drop(line);
                    // Whoever is left after a failure meets it again alone.
                    let _ = world.in_turn_until_landed(branch, || land_together(&world, branch, &mut lead.members));
                }
            }
        }
    }

    /// `None` if it deletes: what a deletion cascades to depends on the state that it began on.
    fn as_member(&self, info: &CommitInfo) -> Result<Option<Arc<Member>>> {
        let edits = self.buffered_edits()?;
        if edits.iter().any(|(_, edits)| edits.ops.contains(&Op::Delete)) {
            return Ok(None);
        }
        edits.iter().for_each(|(table, edits)| self.footprints.note_edits(*table, edits));
        let (base, footprints, info) = (self.base.clone(), self.footprints.clone(), info.clone());
        Ok(Some(Arc::new(Member { base, edits, footprints, info, word: Mutex::default(), told: Condvar::new() })))
    }
}

/// Tells the members that it settles, and leaves the others in the list. `None` if the branch moved.
fn land_together(world: &World, branch: &str, members: &mut Vec<Arc<Member>>) -> Result<Option<()>> {
    let head = world.head(branch)?;
    let (mut last, mut chain) = (None, Vec::new());
    for member in members.iter() {
        if let Ok(Some(prepared)) = member.repeat_on(last.as_ref().map_or(&head, Prepared::snapshot)) {
            chain.push((member.clone(), prepared.commit().clone()));
            last = Some(prepared);
        }
    }
    let Some(last) = last else { return Ok(Some(())) };
    let writers: Vec<(&Store, _)> =
        chain.iter().map(|(member, commit)| (member.base.world().store(), commit.id)).collect();
    let outcome = match world.publish_for(last.publication(branch), &writers) {
        Ok(Published::Landed) => Ok(()),
        // The commits may have landed, so trying again could repeat them.
        Err(error) if matches!(error.kind, ErrorKind::Io | ErrorKind::Unavailable) => Err(error),
        Ok(Published::Moved) => return Ok(None),
        Err(error) => return Err(error),
    };
    members.retain(|member| chain.iter().all(|(settled, _)| !Arc::ptr_eq(member, settled)));
    for (member, commit) in chain {
        member.tell(Word::Ended(outcome.clone().map(|()| commit)));
    }
    Ok(Some(()))
}
