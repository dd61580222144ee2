//! The dependency graph: an edge is a property that one transform writes and another reads.

mod draw;
mod lineage;

use std::collections::BTreeSet;

use onto_model::{Error, PropertyId, Result, Schema};
use petgraph::algo::astar;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Bfs, Reversed, Walker};
use serde::{Deserialize, Serialize};

use crate::TransformSpec;
use crate::binding::Binding;
pub use lineage::Lineage;

type Properties = BTreeSet<PropertyId>;

/// Transforms bound to one schema, with no cycle and one writer for each property.
#[derive(Clone, Debug)]
pub struct Graph {
    schema: Schema,
    /// In the order given, as are the numbers in `edges` and `order`.
    bindings: Vec<Binding>,
    edges: DiGraphMap<usize, Properties>,
    order: Vec<usize>,
}

/// A transform with the properties that it reads and writes, as `Type.property`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// The transform's name.
    pub name: String,
    /// What it reads, or may read.
    pub reads: Vec<String>,
    /// What it writes.
    pub writes: Vec<String>,
}

/// What `from` writes and `to` reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    /// The writer's name.
    pub from: String,
    /// The reader's name.
    pub to: String,
    /// As `Type.property`.
    pub properties: Vec<String>,
}

impl Graph {
    /// Refuses a wrong declaration, a cycle, and two writers of one property.
    pub fn new(schema: &Schema, specs: &[&TransformSpec]) -> Result<Self> {
        let bindings = specs.iter().map(|spec| Binding::new(schema, spec)).collect::<Result<_>>()?;
        let mut graph = Self { schema: schema.clone(), bindings, edges: DiGraphMap::new(), order: Vec::new() };
        graph.refuse_clashes()?;
        for node in 0..specs.len() {
            graph.edges.add_node(node);
        }
        graph.connect(Binding::writes, |reader| reader.reads(false), true)?;
        // These edges are only possible, not declared, so they give way where they would close a cycle.
        graph.connect(Binding::writes, |reader| reader.reads(true), false)?;
        graph.connect(Binding::may_create, |reader| reader.reads(true), false)?;
        for node in 0..specs.len() {
            let hidden = graph.below(node).flat_map(|below| graph.bindings[below].writes()).collect();
            graph.bindings[node].hide(&hidden);
        }
        graph.order = graph.clone().into_order()?;
        Ok(graph)
    }

    /// Any output can delete entities, so where the edges leave a choice, a type's writers go before its readers.
    fn into_order(mut self) -> Result<Vec<usize>> {
        self.connect(Binding::written_types, |reader| reader.reads(false), false)?;
        for node in 0..self.bindings.len() {
            self.visit(node);
        }
        Ok(self.order)
    }

