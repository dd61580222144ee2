//! The transforms that the server hosts: their graph, and running them now.

use std::sync::Arc;

use maud::{Markup, html};
use onto_model::Result;
use onto_model::records::{RunMode, RunStatus};
use onto_service::{Graph, RunOptions, Status, Transform, TransformResult, Transforms};

use super::runs;
use crate::draw::diagram::{self, Arrow, Node};
use crate::link::Link;
use crate::parts::at::At;
use crate::parts::{Tone, empty, heading, panel, problem, text};
use crate::visit::{Reply, Visit};

/// How far back to look for a transform's last run on one branch.
const SEARCHED_RUNS: usize = 50;
const DRAWN_WRITES: usize = 3;

/// One transform as it stands on the page's branch.
struct Standing {
    transform: Arc<dyn Transform>,
    status: Status,
    /// The error of its last run, if that failed and it still has work to do.
    failure: Option<String>,
}

impl Standing {
    fn state(&self) -> (Tone, &'static str) {
        match (&self.failure, self.status.stale) {
            (Some(_), _) => (Tone::Bad, "Failed"),
            (None, true) => (Tone::Warn, "Stale"),
            (None, false) => (Tone::Good, "Fresh"),
        }
    }
}

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    let at = At::read(visit)?;
    let body = html! {
        (heading("Transforms", "Code that derives values from other values.", at.picker(&visit.link("/transforms"))?))
        @match hosted(visit, &at) { Ok(panels) => { (panels) } Err(error) => { (problem(&error)) } }
        (runs::history(visit, &at)?)
    };
    Reply::page("Transforms", body)
}

/// Runs the transform that the form names, or all that are stale.
pub fn run(visit: &Visit) -> Result<Reply> {
    let branch = visit.params.required("at")?;
    let names: Vec<_> = visit.params.all("transform").map(String::from).collect();
    Reply::done(visit.link("/transforms").with("at", branch), run_on(visit, branch, &names)?)
}

/// Runs hosted transforms on a branch, and says what happened. A run that fails is an error.
pub fn run_on(visit: &Visit, branch: &str, names: &[String]) -> Result<String> {
    let options = RunOptions { monitor: visit.monitor.clone(), ..RunOptions::default() };
    let results = visit.hosted.run(&visit.world, branch, names, &options)?;
    let results = results.into_iter().map(TransformResult::into_result).collect::<Result<Vec<_>>>()?;
    let ran: Vec<_> = results
        .iter()
        .filter(|result| result.mode != RunMode::UpToDate)
        .map(|result| result.transform.as_str())
        .collect();
    Ok(if ran.is_empty() { "Everything was up to date.".into() } else { format!("Ran {}.", ran.join(", ")) })
}

fn hosted(visit: &Visit, at: &At) -> Result<Markup> {
    let commit = at.commit().to_string();
    let declared = visit.hosted.declared(&visit.world, &commit, &visit.monitor)?;
    if declared.is_empty() {
        let next_step =
            html! { "To see and run them here, start the server with " code { "--transforms WORLD=FOLDER" } "." };
        return Ok(html! { section.panel { (empty("This server hosts no transforms for this world", next_step)) } });
    }
    let mut standings = Vec::new();
    for status in visit.world.status(&commit, &declared)? {
        let Some(transform) = declared.iter().find(|transform| transform.spec().name == status.transform) else {
            continue;
        };
        let last =
            visit.world.runs(Some(&status.transform), SEARCHED_RUNS)?.into_iter().find(|run| run.branch == at.name);
        let failure =
            last.filter(|run| run.status == RunStatus::Failed && status.stale).map(|run| run.error.unwrap_or_default());
        standings.push(Standing { transform: transform.clone(), status, failure });
    }
    let action = at.branch.as_ref().map(|branch| visit.link("/transforms/run").with("at", &branch.name));
    let run_all = html! {
        (visit.unless_writer("Running"))
        @if let Some(action) = &action { (visit.form(action, html! { button.button.primary { "Run what is stale" } })) }
    };
    Ok(panel(
        "Dependencies",
        run_all,
        html! {
            (drawing(at, &visit.world.graph(&commit, &declared)?, &standings))
            ul.list { @for standing in &standings { (item(visit, standing, action.as_ref())) } }
        },
    ))
}

fn drawing(at: &At, graph: &Graph, standings: &[Standing]) -> Markup {
    let described = graph.nodes();
    let node = |standing: &Standing| {
        let (name, (tone, state)) = (&standing.status.transform, standing.state());
        let writes = described.iter().find(|node| node.name == *name).map_or(&[][..], |node| &node.writes);
        let unlisted = writes.len().saturating_sub(DRAWN_WRITES);
        let lines =
            writes.iter().take(DRAWN_WRITES).cloned().chain((unlisted > 0).then(|| format!("and {unlisted} more")));
        let lines = lines.map(|line| (line, String::new())).collect();
        Node { title: name.clone(), note: state.into(), lines, tone, link: at.link("/transforms").with("runs", name) }
    };
    let position = |name: &str| standings.iter().position(|standing| standing.status.transform == name);
    let arrows = graph.edges().into_iter().filter_map(|edge| {
        Some(Arrow {
            from: position(&edge.from)?,
            line: None,
            to: position(&edge.to)?,
            label: edge.properties.join(", "),
        })
    });
    diagram::draw(
        "Transforms, with what each writes",
        &standings.iter().map(node).collect::<Vec<_>>(),
        &arrows.collect::<Vec<_>>(),
    )
}

fn item(visit: &Visit, standing: &Standing, action: Option<&Link>) -> Markup {
    let (spec, (tone, state)) = (standing.transform.spec(), standing.state());
    html! {
        li {
            div.grow {
                p {
                    b { (spec.name) } " " (tone.badge(state)) " "
                    @if let Some(schedule) = &spec.schedule { code.chip title="Schedule" { (schedule) } }
                }
                p.muted.small {
                    @if !spec.description.is_empty() { (spec.description) " · " }
                    (text::sentence(&standing.status.reason))
                }
                @if let Some(failure) = &standing.failure {
                    p.small.ink.bad { (text::shorten(failure.lines().next().unwrap_or_default(), 300)) }
                }
            }
            @if let Some(action) = action {
                (visit.form(&action.with("transform", &spec.name), html! {
                    button.button aria-label={ "Run now: " (spec.name) } { "Run now" }
                }))
            }
        }
    }
}
