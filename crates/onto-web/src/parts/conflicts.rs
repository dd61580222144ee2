//! The form in which conflicts are settled, and reading its answers.

use maud::{Markup, html};
use onto_model::merge::{Choice, Conflict, ConflictKind, MergeOptions, MergeOutcome, Resolution};
use onto_model::{Error, Key, Result, Value};
use serde::de::DeserializeOwned;

use super::text;
use crate::visit::Visit;

/// The conflicts on one page. The answers so far travel with the form, and the next ones follow.
const SHOWN: usize = 100;
const VALUE_CHARACTERS: usize = 1_000;

/// A conflict's type, key and property.
type Subject = (String, Key, Option<String>);

/// What people call the two sides.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    /// Where the changes come from.
    pub source: &'a str,
    /// The branch that they go to.
    pub target: &'a str,
}

/// The options that a submitted form stands for.
pub fn read_options(visit: &Visit) -> Result<MergeOptions> {
    let params = &visit.params;
    let mut resolutions: Vec<Resolution> = params.get("settled").map(from_json).transpose()?.unwrap_or_default();
    for (number, subject) in params.all("conflict").take(SHOWN).enumerate() {
        let (type_name, key, property): Subject = from_json(subject)?;
        let choice = match params.text(&format!("take{number}")) {
            "source" => Choice::Source,
            "target" => Choice::Target,
            "value" => Choice::Value(params.get(&format!("value{number}")).into()),
            _ => continue,
        };
        resolutions.push(Resolution { type_name, key, property, choice });
    }
    Ok(MergeOptions {
        resolutions,
        strategy: params.get("rest").map(str::parse).transpose()?.unwrap_or_default(),
        message: params.get("message").map(Into::into),
        monitor: visit.monitor.clone(),
        ..MergeOptions::default()
    })
}

/// The controls for the open conflicts of `outcome`. `settled` are the answers that were given before.
pub fn controls(outcome: &MergeOutcome, sides: Sides, settled: &[Resolution]) -> Markup {
    let unshown = outcome.conflict_count.saturating_sub(SHOWN as u64);
    html! {
        input type="hidden" name="settled" value=(to_json(&settled));
        div.conflicts {
            div.row.spread {
                p {
                    "Choose what " b { (sides.target) } " should hold."
                    @if !settled.is_empty() {
                        " Your " (text::count(settled.len(), "earlier choice is", "earlier choices are")) " kept."
                    }
                }
                @if outcome.conflict_count > 1 {
                    div.row {
                        button.button type="button" data-choose="source" { "All from source" }
                        button.button type="button" data-choose="target" { "All from target" }
                    }
                }
            }
            @for (number, conflict) in outcome.conflicts.iter().take(SHOWN).enumerate() {
                (one(number, conflict, sides))
            }
            @if unshown > 0 {
                label.field {
                    "For the other " (text::count(unshown, "conflict", "conflicts"))
                    select name="rest" {
                        option value="" { "Show me the next ones" }
                        option value="source_wins" { "Take all from " (sides.source) }
                        option value="target_wins" { "Take all from " (sides.target) }
                    }
                }
            }
        }
    }
}

fn one(number: usize, conflict: &Conflict, sides: Sides) -> Markup {
    let take = format!("take{number}");
    let why = match conflict.kind {
        ConflictKind::Cell => "both sides changed this value",
        ConflictKind::AddAdd => "both sides added this entity",
        ConflictKind::DeleteModify => "one side deleted what the other changed",
        ConflictKind::DropModify => "one side dropped what the other changed",
        ConflictKind::Schema => "both sides changed this definition",
    };
    let choices =
        [("source", "Source", sides.source, &conflict.source), ("target", "Target", sides.target, &conflict.target)];
    html! {
        fieldset.conflict {
            legend {
                b { (conflict.type_name) @if !conflict.key.is_empty() { " " (text::key(&conflict.key)) } }
                @if let Some(property) = &conflict.property { " · " (property) }
                " " span.muted.small { (why) }
            }
            input type="hidden" name="conflict"
                value=(to_json(&(&conflict.type_name, &conflict.key, &conflict.property)));
            div.options {
                div.option.base { span.caption { "Base" } (side(conflict, &conflict.base)) }
                @for (choice, caption, name, value) in choices {
                    label.option {
                        span.caption { input type="radio" name=(take) value=(choice) required; (caption) " · " (name) }
                        (side(conflict, value))
                    }
                }
                @if matches!(conflict.kind, ConflictKind::Cell | ConflictKind::AddAdd) && conflict.property.is_some() {
                    div.option {
                        label.caption { input type="radio" name=(take) value="value"; "Another value" }
                        input name={ "value" (number) } aria-label="The other value" placeholder="null" data-own-value;
                    }
                }
            }
        }
    }
}

fn side(conflict: &Conflict, value: &Value) -> Markup {
    html! {
        @match (value, &conflict.property) {
            (Value::Null, None) => { span.absent { "does not exist" } }
            (Value::Map(cells), None) => {
                @for (name, cell) in cells { span { span.muted { (name) " " } (text::value(cell, VALUE_CHARACTERS)) } }
            }
            _ => { (text::value(value, VALUE_CHARACTERS)) }
        }
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|_| Error::invalid("the form's conflicts are damaged").with_hint("reload the review"))
}
