//! Pairing the rows of two states that may differ, and skipping those that cannot.
//!
//! Base rows that no layer touches are paired by position where both states have the segment, and
//! otherwise by sort key. Every other key is looked up on both sides at the end.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanBufferBuilder};
use foldhash::HashMap;
use onto_model::{Keys, ObjectId, Property, PropertyId, Result};

use crate::order::{cluster_of, position_keys};
use crate::read::{Cursor, Kind, Loc, Runs, is_scattered, packed, unpacked};
use crate::sort::keys_of;
use crate::state::Segment;
use crate::{Rows, Sorter, Table, distinct_keys, ipc, mask};

/// The same entities on both sides.
pub(super) struct Pair {
    pub old: Rows,
    pub new: Rows,
    /// Properties that both read from the same file.
    pub shared: Vec<PropertyId>,
}

type Pairs = Box<dyn Iterator<Item = Result<Pair>> + Send>;

/// Whatever has to be read to pair rows is read for `rows` of them at a time.
pub(super) fn pairs(
    old: &Table,
    new: &Table,
    candidates: Option<Keys>,
    properties: &[Property],
    rows: usize,
) -> Result<Pairs> {
    let absent = |table: &Table, rows: &Rows| Rows::new(table, Runs::of(Loc::ABSENT, rows.len()), None);
    let plain = |old, new| Ok(Pair { old, new, shared: Vec::new() });
    if let Some(keys) = candidates {
        return Ok(by_key(old, new, keys, rows));
    }
    if old.is_empty() || new.is_empty() {
        let added = new.scan()?.into_iter().map(|rows| plain(absent(old, &rows), rows));
        let deleted = old.scan()?.into_iter().map(|rows| plain(rows.clone(), absent(new, &rows)));
        return Ok(Box::new(added.chain(deleted).collect::<Vec<_>>().into_iter()));
    }
    let mut in_layers = Vec::new();
    for table in [old, new] {
        in_layers
            .extend(table.parts()?.layers[shared_layers(old, new)..].iter().map(|layer| layer.entries.keys().clone()));
    }
    let in_layers = distinct_keys(&in_layers)?;
    if old.state().base == new.state().base {
        return Ok(by_key(old, new, in_layers, rows));
    }
    Walk::new(old, new, in_layers, properties, rows).map(|walk| Box::new(walk) as Pairs)
}

pub(super) fn cost(old: &Table, new: &Table) -> Result<u64> {
    let layers = [old, new].into_iter().flat_map(|table| &table.state().layers[shared_layers(old, new)..]);
    let mut rows = layers.map(|layer| layer.rows as u64).sum();
    if old.state().base != new.state().base {
        let (before, after) = (old.state().load_base(old.objects())?, new.state().load_base(new.objects())?);
        let twins = by_main_file(&before.segments);
        let same = after
            .segments
            .iter()
            .filter(|new| twins.get(&new.main.file.object.id).is_some_and(|old| old.column_files == new.column_files));
        rows += before.rows().max(after.rows()) - same.map(|segment| segment.rows as u64).sum::<u64>();
    }
    Ok(rows)
}

fn shared_layers(old: &Table, new: &Table) -> usize {
    let (old, new) = (old.state(), new.state());
    if old.base == new.base { old.layers.iter().zip(&new.layers).take_while(|(a, b)| a == b).count() } else { 0 }
}

fn by_main_file(segments: &[Segment]) -> HashMap<ObjectId, &Segment> {
    segments.iter().map(|segment| (segment.main.file.object.id, segment)).collect()
}

fn look_up(old: &Table, new: &Table, keys: &Keys) -> Result<Pair> {
    Ok(Pair { old: old.get(keys)?, new: new.get(keys)?, shared: Vec::new() })
}

fn by_key(old: &Table, new: &Table, keys: Keys, rows: usize) -> Pairs {
    let (old, new) = (old.clone(), new.clone());
    Box::new(
        (0..keys.len())
            .step_by(rows)
            .map(move |start| look_up(&old, &new, &keys.slice(start, rows.min(keys.len() - start)))),
    )
}

enum Step {
    /// Rows of a segment that both have, at these positions.
    Twin { old: Range<u64>, new: Range<u64>, shared: Vec<PropertyId> },
    /// Rows of a segment that only the new state has.
    New(Range<u64>),
    /// Rows of a segment that only the old state has.
    Old(Range<u64>),
}

struct Walk {
    old: Table,
    new: Table,
    steps: VecDeque<Step>,
    /// The old base rows that are paired already.
    paired: BooleanBufferBuilder,
    loose: Option<Sorter>,
    loose_rows: u64,
    rest: Option<Pairs>,
}

impl Walk {
    fn new(old: &Table, new: &Table, in_layers: Keys, properties: &[Property], rows: usize) -> Result<Self> {
        let tuning = new.objects().tuning();
        let chunks = |segment: &Segment| {
            let (start, end) = (segment.start, segment.end());
            (start..end).step_by(rows).map(move |first| first..end.min(first + rows as u64))
        };
        let (before, after) = (&old.parts()?.base, &new.parts()?.base);
        let mut twins = by_main_file(&before.segments);
        let mut steps = VecDeque::new();
        for segment in &after.segments {
            let Some(twin) = twins.remove(&segment.main.file.object.id) else {
                steps.extend(chunks(segment).map(Step::New));
                continue;
            };
            let stored_before = |property: &Property| twin.column(old.entity().counterpart(property)?.id);
            let same = properties.iter().filter(|property| stored_before(property) == segment.column(property.id));
            let shared: Vec<_> = same.map(|property| property.id).collect();
            if shared.len() < properties.len() {
                steps.extend(chunks(twin).zip(chunks(segment)).map(|(old, new)| Step::Twin {
                    old,
                    new,
                    shared: shared.clone(),
                }));
            }
        }
        let gone = before.segments.iter().filter(|segment| twins.contains_key(&segment.main.file.object.id));
        steps.extend(gone.flat_map(chunks).map(Step::Old));
        let paired = mask::unset(if twins.is_empty() { 0 } else { before.rows() as usize });
        let loose = Some(Sorter::new(tuning));
        let mut walk = Self { old: old.clone(), new: new.clone(), steps, paired, loose, loose_rows: 0, rest: None };
        walk.defer(in_layers).map(|()| walk)
    }

