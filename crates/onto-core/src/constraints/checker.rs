//! The checks on one type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::BooleanBuffer;
use onto_model::schema::Rule;
use onto_model::{EntityType, Error, Property, PropertyId, Result, key};
use onto_storage::{ChangeBatch, Changes, Rows, Table, distinct_keys, holds_key, mask};

use super::Findings;
use crate::{RuleEvaluator, Snapshot};

const FIX_VALUES: &str = "correct these values, or change the constraint in the schema";

/// Checks changed rows of `table` against the state that they are part of.
pub(crate) struct Checker {
    snapshot: Snapshot,
    table: Table,
    properties: Vec<Property>,
    rules: Vec<CompiledRule>,
}

struct CompiledRule {
    name: String,
    rule: Rule,
    reads: Vec<PropertyId>,
    evaluator: Arc<dyn RuleEvaluator>,
}

impl Checker {
    pub fn new(snapshot: &Snapshot, table: &Table) -> Result<Self> {
        let entity = table.entity();
        let compile = |(name, rule): (&String, &Rule)| {
            let evaluator = snapshot.world().rules().cloned();
            let evaluator =
                evaluator.ok_or_else(|| Error::invalid("this store was opened with no evaluator of rules"))?;
            let reads = evaluator.check(entity, rule).map_err(|error| error.at(format!("rule '{name}'")))?;
            Ok(CompiledRule { name: name.clone(), rule: rule.clone(), reads, evaluator })
        };
        let rules = snapshot.schema().rules_of(entity).map(compile).collect::<Result<_>>()?;
        let properties = entity.properties.iter().map(|property| without_implied(entity, property));
        let properties = properties.filter(|p| p.is_constrained() || p.unique || p.reference.is_some()).collect();
        Ok(Self { snapshot: snapshot.clone(), table: table.clone(), properties, rules })
    }

    /// Only the constraints that the same type in `old` did not have, and that its rows may therefore break.
    pub fn newly_imposed(mut self, old: &Snapshot) -> Self {
        let Some(before) = old.schema().counterpart(self.table.entity()) else { return self };
        self.properties.retain(|now| {
            let then = before.counterpart(now).map(|then| without_implied(before, then));
            then.is_none_or(|then| {
                (now.required && !then.required)
                    || (now.unique && !then.unique)
                    || (&now.min, &now.max, &now.one_of) != (&then.min, &then.max, &then.one_of)
                    || now.reference.is_some_and(|to| then.reference.is_none_or(|from| from.target != to.target))
            })
        });
        let entity = self.table.entity();
        let reads_the_same = |id: &PropertyId| {
            entity
                .by_id(*id)
                .zip(before.by_id(*id))
                .is_some_and(|(now, then)| now.name == then.name && now.kind == then.kind)
        };
        self.rules.retain(|now| {
            !now.reads.iter().all(reads_the_same)
                || old.schema().rules_of(before).all(|(_, then)| then.check != now.rule.check)
        });
        self
    }

    /// Whether new rows have nothing to be checked against.
    pub fn is_idle(&self) -> bool {
        self.properties.is_empty() && self.rules.is_empty()
    }

    pub(super) fn every_row(&self) -> Result<Changes> {
        self.table.changes_since(&self.snapshot.empty(self.table.entity()), None, None)
    }

    pub fn check(&self, batch: &ChangeBatch) -> Result<Findings> {
        let mut findings = Findings::default();
        for property in &self.properties {
            let rows = batch.new.filter(&batch.written(property.id));
            if !rows.is_empty() {
                self.check_property(property, &rows, &mut findings)?;
            }
        }
        for rule in &self.rules {
            let reached = rule.reads.iter().fold(batch.added(), |rows, id| &rows | &batch.changed_in(*id));
            if mask::any(&reached) {
                self.check_rule(rule, &batch.new.filter(&reached), &mut findings)?;
            }
        }
        if mask::any(&batch.deleted()) {
            self.check_referrers(&batch.old.filter(&batch.deleted()), &mut findings)?;
        }
        Ok(findings)
    }

    fn check_property(&self, property: &Property, rows: &Rows, findings: &mut Findings) -> Result<()> {
        let values = rows.column(property.id)?;
        let name = || format!("{}.{}", self.table.entity().name, property.name);
        let example = |row| Ok(format!("{} has {}", describe(rows, row)?, rows.value(row, property)?.quoted()));
        for violation in property.violations(&values)? {
            findings.note(|| format!("{} {}", name(), violation.constraint), FIX_VALUES, &violation.rows, example)?;
        }
        if let Some(reference) = property.reference {
            let target = self.snapshot.table_by_id(reference.target)?;
            let constraint = || format!("{} must refer to an existing entity of {}", name(), target.entity().name);
            let hint = "add the missing entities in the same commit, or correct the references";
            findings.note(constraint, hint, &dangling(&target, &values)?, example)?;
        }
        if property.unique {
            self.check_unique(property, rows, &values, findings)?;
        }
        Ok(())
    }

