//! A world's scenarios side by side, and starting a new one.

use maud::{Markup, html};
use onto_model::Result;
use onto_model::records::{BranchKind, Scenario, ScenarioStatus};
use onto_service::{Baseline, MAIN, Scenarios};

use crate::parts::{Icon, Tone, at, empty, heading, metrics, panel, problem, text};
use crate::visit::{Reply, Visit};

/// How many scenarios are compared unless the address chooses them, and at most.
const COMPARED: usize = 3;
const MOST_COMPARED: usize = 8;
const LISTED_CLOSED: usize = 10;

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    let mut scenarios = visit.world.scenarios(true)?;
    scenarios.sort_by_key(|scenario| std::cmp::Reverse(scenario.created_at));
    let (active, closed): (Vec<_>, Vec<_>) =
        scenarios.iter().partition(|scenario| scenario.status == ScenarioStatus::Active);
    let chosen: Vec<_> = visit.params.all("compare").collect();
    let names = active.iter().filter(|scenario| chosen.is_empty() || chosen.contains(&scenario.name.as_str()));
    let compared: Vec<_> = names
        .take(if chosen.is_empty() { COMPARED } else { MOST_COMPARED })
        .map(|scenario| scenario.branch.clone())
        .collect();
    let list = html! {
        @if active.is_empty() {
            (empty("No open scenarios", "Start one, change some values, and see how the metrics move."))
        }
        ul.list {
            @for scenario in &active {
                li {
                    @if active.len() > 1 {
                        input type="checkbox" name="compare" value=(scenario.name)
                            checked[compared.contains(&scenario.branch)]
                            aria-label={ "Compare " (scenario.name) };
                    } @else { (Icon::Scenario) }
                    (item(visit, scenario))
                }
            }
            @for scenario in closed.iter().take(LISTED_CLOSED) { li { (Icon::Scenario) (item(visit, scenario)) } }
        }
        @if active.len() > 1 {
            footer { span.muted.small { "Choose up to " (MOST_COMPARED) "." } button.button { "Compare" } }
        }
    };
    let body = html! {
        (heading("Scenarios", "Try a change on a copy of the data, and see what follows from it.", html! {}))
        div.columns {
            (panel("Scenarios", format!("{} open", active.len()), visit.link("/scenarios").form("", list)))
            (panel("New scenario", "", creation(visit)?))
        }
        @for scenario in active.iter().filter(|scenario| compared.contains(&scenario.branch)) {
            (super::scenario::freshness(visit, scenario))
        }
        @if !compared.is_empty() {
            @match visit.world.compare_scenarios(&compared, Baseline::Origin, &visit.monitor) {
                Ok(comparisons) => { (metrics::compared(&comparisons)?) }
                Err(error) => { (problem(&error)) }
            }
        }
    };
    Reply::page("Scenarios", body)
}

/// Starts a scenario.
pub fn create(visit: &Visit) -> Result<Reply> {
    let params = &visit.params;
    let source = params.get("source").unwrap_or(MAIN);
    let scenario = visit.world.create_scenario(params.text("name").trim(), source, params.text("description"))?;
    Reply::done(
        visit.link("/scenario").with("name", &scenario.branch),
        format!("Started {} from {source}.", scenario.name),
    )
}

fn item(visit: &Visit, scenario: &Scenario) -> Markup {
    html! {
        div.grow {
            @if scenario.status == ScenarioStatus::Active {
                a.subject href=(visit.link("/scenario").with("name", &scenario.branch)) { (scenario.name) }
            } @else { span.subject.muted { (scenario.name) } }
            p.muted.small {
                @if !scenario.description.is_empty() { (text::shorten(&scenario.description, 200)) " · " }
                "from " (scenario.source) " · " (scenario.creator) " · " (text::time(scenario.created_at))
            }
        }
        @match scenario.status {
            ScenarioStatus::Active => { (Tone::Accent.badge("Open")) }
            ScenarioStatus::Applied => { (Tone::Good.badge("Applied")) }
            ScenarioStatus::Discarded => { (Tone::Plain.badge("Discarded")) }
        }
    }
}

fn creation(visit: &Visit) -> Result<Markup> {
    let sources = at::branches(visit)?.into_iter().filter(|branch| branch.kind == BranchKind::Branch);
    Ok(visit.form(
        &visit.link("/scenarios/create"),
        html! {
            div.stack.padded {
                div.pair {
                    label.field { "Name" input name="name" required placeholder="higher-prices"; }
                    label.field {
                        "From"
                        select name="source" { @for branch in sources { option value=(branch.name) { (branch.name) } } }
                    }
                }
                label.field { "Question" input name="description" placeholder="What if prices rise by 5%?"; }
                button.button.primary { "Create scenario" }
                (visit.unless_writer("Starting a scenario"))
            }
        },
    ))
}
