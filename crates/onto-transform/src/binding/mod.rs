//! A declaration checked against a schema, with every name resolved.

mod declaration;
mod fingerprint;
mod outputs;
mod routes;

use std::collections::BTreeSet;
use std::sync::Arc;

use onto_model::{EntityType, Error, ErrorKind, Property, PropertyId, Result, Schema};

use crate::{Input, TransformSpec};
pub(crate) use declaration::Declaration;
pub(crate) use fingerprint::Fingerprint;
pub(crate) use outputs::{BoundOutput, Extent, Ownership};
pub(crate) use routes::{Hop, Route};

/// A transform's declaration, resolved.
#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub spec: TransformSpec,
    pub per: Option<Arc<EntityType>>,
    pub inputs: Vec<BoundInput>,
    pub outputs: Vec<BoundOutput>,
    /// What transforms downstream write, and inputs that list no properties therefore leave out.
    pub hidden: BTreeSet<PropertyId>,
    /// What other transforms write, and inputs that list no properties still include.
    pub upstream: BTreeSet<PropertyId>,
}

#[derive(Clone, Debug)]
pub(crate) struct BoundInput {
    pub name: String,
    pub entity: Arc<EntityType>,
    /// The readable properties, key included, in the schema's order.
    pub properties: Arc<[Property]>,
    /// The author listed the properties.
    pub listed: bool,
    pub incremental: bool,
    /// How it is reached from the `per` type. With no route it is seen whole.
    pub routes: Vec<Route>,
}

impl Binding {
    pub fn new(schema: &Schema, spec: &TransformSpec) -> Result<Self> {
        let place = format!("transform '{}'", spec.name);
        Self::resolve(schema, spec).map_err(|error| error.at(place).with_kind(ErrorKind::Transform))
    }

    fn resolve(schema: &Schema, spec: &TransformSpec) -> Result<Self> {
        check_settings(spec)?;
        let per = spec.per.as_ref().map(|name| schema.entity(name).cloned().map_err(|e| e.at("per"))).transpose()?;
        let bind = |input: &Input| BoundInput::new(schema, input).map_err(|e| e.at(format!("input '{}'", input.name)));
        let mut inputs = spec.inputs.iter().map(bind).collect::<Result<Vec<_>>>()?;
        if let Some(per) = &per {
            routes::assign(per, &spec.inputs, &mut inputs)?;
        }
        let outputs = outputs::bind(schema, spec, per.as_ref(), &inputs)?;
        let (hidden, upstream) = Default::default();
        let mut binding = Self { spec: spec.clone(), per, inputs, outputs, hidden, upstream };
        binding.show_joins();
        // An output that lists nothing may be any property of its type, so it cannot hide them all.
        let own = binding.outputs.iter().filter(|output| output.listed).flat_map(BoundOutput::property_ids).collect();
        binding.hide(&own);
        binding.refuse_reading_outputs()?;
        Ok(binding)
    }

    /// Makes the references on the routes readable, declared or not.
    fn show_joins(&mut self) {
        let joins: BTreeSet<_> = self.hops().flat_map(|hop| [hop.from_property, hop.to_property]).collect();
        for input in self.inputs.iter_mut().filter(|input| !input.routes.is_empty()) {
            let declared = input.property_ids();
            let shown = |p: &&Property| declared.contains(&p.id) || joins.contains(&p.id);
            input.properties = input.entity.properties.iter().filter(shown).cloned().collect();
        }
    }

    /// Takes properties out of the inputs that list none.
    pub fn hide(&mut self, properties: &BTreeSet<PropertyId>) {
        self.hidden.extend(properties);
        for input in self.inputs.iter_mut().filter(|input| !input.listed) {
            let stays = |p: &&Property| !properties.contains(&p.id) || input.entity.key.contains(&p.id);
            input.properties = input.properties.iter().filter(stays).cloned().collect();
        }
    }

    fn refuse_reading_outputs(&self) -> Result<()> {
        if self.per.is_none() {
            return Ok(());
        }
        let read = self.reads(true);
        for output in &self.outputs {
            if let Some(both) = output.properties.iter().find(|property| read.contains(&property.id)) {
                return Err(Error::invalid(format!("{}.{} is both read and written", output.entity.name, both.name))
                    .with_hint("a transform with `per` cannot read its own output: take it out of the input"));
            }
        }
        Ok(())
    }