    fn check_unique(&self, property: &Property, rows: &Rows, values: &ArrayRef, findings: &mut Findings) -> Result<()> {
        let encoded = key::encode(std::slice::from_ref(values))?;
        let holders = self.table.find(property.id, values)?;
        if holders.len() == distinct_keys(std::slice::from_ref(&encoded))?.len() {
            return Ok(());
        }
        let held = key::encode(&[holders.column(property.id)?])?;
        let mut counts: foldhash::HashMap<&[u8], usize> = Default::default();
        held.iter().flatten().for_each(|value| *counts.entry(value).or_default() += 1);
        let shared =
            encoded.iter().map(|value| value.and_then(|value| counts.get(value)).is_some_and(|count| *count > 1));
        let constraint = || format!("{}.{} must be unique", self.table.entity().name, property.name);
        findings.note(constraint, FIX_VALUES, &shared.collect(), |row| {
            let own = describe(rows, row)?;
            let same = (0..held.len()).filter(|other| held.value(*other) == encoded.value(row)).take(2);
            let others = same.map(|other| describe(&holders, other)).collect::<Result<Vec<_>>>()?;
            let other = others.into_iter().find(|other| *other != own).unwrap_or_default();
            Ok(format!("{own} and {other} both have {}", rows.value(row, property)?.quoted()))
        })
    }

    fn check_rule(&self, rule: &CompiledRule, rows: &Rows, findings: &mut Findings) -> Result<()> {
        let entity = self.table.entity();
        let broken = rule.evaluator.violations(entity, &rule.rule, &rows.batch(&rule.reads)?);
        let broken = broken.map_err(|error| error.at(format!("rule '{}'", rule.name)))?;
        let constraint = || format!("rule '{}' requires {}", rule.name, rule.rule.check);
        findings.note(constraint, "correct these values, or change the rule in the schema", &broken, |row| {
            let cells = rule.reads.iter().map(|id| {
                let property = entity.require(*id)?;
                Ok(format!("{} = {}", property.name, rows.value(row, property)?.quoted()))
            });
            Ok(format!("{} has {}", describe(rows, row)?, cells.collect::<Result<Vec<_>>>()?.join(", ")))
        })
    }

    fn check_referrers(&self, deleted: &Rows, findings: &mut Findings) -> Result<()> {
        let entity = self.table.entity();
        for (referrer, property, _) in self.snapshot.schema().references_to(entity).filter(|(_, _, to)| to.enforce) {
            let Some(key) = deleted.table().entity().key.first() else { continue };
            let left = self.snapshot.open(referrer).find(property.id, &deleted.column(*key)?)?;
            let constraint = || {
                format!("{}.{} must not refer to what is deleted from {}", referrer.name, property.name, entity.name)
            };
            let hint = "delete or change these entities in the same commit, or keep what they refer to";
            findings.note(constraint, hint, &BooleanBuffer::new_set(left.len()), |row| {
                Ok(format!("{} refers to {}", describe(&left, row)?, left.value(row, property)?.quoted()))
            })?;
        }
        Ok(())
    }
}

/// The property without the constraints that need no check: those that a key has by nature, and unenforced references.
fn without_implied(entity: &EntityType, property: &Property) -> Property {
    Property {
        required: property.required && !entity.key.contains(&property.id),
        unique: property.unique && entity.key != [property.id],
        reference: property.reference.filter(|reference| reference.enforce),
        ..property.clone()
    }
}

/// Which of `values` are not null and not keys of `target`.
fn dangling(target: &Table, values: &ArrayRef) -> Result<BooleanBuffer> {
    let encoded = key::encode(std::slice::from_ref(values))?;
    let wanted = target.get(&distinct_keys(std::slice::from_ref(&encoded))?)?;
    let missing = wanted.filter(&!&wanted.present()).keys()?;
    if missing.is_empty() {
        return Ok(BooleanBuffer::new_unset(values.len()));
    }
    Ok(encoded.iter().map(|value| value.is_some_and(|value| holds_key(&missing, value))).collect())
}

fn describe(rows: &Rows, row: usize) -> Result<String> {
    Ok(key::describe(rows.table().entity(), rows.slice(row, 1).keys()?.value(0)))
}
