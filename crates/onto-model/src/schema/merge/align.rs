//! Lining up the types of three schemas, or the properties of three types.

use std::collections::HashMap;

use super::three::Three;
use crate::merge::Side;
use crate::{EntityType, Property, Result};

/// A type or a property.
pub(super) trait Member {
    /// Its id, then its aliases.
    fn numbers(&self) -> Vec<u32>;

    fn name(&self) -> &str;

    /// Internal types have names of their own.
    fn is_hidden(&self) -> bool;
}

impl Member for EntityType {
    fn numbers(&self) -> Vec<u32> {
        self.ids().map(|id| id.0).collect()
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn is_hidden(&self) -> bool {
        self.is_internal()
    }
}

impl Member for Property {
    fn numbers(&self) -> Vec<u32> {
        self.ids().map(|id| id.0).collect()
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn is_hidden(&self) -> bool {
        false
    }
}

/// One member as each side has it, if it does.
pub(super) type Slot<'a, T> = Three<Option<&'a T>>;

impl<T: Member> Slot<'_, T> {
    /// Whether both sides added it under one name, with no id in common.
    pub fn is_twins(&self) -> bool {
        let (None, Some(source), Some(target)) = (self.base, self.source, self.target) else { return false };
        let known = target.numbers();
        !source.numbers().iter().any(|id| known.contains(id))
    }

    /// Leaves only the version of `side`.
    pub fn keep_only(&mut self, side: Side) {
        self.source.take_if(|_| side != Side::Source);
        self.target.take_if(|_| side != Side::Target);
    }

    /// The target's ids, then the others' that it lacks.
    pub fn numbers(&self) -> Vec<u32> {
        let mut numbers = Vec::new();
        for id in [self.target, self.source, self.base].into_iter().flatten().flat_map(Member::numbers) {
            if !numbers.contains(&id) {
                numbers.push(id);
            }
        }
        numbers
    }
}

/// A slot for each member, matched by id or alias, or by name where both sides added it, in the merged order.
pub(super) fn align<'a, T: Member>(members: &Three<Vec<&'a T>>) -> Vec<Slot<'a, T>> {
    let mut slots: Vec<Three<Option<usize>>> = Vec::new();
    let mut slot_of: HashMap<u32, usize> = HashMap::new();
    let mut added_by_target: HashMap<(bool, &str), usize> = HashMap::new();
    for side in [Side::Base, Side::Target, Side::Source] {
        for (position, member) in members.as_ref().take(side).iter().enumerate() {
            let (numbers, name) = (member.numbers(), (member.is_hidden(), member.name()));
            let slot_among = |numbers: &[u32]| numbers.iter().find_map(|id| slot_of.get(id).copied());
            let united = || (side == Side::Target).then(|| united_by_source(members, &numbers));
            let by_id = slot_among(&numbers).or_else(|| slot_among(&united()?));
            let twin = || added_by_target.get(&name).copied().filter(|_| side == Side::Source);
            let is_free = |index: &usize| slots.get(*index).is_some_and(|slot| slot.take(side).is_none());
            let index = by_id.or_else(twin).filter(is_free).unwrap_or(slots.len());
            if index == slots.len() {
                slots.push(Three { base: None, source: None, target: None });
                let on_source = |source: &&T| source.numbers().iter().any(|id| numbers.contains(id));
                if side == Side::Target && !members.source.iter().any(on_source) {
                    added_by_target.insert(name, index);
                }
            }
            slot_of.extend(numbers.into_iter().map(|id| (id, index)));
            if let Some(Three { base, source, target }) = slots.get_mut(index) {
                *Three { base, source, target }.take(side) = Some(position);
            }
        }
    }
    let resolve = |slot: Three<Option<usize>>| slot.zip(members.as_ref()).map(|(at, all)| all.get(at?).copied());
    in_order(slots).into_iter().map(resolve).collect()
}

/// The ids that only the source knows to stand for the same member as `numbers`, since it once made one of two.
fn united_by_source<T: Member>(members: &Three<Vec<&T>>, numbers: &[u32]) -> Vec<u32> {
    let mut sources = members.source.iter().map(|member| member.numbers());
    let mut united = sources.find(|ids| ids.iter().any(|id| numbers.contains(id))).unwrap_or_default();
    united.retain(|id| !numbers.contains(id) && members.target.iter().all(|own| !own.numbers().contains(id)));
    united
}

/// The target's order, unless only the source reordered. What the leading side lacks goes before whatever
/// follows it on the other side. `slots` begins with the base's members, in its order.
fn in_order(mut slots: Vec<Three<Option<usize>>>) -> Vec<Three<Option<usize>>> {
    let kept_order = |side| slots.iter().filter_map(|slot| slot.base.and(slot.take(side))).is_sorted();
    let source_leads = kept_order(Side::Target) && !kept_order(Side::Source);
    let (leader, other) = if source_leads { (Side::Source, Side::Target) } else { (Side::Target, Side::Source) };

    slots.retain(|slot| slot.source.or(slot.target).is_some());
    slots.sort_by_key(|slot| slot.take(other));
    let mut follower = usize::MAX;
    let mut ranked = Vec::new();
    for slot in slots.into_iter().rev() {
        follower = slot.take(leader).unwrap_or(follower);
        ranked.push(((follower, slot.take(leader).is_some(), slot.take(other)), slot));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, slot)| slot).collect()
}

/// Settles names that two members would share, as when one side renamed to what the other added.
/// Both then go by the winning side's names, and one that the winner lacks is left with `None`.
pub(super) fn settle_clashes<T: Member>(
    slots: &[Slot<T>],
    names: &mut [Option<String>],
    mut decide: impl FnMut(&T, Three<Option<String>>) -> Result<Side>,
) -> Result<()> {
    // An undone rename can clash in its turn. Answers that undo each other run out, and validation refuses the result.
    for _ in 0..2 * slots.len() {
        let mut holders = HashMap::new();
        let clash = slots.iter().zip(names.iter_mut()).find_map(|(slot, name)| {
            let member = slot.foremost()?;
            let key = (member.is_hidden(), name.as_ref()?.to_lowercase());
            match holders.remove(&key) {
                Some(other) => Some((key.1, [other, (slot, name)])),
                None => holders.insert(key, (slot, name)).and(None),
            }
        });
        let Some((shared, rivals)) = clash else { break };
        let claim = |side| {
            rivals
                .iter()
                .find_map(|(slot, _)| Some((slot, slot.take(side).filter(|m| m.name().to_lowercase() == shared)?)))
        };
        let claims = Three { base: Side::Base, source: Side::Source, target: Side::Target }.map(claim);
        let Some((_, subject)) = claims.foremost() else { break };
        let says = claims.map(|claim| {
            claim.map(|(slot, member)| match slot.base {
                None => format!("adds {}", member.name()),
                Some(base) if base.name() == member.name() => format!("keeps {}", member.name()),
                Some(base) => format!("renames {} to {}", base.name(), member.name()),
            })
        });
        let winner = decide(subject, Three { base: None, ..says })?;
        for (slot, name) in rivals {
            *name = slot.take(winner).map(|member| member.name().to_owned());
        }
    }
    Ok(())
}
