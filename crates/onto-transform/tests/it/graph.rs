//! Order, cycles, double writers, lineage and pictures.

use onto_core::MAIN;
use onto_model::Result;
use onto_storage::Tuning;
use onto_transform::*;

use crate::shop::*;

fn node(name: &str, reads: &[&str], writes: &[&str]) -> TransformSpec {
    TransformSpec::new(name)
        .input(Input::new("in", "Customer").properties(reads))
        .output(Output::new("out", "Customer").properties(writes))
}

fn graph(specs: &[TransformSpec]) -> Result<Graph> {
    let head = Shop::new(0, Tuning::default()).world.head(MAIN)?;
    Graph::new(head.schema(), &specs.iter().collect::<Vec<_>>())
}

#[test]
fn edges_are_by_property() {
    let graph = graph(&[node("double", &["spent"], &["doubled"]), node("name", &[], &["name"]), spending_spec()]);
    let graph = graph.unwrap();
    assert_eq!(graph.order(), ["spending", "double", "name"]);
    let edge = Edge { from: "spending".into(), to: "double".into(), properties: vec!["Customer.spent".into()] };
    assert_eq!(graph.edges(), [edge]);
    assert_eq!(graph.downstream("spending"), ["double"]);

    let reached = graph.reaches("Payment.cents").unwrap();
    assert_eq!(reached.transforms, ["spending", "double"]);
    assert_eq!(reached.properties, ["Customer.spent", "Customer.doubled"]);
    let feeding = graph.feeds("Customer.doubled").unwrap();
    assert_eq!(feeding.transforms, ["spending", "double"]);
    assert!(feeding.properties.contains(&"Payment.cents".to_owned()));
    assert_eq!(graph.feeds("Customer.dobled").unwrap_err().hint.unwrap(), "did you mean 'Customer.doubled'?");
}

#[test]
fn a_cycle_shows_its_path() {
    let specs =
        [node("a", &["name"], &["spent"]), node("b", &["spent"], &["doubled"]), node("c", &["doubled"], &["name"])];
    let path = "a → [Customer.spent] → b → [Customer.doubled] → c → [Customer.name] → a";
    assert_eq!(graph(&specs).unwrap_err().message, format!("the transforms form a cycle: {path}"));
}

#[test]
fn a_property_has_one_writer() {
    let error = graph(&[spending_spec(), node("rival", &[], &["id", "spent"])]).unwrap_err();
    assert_eq!(error.message, "'spending' and 'rival' both write Customer.spent");
}

#[test]
fn names_stay_text_in_every_picture() {
    let graph = graph(&[node("a\"]\u{1b}[2J", &["name"], &["spent"]), node("b", &["spent"], &["doubled"])]).unwrap();
    assert!(graph.to_mermaid().contains("n0[\"a#34;#93;#27;#91;2J\"]\n"));
    assert!(graph.to_mermaid().contains("n0 -->|\"Customer.spent\"| n1\n"));
    assert!(graph.to_dot().contains(r#"n0 [label="a\"]\\u{1b}[2J", shape=box];"#));
    assert!(graph.to_text().contains("└─ feeds  b (Customer.spent)\n"));
    assert!(!graph.to_text().contains('\u{1b}'));
}

#[test]
fn many_transforms_of_one_type_keep_their_order_where_no_edge_decides() {
    let mut specs: Vec<_> = (0..200).map(|number| node(&number.to_string(), &[], &[])).collect();
    specs.extend([node("double", &["spent"], &["doubled"]), node("spend", &[], &["spent"])]);
    let expected = (0..200).map(|number| number.to_string()).chain(["spend".into(), "double".into()]);
    assert_eq!(graph(&specs).unwrap().order(), expected.collect::<Vec<_>>());
}
