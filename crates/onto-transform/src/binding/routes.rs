//! Finding how each input is reached from the `per` type, along references in either direction.

use std::sync::Arc;

use onto_model::{EntityType, Error, PropertyId, Result};

use super::BoundInput;
use crate::Input;

/// Each input along a chain of `via` can double their number, and every shard walks them all.
const MOST_ROUTES: usize = 256;

/// A join between two types: the rows of `to` whose `to_property` equals the `from_property` of a row of `from`.
#[derive(Clone, Debug)]
pub(crate) struct Hop {
    pub from: Arc<EntityType>,
    pub from_property: PropertyId,
    pub to: Arc<EntityType>,
    pub to_property: PropertyId,
    /// `to` holds the reference, so each of its rows belongs to one row of `from` at most.
    pub descends: bool,
}

/// The hops from the `per` type outwards. The empty route reaches the `per` entities themselves.
pub(crate) type Route = Vec<Hop>;

impl PartialEq for Hop {
    fn eq(&self, other: &Self) -> bool {
        (self.from_property, self.to_property) == (other.from_property, other.to_property)
    }
}

impl Hop {
    /// Every reference between two types, as a hop from the first.
    pub fn between(from: &Arc<EntityType>, to: &Arc<EntityType>) -> Vec<Self> {
        let hop = |from_property, to_property, descends| Self {
            from: from.clone(),
            from_property,
            to: to.clone(),
            to_property,
            descends,
        };
        let down = joins(to, from).map(|(reference, key)| hop(key, reference, true));
        down.chain(joins(from, to).map(|(reference, key)| hop(reference, key, false))).collect()
    }

    /// The names of the reference's type and property.
    fn reference(&self) -> (&str, &str) {
        let (holder, id) = if self.descends { (&self.to, self.to_property) } else { (&self.from, self.from_property) };
        (&holder.name, holder.by_id(id).map_or("", |property| &property.name))
    }

    fn label(&self) -> String {
        let (holder, property) = self.reference();
        format!("{holder}.{property}")
    }
}

/// The references from `holder` to `target`, each with the key that it holds.
fn joins<'a>(holder: &'a EntityType, target: &'a EntityType) -> impl Iterator<Item = (PropertyId, PropertyId)> {
    let references = holder.references().filter(|(_, reference)| target.answers_to(reference.target));
    references.filter_map(|(property, _)| Some((property.id, *target.key.first()?)))
}

/// The `per` type, or an input whose routes are known.
struct Reached {
    name: String,
    entity: Arc<EntityType>,
    routes: Vec<Route>,
}

/// One way to an input from something already reached.
struct Step<'a> {
    parent: &'a Reached,
    hop: Hop,
}

impl Step<'_> {
    fn answers_to(&self, via: &str) -> bool {
        [self.hop.reference().1, &self.hop.label(), &self.parent.name, &self.parent.entity.name].contains(&via)
    }

    fn routes(&self) -> impl Iterator<Item = Route> {
        self.parent.routes.iter().map(|route| route.iter().chain([&self.hop]).cloned().collect())
    }
}

/// Gives each input its routes, nearest first, so that an input further out follows the `via` of those before it.
pub(super) fn assign(per: &Arc<EntityType>, declared: &[Input], inputs: &mut [BoundInput]) -> Result<()> {
    let mut reached = vec![Reached { name: per.name.clone(), entity: per.clone(), routes: vec![Route::new()] }];
    let mut waiting = Vec::new();
    for (declared, input) in declared.iter().zip(inputs).filter(|(declared, _)| !declared.whole) {
        if input.entity.id == per.id && declared.via.is_empty() {
            input.routes = vec![Route::new()];
        } else {
            waiting.push((declared, input));
        }
    }
    let mut total = 0;
    loop {
        let mut found = Vec::new();
        for (declared, input) in &mut waiting {
            input.routes = choose(declared, &steps(&reached, &input.entity))?;
            total += input.routes.len();
            if total > MOST_ROUTES {
                return Err(Error::invalid(format!("the inputs are narrowed along more than {MOST_ROUTES} routes"))
                    .with_hint("name fewer references with `via`, or read an input with `whole`"));
            }
            if !input.routes.is_empty() {
                let (name, entity) = (input.name.clone(), input.entity.clone());
                found.push(Reached { name, entity, routes: input.routes.clone() });
            }
        }
        if found.is_empty() {
            break;
        }
        reached.extend(found);
        waiting.retain(|(_, input)| input.routes.is_empty());
    }
    for (declared, input) in &waiting {
        let steps = steps(&reached, &input.entity);
        if let Some(via) = declared.via.iter().find(|via| !steps.iter().any(|step| step.answers_to(via))) {
            let what = format!("reference that leads from {} to {}", per.name, input.entity.name);
            return Err(Error::unknown(&what, via, labels(&steps)).at(format!("input '{}'", input.name)));
        }
    }
    Ok(())
}

fn steps<'a>(reached: &'a [Reached], to: &Arc<EntityType>) -> Vec<Step<'a>> {
    let from = |parent: &'a Reached| Hop::between(&parent.entity, to).into_iter().map(move |hop| Step { parent, hop });
    reached.iter().flat_map(from).collect()
}

fn labels(steps: &[Step]) -> Vec<String> {
    let mut labels: Vec<String> = steps.iter().map(|step| step.hop.label()).collect();
    labels.sort();
    labels.dedup();
    labels
}

/// The routes that `input` takes among `steps`; none if it must wait for another input.
fn choose(input: &Input, steps: &[Step]) -> Result<Vec<Route>> {
    if input.via.is_empty() && labels(steps).len() > 1 {
        let ways = labels(steps).join(" or ");
        return Err(Error::invalid(format!("input '{}' can be narrowed along {ways}", input.name))
            .with_hint("name one or several with `via`, or read all of it with `whole`"));
    }
    if !input.via.iter().all(|via| steps.iter().any(|step| step.answers_to(via))) {
        return Ok(Vec::new());
    }
    let named = |step: &&Step| input.via.is_empty() || input.via.iter().any(|via| step.answers_to(via));
    let mut routes = Vec::new();
    for route in steps.iter().filter(named).flat_map(Step::routes) {
        if !routes.contains(&route) {
            routes.push(route);
        }
    }
    Ok(routes)
}
