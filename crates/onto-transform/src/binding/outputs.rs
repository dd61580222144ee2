//! Deciding what each output owns, and how the owner of a row is known.

use std::sync::Arc;

use onto_model::schema::TARGET_ID;
use onto_model::{EntityType, Error, Property, PropertyId, Result, Schema};

use super::{BoundInput, Hop, Route, select};
use crate::{Output, TransformSpec};

#[derive(Clone, Debug)]
pub(crate) struct BoundOutput {
    pub name: String,
    pub entity: Arc<EntityType>,
    /// The writable properties outside the key.
    pub properties: Vec<Property>,
    /// The author listed the properties.
    pub listed: bool,
    pub ownership: Ownership,
    pub extent: Extent,
    /// For a link with `create_target`, the type of its targets.
    pub made_target: Option<Arc<EntityType>>,
}

/// Which rows a run answers for, so that what it does not write there goes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ownership {
    /// None: writes are edits.
    Nothing,
    /// Every row of the type.
    Everything,
    /// The rows that a chain of references ties to the entities being computed.
    Route(Route),
    /// The rows that a ledger lists for the entities being computed.
    Ledger,
}

/// What goes when an owned row is no longer written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Its cells: the transform reads the type, so the rows are somebody else's.
    Cells,
    /// The row.
    Rows,
    /// The row if the transform created it, else its cells.
    Created,
}

impl BoundOutput {
    pub fn property_ids(&self) -> impl Iterator<Item = PropertyId> {
        self.properties.iter().map(|property| property.id)
    }

    pub fn is_owned(&self) -> bool {
        self.ownership != Ownership::Nothing
    }
}

pub(super) fn bind(
    schema: &Schema,
    spec: &TransformSpec,
    per: Option<&Arc<EntityType>>,
    inputs: &[BoundInput],
) -> Result<Vec<BoundOutput>> {
    let mut outputs: Vec<BoundOutput> = Vec::new();
    for output in &spec.outputs {
        let bound = bind_one(schema, output, per, inputs).map_err(|e| e.at(format!("output '{}'", output.name)))?;
        if let Some(other) = outputs.iter().find(|other| collide(other, &bound)) {
            let (first, second, entity) = (&other.name, &bound.name, &bound.entity.name);
            return Err(Error::invalid(format!("outputs '{first}' and '{second}' would undo each other in {entity}"))
                .with_hint("make them one output"));
        }
        outputs.push(bound);
    }
    Ok(outputs)
}

fn collide(a: &BoundOutput, b: &BoundOutput) -> bool {
    let overlap = a.property_ids().any(|id| b.property_ids().any(|other| other == id));
    let has_rows = |output: &BoundOutput| output.extent != Extent::Cells || output.ownership == Ownership::Ledger;
    a.entity.id == b.entity.id && (a.is_owned() || b.is_owned()) && (overlap || has_rows(a) || has_rows(b))
}

fn bind_one(
    schema: &Schema,
    output: &Output,
    per: Option<&Arc<EntityType>>,
    inputs: &[BoundInput],
) -> Result<BoundOutput> {
    let entity = schema.entity(&output.entity)?.clone();
    if output.relationship && entity.link.is_none() {
        return Err(Error::invalid(format!("{} is not a link type", entity.name))
            .with_hint("leave out `relationship`, or declare the type as a link in the schema"));
    }
    let mut properties = select(&entity, output.properties.as_deref())?;
    properties.retain(|property| !entity.key.contains(&property.id));
    let ownership = match per {
        Some(per) => owner_route(per, inputs, &entity).map_or(Ownership::Ledger, Ownership::Route),
        None if output.replace => Ownership::Everything,
        None => Ownership::Nothing,
    };
    let is_read = per.into_iter().chain(inputs.iter().map(|input| &input.entity)).any(|read| read.id == entity.id);
    let names_key = entity.key_properties().all(|key| output.properties.iter().flatten().any(|name| *name == key.name));
    let fills_rows = properties.len() == entity.value_properties().count() || entity.link.is_some();
    let extent = match (is_read, output.properties.is_some()) {
        (true, false) if per.is_some() => {
            return Err(Error::invalid(format!("{} is both read and written", entity.name))
                .with_hint("list the output's properties: a transform with `per` cannot read its own output"));
        }
        // Replacing a type that is read, with no properties listed, can only mean its rows.
        (true, false) if output.replace => Extent::Rows,
        (true, _) => Extent::Cells,
        (false, _) if fills_rows || (output.replace && names_key) => Extent::Rows,
        (false, _) => Extent::Created,
    };
    let creates_target = entity.link.is_some_and(|link| link.create_target);
    let target = entity.property(TARGET_ID).ok().and_then(|property| schema.by_id(property.reference?.target));
    Ok(BoundOutput {
        name: output.name.clone(),
        made_target: target.filter(|_| creates_target).cloned(),
        entity,
        properties,
        listed: output.properties.is_some(),
        ownership,
        extent,
    })
}

/// The one chain of references that gives each row of `entity` a single owner, if there is exactly one.
fn owner_route(per: &Arc<EntityType>, inputs: &[BoundInput], entity: &Arc<EntityType>) -> Option<Route> {
    if entity.id == per.id {
        return Some(Route::new());
    }
    let descends = |route: &Route| route.iter().all(|hop| hop.descends);
    let narrowed_by = inputs.iter().filter(|input| input.entity.id == entity.id).flat_map(|input| &input.routes);
    let mut routes: Vec<Route> = narrowed_by.cloned().collect();
    if routes.is_empty() {
        let root = Route::new();
        for route in inputs.iter().flat_map(|input| &input.routes).chain([&root]) {
            let hops = Hop::between(route.last().map_or(per, |hop| &hop.to), entity);
            routes.extend(hops.into_iter().map(|hop| route.iter().cloned().chain([hop]).collect()).filter(descends));
        }
        let shortest = routes.iter().map(Vec::len).min()?;
        routes.retain(|route| route.len() == shortest);
    }
    let first = routes.first()?;
    (descends(first) && routes.iter().all(|route| route == first)).then(|| first.clone())
}
