//! Merging the properties of one type.

use super::Merger;
use super::align::{Slot, align, settle_clashes};
use super::three::{Referee, Three};
use crate::schema::Reference;
use crate::schema::changes::{Pair, setting_text};
use crate::{EntityType, Property, PropertyId, PropertyType, Result, Value};

/// Whether two properties that were added apart can hold the same rows.
pub(super) fn can_unite(a: &Property, b: &Property) -> bool {
    a.kind == b.kind && a.fill == b.fill
}

impl Merger<'_> {
    pub(super) fn merge_properties(&self, owner: Slot<EntityType>, referee: &mut Referee) -> Result<Vec<Property>> {
        let mut slots = align(&owner.map(|entity| entity.iter().flat_map(|entity| &entity.properties).collect()));
        let mut merged = Vec::new();
        for slot in &mut slots {
            let mut referee = referee.about_property(slot.foremost().map_or("", |property| &property.name));
            self.settle_existence(slot, owner, &mut referee)?;
            merged
                .push(slot.source.or(slot.target).map(|any| self.merge_fields(*slot, any, &mut referee)).transpose()?);
        }
        let mut names: Vec<_> = merged.iter().map(|property| Some(property.as_ref()?.name.clone())).collect();
        settle_clashes(&slots, &mut names, |property, says| referee.about_property(&property.name).decide(says))?;
        Ok(merged.into_iter().zip(names).filter_map(|(p, name)| Some(Property { name: name?, ..p? })).collect())
    }

    /// Takes out of the slot the versions that do not go into the result.
    fn settle_existence(
        &self,
        slot: &mut Slot<Property>,
        owner: Slot<EntityType>,
        referee: &mut Referee,
    ) -> Result<()> {
        let versions = slot.zip(owner).zip(self.schemas);
        let says = || {
            versions.map(|((property, entity), schema)| Some(schema.describe_property(entity?, property?).to_toml()))
        };
        match (slot.base, slot.source, slot.target) {
            (None, Some(source), Some(target)) if slot.is_twins() && !can_unite(source, target) => {
                let mut says = says();
                if source.fill != target.fill {
                    says = says
                        .zip(*slot)
                        .map(|(text, p)| Some(format!("{}, added with default {}", text?, setting_text(&p?.fill))));
                }
                slot.keep_only(referee.decide(says)?);
            }
            (Some(base), Some(kept), None) | (Some(base), None, Some(kept)) => {
                let keeper = if slot.source.is_some() { self.schemas.source } else { self.schemas.target };
                let changed = !Pair { old: self.schemas.base, new: keeper }.of_property("", base, kept).is_empty();
                let named = says().zip(*slot).map(|(text, property)| Some(format!("{} = {}", property?.name, text?)));
                let winner = if changed { slot.take(referee.decide(named)?) } else { None };
                *slot = Three { base: winner, source: winner, target: winner };
            }
            _ => {}
        }
        Ok(())
    }

    fn merge_fields(&self, slot: Slot<Property>, any: &Property, referee: &mut Referee) -> Result<Property> {
        // Beside a plain property as their base, twins keep the constraints of both.
        let plain = Property::new(any.id, &any.name, any.kind.clone());
        let sides = Three { base: slot.base.unwrap_or(&plain), ..slot.map(|property| property.unwrap_or(any)) };
        let kind = merge_kinds(sides.map(|property| &property.kind), referee)?;
        let sides = sides.map(|property| property.read_as(&kind));
        let sides = sides.as_ref();

        let mut flag = |field, get: fn(&Property) -> bool| referee.field(field, sides.map(get), bool::to_string);
        let (required, unique) = (flag("required", |p| p.required)?, flag("unique", |p| p.unique)?);
        let generated = flag("generated", |p| p.generated)?;
        let mut setting = |field, get: fn(&Property) -> Value| {
            referee.field(field, sides.map(get), setting_text).map(|value| Some(value).filter(|v| !v.is_null()))
        };
        let default = setting("default", |p| p.default.clone())?.unwrap_or_default();
        let (min, max) = (setting("min", |p| p.min.clone().into())?, setting("max", |p| p.max.clone().into())?);
        let one_of = referee.field("one_of", sides.map(|p| &p.one_of), |allowed| {
            setting_text(&(*allowed).clone().map(Value::List).into())
        })?;
        let references = sides.map(|p| p.reference.map(|to| Reference { target: self.type_id(to.target), ..to }));
        let show = |to: &Option<Reference>| self.home_of(to.map(|to| to.target)).reference_text(*to);

        Ok(Property {
            id: sides.target.id,
            aliases: slot.numbers().into_iter().map(PropertyId).filter(|id| *id != sides.target.id).collect(),
            name: referee.field("name", sides.map(|p| &p.name), ToString::to_string)?.clone(),
            reference: referee.field("references", references, show)?,
            fill: sides.target.fill.clone(),
            one_of: one_of.clone(),
            kind,
            required,
            unique,
            generated,
            default,
            min,
            max,
        })
    }
}

fn merge_kinds(kinds: Three<&PropertyType>, referee: &mut Referee) -> Result<PropertyType> {
    let kind = if kinds.source.widens_to(kinds.target) {
        kinds.target
    } else if kinds.target.widens_to(kinds.source) {
        kinds.source
    } else {
        kinds.take(referee.decide(kinds.map(|kind| Some(format!("type = {kind}"))))?)
    };
    Ok(kind.clone())
}
