//! Binding a set of transforms to a state of the world, in the order of running.

use onto_core::Snapshot;
use onto_model::Result;

use crate::binding::{Binding, Declaration};
use crate::graph::written_downstream;
use crate::{Graph, Transform, TransformSpec};

/// Each transform with its binding, writers before their readers.
pub(crate) fn of<'a>(state: &Snapshot, transforms: &[&'a dyn Transform]) -> Result<Vec<(&'a dyn Transform, Binding)>> {
    let specs: Vec<&TransformSpec> = transforms.iter().map(|transform| transform.spec()).collect();
    let graph = Graph::new(state.schema(), &specs)?;
    let mut steps: Vec<_> = graph.steps().map(|(given, binding)| (transforms[given], binding.clone())).collect();
    if specs.iter().flat_map(|spec| &spec.inputs).any(|input| input.properties.is_none()) {
        let absent = remembered(state, &specs)?;
        let written = steps.iter().map(|(_, binding)| binding).chain(&absent).flat_map(Binding::writes).collect();
        for (_, binding) in &mut steps {
            binding.hide(&written_downstream(binding, absent.clone()));
            binding.upstream = &(&binding.reads(true) - &binding.reads(false)) & &written;
        }
    }
    Ok(steps)
}

/// The other transforms that have run in this world and still fit its schema. Without them, a transform run
/// alone would take what those downstream of it wrote for a change to its input.
fn remembered(state: &Snapshot, present: &[&TransformSpec]) -> Result<Vec<Binding>> {
    let checkpoints = state.world().latest_checkpoints()?;
    let absent = checkpoints.iter().filter(|checkpoint| present.iter().all(|spec| spec.name != checkpoint.transform));
    Ok(absent.filter_map(|checkpoint| Binding::new(state.schema(), &Declaration::at(checkpoint)?.spec).ok()).collect())
}
