//! The graph as terminal text, Mermaid and DOT.

use super::{Graph, Properties};
use crate::binding::Binding;

/// Boxes and labelled arrows, which each format spells in its own way.
struct Picture {
    /// A label, and whether it is a transform's rather than a type's.
    boxes: Vec<(String, bool)>,
    arrows: Vec<(usize, usize, String)>,
}

impl Graph {
    /// One block for each transform, in order: what it reads, writes and feeds.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for (node, binding) in self.steps() {
            let per = binding.per.as_ref().map(|per| format!(" (per {})", per.name)).unwrap_or_default();
            let grouped = |verb: &str, properties| {
                self.by_type(&properties).iter().map(|(name, list)| format!("{verb} {name}: {list}")).collect()
            };
            let mut lines: Vec<String> = grouped("reads ", binding.reads(true));
            lines.extend::<Vec<_>>(grouped("writes", binding.writes()));
            for (_, reader, properties) in self.edges.edges(node) {
                lines.push(format!("feeds  {} ({})", self.name(reader), self.names(properties).join(", ")));
            }
            text += &format!("{}{}\n", printable(&binding.spec.name), printable(&per));
            for (number, line) in lines.iter().enumerate() {
                text += &format!("{} {}\n", if number + 1 == lines.len() { "└─" } else { "├─" }, printable(line));
            }
        }
        text
    }

    /// A Mermaid flowchart.
    pub fn to_mermaid(&self) -> String {
        let escape = |c: char| {
            if c.is_alphanumeric() || " _-.,:".contains(c) { c.to_string() } else { format!("#{};", u32::from(c)) }
        };
        let quoted = |label: &str| format!("\"{}\"", label.chars().map(escape).collect::<String>());
        let picture = self.picture();
        let mut text = String::from("flowchart LR\n");
        for (number, (label, is_transform)) in picture.boxes.iter().enumerate() {
            let (open, close) = if *is_transform { ("[", "]") } else { ("[(", ")]") };
            text += &format!("    n{number}{open}{}{close}\n", quoted(label));
        }
        for (from, to, label) in &picture.arrows {
            text += &format!("    n{from} -->|{}| n{to}\n", quoted(label));
        }
        text
    }

    /// A Graphviz digraph.
    pub fn to_dot(&self) -> String {
        let quoted = |label: &str| format!("\"{}\"", printable(label).replace('\\', "\\\\").replace('"', "\\\""));
        let picture = self.picture();
        let mut text = String::from("digraph transforms {\n    rankdir=LR;\n");
        for (number, (label, is_transform)) in picture.boxes.iter().enumerate() {
            let shape = if *is_transform { "box" } else { "cylinder" };
            text += &format!("    n{number} [label={}, shape={shape}];\n", quoted(label));
        }
        for (from, to, label) in &picture.arrows {
            text += &format!("    n{from} -> n{to} [label={}];\n", quoted(label));
        }
        text + "}\n"
    }

    /// Transforms, with a box for each type's properties that none of them writes, and for those that none reads.
    fn picture(&self) -> Picture {
        let boxes = self.bindings.iter().map(|binding| (binding.spec.name.clone(), true)).collect();
        let arrows = self.edges.all_edges().map(|(from, to, shared)| (from, to, self.names(shared).join(", ")));
        let mut picture = Picture { boxes, arrows: arrows.collect() };
        let written: Properties = self.bindings.iter().flat_map(Binding::writes).collect();
        let read: Properties = self.bindings.iter().flat_map(|binding| binding.reads(true)).collect();
        for (node, binding) in self.steps() {
            for (name, list) in self.by_type(&(&binding.reads(true) - &written)) {
                let source = picture.type_box(name, 0);
                picture.arrows.push((source, node, list));
            }
        }
        let first_result = picture.boxes.len();
        for (node, binding) in self.steps() {
            for (name, list) in self.by_type(&(&binding.writes() - &read)) {
                let result = picture.type_box(name, first_result);
                picture.arrows.push((node, result, list));
            }
        }
        picture
    }

    /// Each type's name, with a list of its properties among these.
    fn by_type(&self, properties: &Properties) -> Vec<(String, String)> {
        let groups = self.schema.visible().filter_map(|entity| {
            let own = entity.properties.iter().filter(|property| properties.contains(&property.id));
            let names: Vec<&str> = own.map(|property| property.name.as_str()).collect();
            (!names.is_empty()).then(|| (entity.name.clone(), names.join(", ")))
        });
        groups.collect()
    }
}

impl Picture {
    /// The box of a type from number `first` on, added if there is none.
    fn type_box(&mut self, name: String, first: usize) -> usize {
        let wanted = (name, false);
        (first..self.boxes.len()).find(|number| self.boxes[*number] == wanted).unwrap_or_else(|| {
            self.boxes.push(wanted);
            self.boxes.len() - 1
        })
    }
}

/// Keeps a name from steering the terminal.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}
