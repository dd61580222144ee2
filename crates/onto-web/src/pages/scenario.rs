//! One scenario: its metrics beside the baseline, and recomputing, applying or discarding it.

use maud::{Markup, html};
use onto_model::records::{Scenario, ScenarioStatus};
use onto_model::{Error, ErrorKind, Result};
use onto_service::{Baseline, Scenarios, Transforms, Versions};

use super::{review, transforms};
use crate::link::Link;
use crate::parts::changes::Changes;
use crate::parts::conflicts::Sides;
use crate::parts::{empty, heading, menu, metrics, panel, problem, text};
use crate::visit::{Reply, Visit};

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    let scenario = open_scenario(visit)?;
    let head = visit.world.branch(&scenario.branch)?.head;
    let target = match visit.world.branch(&scenario.source) {
        Err(error) if error.kind == ErrorKind::NotFound => return without_source(visit, &scenario),
        source => source?.head,
    };
    let review_link =
        review::fixed_link(visit, Sides { source: &scenario.branch, target: &scenario.source }, head, target);
    let review = visit.world.review(head, target)?;
    let edit = visit.link("/data").with("at", &scenario.branch);
    let about = html! {
        @if !scenario.description.is_empty() { (scenario.description) " · " }
        "from " (scenario.source) " · " (scenario.creator) " · " (text::time(scenario.created_at))
    };
    let actions = html! {
        a.button href=(edit) { @if visit.may_write() { "Edit values" } @else { "Browse data" } }
        (discard_menu(visit, &scenario))
        (apply_menu(visit, &scenario, &review_link))
    };
    let body = html! {
        (heading(&scenario.name, about, actions))
        (freshness(visit, &scenario))
        @match visit.world.compare_scenarios(std::slice::from_ref(&scenario.branch), Baseline::Origin, &visit.monitor) {
            Ok(comparisons) => { (metrics::compared(&comparisons)?) }
            Err(error) => { (problem(&error)) }
        }
        @if review.ahead.is_empty() {
            (panel("Changes", "", empty("No changes yet", html! {
                a href=(edit) { "Open its data" } ", and change one entity or many at once."
            })))
        } @else {
            @let changes = Changes::new(visit, &review.diff, review_link)?;
            (changes.summary())
            (changes.values()?)
        }
    };
    Reply::page(format!("Scenario {}", scenario.name), body)
}

/// Runs the transforms that the scenario's changes have made stale.
pub fn recompute(visit: &Visit) -> Result<Reply> {
    let scenario = open_scenario(visit)?;
    let notice = transforms::run_on(visit, &scenario.branch, &[])?;
    Reply::done(visit.link("/scenario").with("name", &scenario.branch), notice)
}

/// Throws a scenario away.
pub fn discard(visit: &Visit) -> Result<Reply> {
    let scenario = open_scenario(visit)?;
    visit.world.discard_scenario(&scenario.branch)?;
    Reply::done(visit.link("/scenarios"), format!("Discarded {}.", scenario.name))
}

/// With its source deleted a scenario cannot be applied, but it can be merged elsewhere or discarded.
fn without_source(visit: &Visit, scenario: &Scenario) -> Result<Reply> {
    let next_step = html! {
        a href=(review::link(visit, &scenario.branch)) { "Review it against another branch" } ", or discard it."
    };
    let body = html! {
        (heading(&scenario.name, &scenario.description, discard_menu(visit, scenario)))
        section.panel { (empty(&format!("Its source, {}, has been deleted", scenario.source), next_step)) }
    };
    Reply::page(format!("Scenario {}", scenario.name), body)
}

fn open_scenario(visit: &Visit) -> Result<Scenario> {
    let scenario = visit.world.scenario(visit.params.required("name")?)?;
    if scenario.status == ScenarioStatus::Active {
        return Ok(scenario);
    }
    Err(Error::not_found(format!("scenario '{}' has been {}", scenario.name, scenario.status.as_str().to_lowercase()))
        .with_hint("start another one on the Scenarios tab"))
}

/// Warns if a scenario's metrics rest on stale values, and offers to recompute them.
pub fn freshness(visit: &Visit, scenario: &Scenario) -> Markup {
    stale_notice(visit, scenario).unwrap_or_else(|error| problem(&error))
}

fn stale_notice(visit: &Visit, scenario: &Scenario) -> Result<Markup> {
    let declared = visit.hosted.declared(&visit.world, &scenario.branch, &visit.monitor)?;
    let statuses = visit.world.status(&scenario.branch, &declared)?;
    let stale: Vec<_> = statuses.iter().filter(|status| status.stale).map(|status| status.transform.as_str()).collect();
    Ok(html! {
        @if !stale.is_empty() {
            div.notice.warn.row.spread {
                div {
                    p {
                        b {
                            "The metrics of " (scenario.name) " may be out of date."
                        } " Still to run: " (stale.join(", ")) "."
                    }
                    (visit.unless_writer("Recomputing"))
                }
                (visit.form(&visit.link("/scenario/recompute").with("name", &scenario.branch), html! {
                    button.button.primary { "Recompute" }
                }))
            }
        }
    })
}

fn apply_menu(visit: &Visit, scenario: &Scenario, review: &Link) -> Markup {
    menu(
        "Apply",
        visit.form(
            review,
            html! {
                div.stack {
                    p {
                        "This merges the changes below into " b { (scenario.source) }
                        ", recomputes what is stale, and closes the scenario."
                    }
                    button.button.primary { "Apply to " (scenario.source) }
                    a href=(review) { "Review it first" }
                    (visit.unless_writer("Applying"))
                }
            },
        ),
    )
}

fn discard_menu(visit: &Visit, scenario: &Scenario) -> Markup {
    menu(
        "Discard",
        visit.form(
            &visit.link("/scenario/discard").with("name", &scenario.branch),
            html! {
                div.stack {
                    p { "Its changes are thrown away. No other branch is touched." }
                    button.button.danger { "Discard scenario" }
                    (visit.unless_writer("Discarding"))
                }
            },
        ),
    )
}