    fn refuse_clashes(&self) -> Result<()> {
        let writes: Vec<_> = self.bindings.iter().map(Binding::writes).collect();
        let count = writes.len();
        for (first, second) in (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b))) {
            let (a, b) = (self.name(first), self.name(second));
            if a == b {
                return Err(Error::transform(format!("two transforms are named '{a}'")).with_hint("rename one"));
            }
            let both = &writes[first] & &writes[second];
            if !both.is_empty() {
                return Err(Error::transform(format!("'{a}' and '{b}' both write {}", self.names(&both).join(", ")))
                    .with_hint("a property has one writer: list the properties of each output"));
            }
        }
        Ok(())
    }

    fn connect(
        &mut self,
        writes: fn(&Binding) -> Properties,
        reads: fn(&Binding) -> Properties,
        declared: bool,
    ) -> Result<()> {
        let writes: Vec<_> = self.bindings.iter().map(writes).collect();
        let reads: Vec<_> = self.bindings.iter().map(reads).collect();
        // Edges in the order given go first. One out of a node leaves what is above that node as it was, and one
        // into it what is below, so a single walk finds every edge of a row that would close a cycle.
        for (writer, written) in writes.iter().enumerate() {
            let upwards = Reversed(&self.edges);
            let above: BTreeSet<_> = Bfs::new(upwards, writer).iter(upwards).collect();
            for (reader, read) in reads.iter().enumerate().skip(writer + 1) {
                self.join((writer, reader), written & read, above.contains(&reader), declared)?;
            }
        }
        for (reader, read) in reads.iter().enumerate() {
            let below: BTreeSet<_> = self.below(reader).collect();
            for (writer, written) in writes.iter().enumerate().skip(reader + 1) {
                self.join((writer, reader), written & read, below.contains(&writer), declared)?;
            }
        }
        Ok(())
    }

    fn join(
        &mut self,
        (writer, reader): (usize, usize),
        mut shared: Properties,
        closes_cycle: bool,
        declared: bool,
    ) -> Result<()> {
        if shared.is_empty() {
            return Ok(());
        }
        if closes_cycle {
            return if declared { Err(self.cycle(writer, reader, &shared)) } else { Ok(()) };
        }
        shared.extend(self.edges.edge_weight(writer, reader).into_iter().flatten());
        self.edges.add_edge(writer, reader, shared);
        Ok(())
    }

    fn cycle(&self, writer: usize, reader: usize, closing: &Properties) -> Error {
        let (_, path) = astar(&self.edges, reader, |node| node == writer, |_| 1, |_| 0).unwrap_or_default();
        let mut text = self.name(reader).to_owned();
        for (&from, &to) in path.iter().zip(path.iter().skip(1).chain([&reader])) {
            let properties = self.names(self.edges.edge_weight(from, to).unwrap_or(closing)).join(", ");
            text += &format!(" → [{properties}] → {}", self.name(to));
        }
        Error::transform(format!("the transforms form a cycle: {text}"))
            .with_hint("stop reading one of these properties, or join the transforms into one")
    }

    fn visit(&mut self, node: usize) {
        if !self.order.contains(&node) {
            for above in self.above(node) {
                self.visit(above);
            }
            self.order.push(node);
        }
    }

    /// The transforms whose outputs this one reads.
    pub(crate) fn above(&self, node: usize) -> BTreeSet<usize> {
        self.edges.neighbors_directed(node, petgraph::Incoming).collect()
    }

    fn below(&self, node: usize) -> impl Iterator<Item = usize> {
        Bfs::new(&self.edges, node).iter(&self.edges).skip(1)
    }

    fn name(&self, node: usize) -> &str {
        &self.bindings[node].spec.name
    }

    fn names(&self, properties: &Properties) -> Vec<String> {
        let all = self.schema.visible().flat_map(|entity| entity.properties.iter().map(move |p| (entity, p)));
        let wanted = all.filter(|(_, property)| properties.contains(&property.id));
        wanted.map(|(entity, property)| format!("{}.{}", entity.name, property.name)).collect()
    }

    /// Each binding with its place among the specs given, writers before their readers.
    pub(crate) fn steps(&self) -> impl Iterator<Item = (usize, &Binding)> {
        self.order.iter().map(|node| (*node, &self.bindings[*node]))
    }

    /// The transforms' names, writers before their readers.
    pub fn order(&self) -> Vec<&str> {
        self.order.iter().map(|node| self.name(*node)).collect()
    }

    /// Everything that depends on a transform, directly or not, in order.
    pub fn downstream(&self, name: &str) -> Vec<&str> {
        let start = self.order.iter().filter(|node| self.name(**node) == name);
        let below: BTreeSet<usize> = start.flat_map(|node| self.below(*node)).collect();
        self.order.iter().filter(|node| below.contains(node)).map(|node| self.name(*node)).collect()
    }

    /// The transforms, in order.
    pub fn nodes(&self) -> Vec<Node> {
        let node = |(_, binding): (usize, &Binding)| Node {
            name: binding.spec.name.clone(),
            reads: self.names(&binding.reads(true)),
            writes: self.names(&binding.writes()),
        };
        self.steps().map(node).collect()
    }

    /// The edges, in the order of their writers.
    pub fn edges(&self) -> Vec<Edge> {
        let edge = |(from, to, properties)| Edge {
            from: self.name(from).to_owned(),
            to: self.name(to).to_owned(),
            properties: self.names(properties),
        };
        self.order.iter().flat_map(|node| self.edges.edges(*node)).map(edge).collect()
    }
}

/// What is written downstream of `binding` by `others`, which need not form a valid graph with it.
pub(crate) fn written_downstream(binding: &Binding, mut others: Vec<Binding>) -> Properties {
    let (mut reached, mut downstream) = (binding.writes(), Properties::new());
    while let Some(next) = others.iter().position(|other| !other.reads(false).is_disjoint(&reached)) {
        downstream.extend(others.swap_remove(next).writes());
        reached.extend(&downstream);
    }
    downstream
}
