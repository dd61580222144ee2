//! What feeds a property, and what it reaches.

use onto_model::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Graph, Properties};

/// The transforms and properties on one side of a subject.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    /// Writers before their readers.
    pub transforms: Vec<String>,
    /// As `Type.property`.
    pub properties: Vec<String>,
}

/// A transform, or some properties.
#[derive(Default)]
struct Subject {
    node: Option<usize>,
    properties: Properties,
}

impl Graph {
    /// Everything from which `subject` is computed. A subject is `Type.property`, a type or a transform.
    pub fn feeds(&self, subject: &str) -> Result<Lineage> {
        let sides = self.order.iter().rev().map(|&n| (n, self.bindings[n].writes(), self.bindings[n].reads(true)));
        let mut lineage = self.follow(self.subject(subject)?, sides);
        lineage.transforms.reverse();
        Ok(lineage)
    }

    /// Everything that a change to `subject` makes stale.
    pub fn reaches(&self, subject: &str) -> Result<Lineage> {
        let sides = self.steps().map(|(node, binding)| (node, binding.reads(true), binding.writes()));
        Ok(self.follow(self.subject(subject)?, sides))
    }

    /// Passes through each transform whose near side touches what is found so far, and adds its far side.
    fn follow(&self, subject: Subject, sides: impl Iterator<Item = (usize, Properties, Properties)>) -> Lineage {
        let (mut transforms, mut found) = (Vec::new(), Properties::new());
        for (node, near, far) in sides {
            if subject.node == Some(node) {
                found.extend(far);
            } else if !near.is_disjoint(&subject.properties) || !near.is_disjoint(&found) {
                transforms.push(self.name(node).to_owned());
                found.extend(far);
            }
        }
        Lineage { transforms, properties: self.names(&found) }
    }

    fn subject(&self, name: &str) -> Result<Subject> {
        let mut known: Vec<(String, Subject)> = Vec::new();
        for entity in self.schema.visible() {
            let of = |properties: Properties| Subject { node: None, properties };
            known.extend(entity.properties.iter().map(|p| (format!("{}.{}", entity.name, p.name), of([p.id].into()))));
            known.push((entity.name.clone(), of(entity.property_ids().into_iter().collect())));
        }
        for &node in &self.order {
            known.push((self.name(node).to_owned(), Subject { node: Some(node), ..Subject::default() }));
        }
        match known.iter().position(|(known, _)| known == name) {
            Some(found) => Ok(known.swap_remove(found).1),
            None => Err(Error::unknown("property, type or transform", name, known.iter().map(|(name, _)| name))),
        }
    }
}
