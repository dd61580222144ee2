//! What must be the same for a checkpoint to be of use.

use std::fmt;

use onto_model::{EntityType, Hasher, Property};

use super::{Binding, Hop, Ownership};

/// Kept in parts, so that a full run can say which one differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    code: String,
    schema: String,
    /// Marks a checkpoint that cannot be built on, since its run read the clock.
    read_clock: bool,
}

const CLOCK: &str = "clock";

impl Fingerprint {
    pub fn new(binding: &Binding, code: &str) -> Self {
        Self { code: hash_code(binding, code), schema: hash_schema(binding), read_clock: false }
    }

    pub fn parse(text: &str) -> Self {
        let mut parts = text.split('.').map(str::to_owned);
        let (code, schema) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        Self { code, schema, read_clock: parts.next().as_deref() == Some(CLOCK) }
    }

    pub fn with_clock(self, read_clock: bool) -> Self {
        Self { read_clock, ..self }
    }

    pub fn read_clock(&self) -> bool {
        self.read_clock
    }

    pub fn same_code(&self, other: &Self) -> bool {
        self.code == other.code
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.code, self.schema)?;
        if self.read_clock { write!(f, ".{CLOCK}") } else { Ok(()) }
    }
}

fn hash_code(binding: &Binding, code: &str) -> String {
    let spec = &binding.spec;
    let declared = serde_json::json!([spec.version, spec.per, spec.incremental, spec.inputs, spec.outputs]);
    Hasher::default().bytes(code).bytes(declared.to_string()).digest().to_string()
}

fn hash_schema(binding: &Binding) -> String {
    let mut hasher = Hasher::default();
    if let Some(per) = &binding.per {
        add_type(&mut hasher, per, &[]);
    }
    for input in &binding.inputs {
        // What is hidden depends on the other transforms in a run, which must not make this one stale.
        add_type(&mut hasher, &input.entity, if input.listed { &input.properties } else { &input.entity.properties });
        input.routes.iter().for_each(|route| add_route(&mut hasher, route));
    }
    for output in &binding.outputs {
        add_type(&mut hasher, &output.entity, &output.properties);
        hasher.number(output.extent as u64).number(output.made_target.is_some().into());
        if let Ownership::Route(route) = &output.ownership {
            add_route(&mut hasher, route);
        }
    }
    hasher.digest().to_string()
}

fn add_type(hasher: &mut Hasher, entity: &EntityType, properties: &[Property]) {
    hasher.number(entity.id.0.into()).number(entity.cluster.map_or(0, |id| id.0.into()));
    hasher.number((entity.key.len() + properties.len()) as u64);
    for property in entity.key_properties().chain(properties) {
        hasher.number(property.id.0.into()).bytes(&property.name).bytes(property.kind.to_string());
        hasher.bytes(property.default.to_json());
    }
}

fn add_route(hasher: &mut Hasher, route: &[Hop]) {
    hasher.number(route.len() as u64);
    for hop in route {
        hasher.number(hop.from_property.0.into()).number(hop.to_property.0.into());
    }
}