    fn defer(&mut self, keys: Keys) -> Result<()> {
        self.loose_rows += keys.len() as u64;
        self.loose.as_mut().map_or(Ok(()), |loose| loose.push(ipc::batch_of(vec![Arc::new(keys)])?))
    }

    fn take(&mut self, step: Step) -> Result<Option<Pair>> {
        let all = |table: &Table, positions| table.overlaid(&[positions]).map(|runs| Rows::new(table, runs, None));
        let untouched = |rows: &Rows| rows.runs().marking(|loc| loc.kind == Kind::Base);
        match step {
            Step::Twin { old, new, shared } => {
                let (old, new) = (all(&self.old, old)?, all(&self.new, new)?);
                let keep = &untouched(&old) & &untouched(&new);
                Ok(Some(Pair { old: old.filter(&keep), new: new.filter(&keep), shared }))
            }
            Step::New(positions) => {
                let new = all(&self.new, positions)?;
                let new = new.filter(&untouched(&new));
                let old = self.same_places(&new)?;
                let found = untouched(&old);
                self.defer(new.filter(&!&found).keys()?)?;
                let old = old.filter(&found);
                old.runs().locs().for_each(|loc| self.paired.set_bit(loc.rank() as usize, true));
                Ok(Some(Pair { old, new: new.filter(&found), shared: Vec::new() }))
            }
            Step::Old(positions) => {
                let unpaired = positions.clone().map(|position| !self.paired.get_bit(position as usize)).collect();
                let old = all(&self.old, positions)?;
                self.defer(old.filter(&(&untouched(&old) & &unpaired)).keys()?).map(|()| None)
            }
        }
    }

    /// The old rows with the sort keys of `new`; absent if the two states are not in the same order.
    fn same_places(&self, new: &Rows) -> Result<Rows> {
        let order = |table: &Table| {
            cluster_of(table.entity()).and_then(|id| table.entity().by_id(id)).map(|p| (p.id, p.kind.clone()))
        };
        if order(&self.old) != order(&self.new) || self.paired.is_empty() {
            return Ok(Rows::new(&self.old, Runs::of(Loc::ABSENT, new.len()), None));
        }
        let mut cursor = Cursor::by_sort_key(&self.old)?;
        let positions = new.sort_keys()?.iter().flatten().map(|key| cursor.find(key)).collect::<Result<Vec<_>>>()?;
        let mut found = positions.iter().flatten();
        let span = found.clone().next().zip(found.next_back()).map(|(first, last)| *first..last + 1);
        let touched = self.old.touched(span.as_slice())?;
        let loc = |position: u64| {
            touched.binary_search_by_key(&position, |loc| loc.rank()).map_or(Loc::base(position), |at| touched[at])
        };
        Ok(Rows::new(
            &self.old,
            positions.into_iter().map(|position| position.map_or(Loc::ABSENT, loc)).collect(),
            None,
        ))
    }

    /// Looks up the deferred keys, each once.
    fn pair_loose(&self, loose: Sorter) -> Result<Pairs> {
        let (old, new) = (self.old.clone(), self.new.clone());
        let mut last: Option<Vec<u8>> = None;
        let pairs = loose.finish()?.map(move |batch| {
            let keys = distinct_keys(&[keys_of(&batch?).clone()])?;
            let repeated =
                usize::from(last.replace(keys.value(keys.len() - 1).to_vec()).as_deref() == Some(keys.value(0)));
            look_up(&old, &new, &keys.slice(repeated, keys.len() - repeated))
        });
        if !is_scattered(&self.new, self.loose_rows) && !is_scattered(&self.old, self.loose_rows) {
            return Ok(Box::new(pairs));
        }
        let mut by_position = Sorter::new(self.new.objects().tuning());
        for pair in pairs {
            let Pair { old, new, .. } = pair?;
            // Deleted rows come after all others, in their old order.
            let locs = old.runs().locs().zip(new.runs().locs());
            let ranks = position_keys(locs.map(|(old, new)| new.position().unwrap_or(1 << 63 | old.rank())));
            by_position.push(ipc::batch_of(vec![ranks, Arc::new(new.keys()?), packed(&old), packed(&new)])?)?;
        }
        let (old, new) = (self.old.clone(), self.new.clone());
        Ok(Box::new(by_position.finish()?.map(move |batch| {
            let batch = batch?;
            let keys = batch.column(1).as_binary();
            Ok(Pair {
                old: unpacked(&old, batch.column(2), keys)?,
                new: unpacked(&new, batch.column(3), keys)?,
                shared: Vec::new(),
            })
        })))
    }

    fn advance(&mut self) -> Result<Option<Pair>> {
        while let Some(step) = self.steps.pop_front() {
            if let Some(pair) = self.take(step)? {
                return Ok(Some(pair));
            }
        }
        if let Some(loose) = self.loose.take() {
            self.rest = Some(self.pair_loose(loose)?);
        }
        self.rest.as_mut().and_then(Iterator::next).transpose()
    }
}

impl Iterator for Walk {
    type Item = Result<Pair>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}