    /// Every hop by which an input is narrowed.
    pub fn hops(&self) -> impl Iterator<Item = &Hop> {
        self.inputs.iter().flat_map(|input| &input.routes).flatten()
    }

    /// The properties that it certainly reads, and with `unlisted` those that it only may.
    pub fn reads(&self, unlisted: bool) -> BTreeSet<PropertyId> {
        let mut all: BTreeSet<_> = self.hops().flat_map(|hop| [hop.from_property, hop.to_property]).collect();
        all.extend(self.per.iter().flat_map(|per| &per.key));
        for input in &self.inputs {
            all.extend(if input.listed || unlisted { input.property_ids() } else { input.entity.key.clone() });
        }
        all
    }

    /// The properties that it writes, with the keys of the types whose rows are its own.
    pub fn writes(&self) -> BTreeSet<PropertyId> {
        let read = self.reads(false);
        let mut all = BTreeSet::new();
        for output in &self.outputs {
            all.extend(output.property_ids().filter(|id| output.listed || !read.contains(id)));
            if output.extent == Extent::Rows {
                all.extend(&output.entity.key);
            }
        }
        all
    }

    /// The keys of the types to which it may add entities.
    pub fn may_create(&self) -> BTreeSet<PropertyId> {
        let written = self.outputs.iter().filter(|output| output.extent != Extent::Cells).map(|output| &output.entity);
        let targets = self.outputs.iter().filter_map(|output| output.made_target.as_ref());
        written.chain(targets).flat_map(|entity| entity.key.clone()).collect()
    }

    /// The keys of the types in which it writes, and so may add or delete entities, declared or not.
    pub fn written_types(&self) -> BTreeSet<PropertyId> {
        self.outputs.iter().flat_map(|output| output.entity.key.clone()).collect()
    }

    pub fn input(&self, name: &str) -> Result<(usize, &BoundInput)> {
        let found = self.inputs.iter().enumerate().find(|(_, input)| input.name == name);
        found.ok_or_else(|| Error::unknown("input", name, self.inputs.iter().map(|input| &input.name)))
    }

    pub fn output(&self, name: &str) -> Result<(usize, &BoundOutput)> {
        let found = self.outputs.iter().enumerate().find(|(_, output)| output.name == name);
        found.ok_or_else(|| Error::unknown("output", name, self.outputs.iter().map(|output| &output.name)))
    }
}

impl BoundInput {
    fn new(schema: &Schema, input: &Input) -> Result<Self> {
        let entity = schema.entity(&input.entity)?.clone();
        Ok(Self {
            name: input.name.clone(),
            properties: select(&entity, input.properties.as_deref())?.into(),
            entity,
            listed: input.properties.is_some(),
            incremental: input.incremental,
            routes: Vec::new(),
        })
    }

    pub fn property_ids(&self) -> Vec<PropertyId> {
        self.properties.iter().map(|property| property.id).collect()
    }
}

/// The key and the named properties, or all, in the schema's order.
fn select(entity: &EntityType, names: Option<&[String]>) -> Result<Vec<Property>> {
    for name in names.unwrap_or_default() {
        entity.property(name)?;
    }
    let wanted = |p: &&Property| entity.key.contains(&p.id) || names.is_none_or(|names| names.contains(&p.name));
    Ok(entity.properties.iter().filter(wanted).cloned().collect())
}

fn check_settings(spec: &TransformSpec) -> Result<()> {
    if spec.name.trim().is_empty() {
        return Err(Error::invalid("a transform needs a name"));
    }
    let mut names = BTreeSet::new();
    let declared = spec.inputs.iter().map(|input| &input.name).chain(spec.outputs.iter().map(|output| &output.name));
    for name in declared {
        if !names.insert(name) {
            return Err(Error::invalid(format!("two inputs or outputs are named '{name}'")));
        }
    }
    for input in spec.inputs.iter().filter(|input| !input.via.is_empty()) {
        if spec.per.is_none() || input.whole {
            return Err(Error::invalid(format!("input '{}' has `via`, but is not narrowed", input.name))
                .with_hint("`via` needs `per` on the transform, and cannot go with `whole`"));
        }
    }
    Ok(())
}
