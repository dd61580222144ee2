//! The history of runs, on the transforms page.

use maud::{Markup, html};
use onto_model::Result;
use onto_model::records::{RunRecord, RunStatus};
use onto_service::Transforms;

use crate::parts::at::At;
use crate::parts::{Tone, empty, pager, panel, table, text};
use crate::visit::Visit;

const PAGE_RUNS: usize = 20;
const OUTPUT_CHARACTERS: usize = 20_000;

/// A page of runs on all branches: of the transform that the address names, or else of all.
pub fn history(visit: &Visit, at: &At) -> Result<Markup> {
    let (only, range) = (visit.params.get("runs"), visit.params.page_range(PAGE_RUNS)?);
    let all = visit.world.runs(only, range.end + 1)?;
    let shown = all.get(range.start..range.end.min(all.len())).unwrap_or_default();
    let aside = html! {
        @if let Some(name) = only { a.chip.accent href=(at.link("/transforms")) title="Show all runs" { (name) " ×" } }
        @else { "All branches" }
    };
    if all.is_empty() {
        return Ok(panel(
            "Runs",
            aside,
            empty(
                "No runs yet",
                html! { "Runs appear here whether they start on this page or with " code { "onto run" } "." },
            ),
        ));
    }
    Ok(panel(
        "Runs",
        aside,
        html! {
            (table::scrolling("Runs", "grid", html! {
                thead {
                    tr {
                        @for name in ["Transform", "Result", "Branch", "Started", "Mode"] { th scope="col" { (name) } }
                        @for name in ["Computed", "Changed", "Took"] { th.number scope="col" { (name) } }
                    }
                }
                @for run in shown { (run_rows(visit, run)) }
            }))
            (pager(&at.link("/transforms").with_some("runs", only), &range, shown.len(), None, all.len() > range.end))
        },
    ))
}

fn run_rows(visit: &Visit, run: &RunRecord) -> Markup {
    let changed = text::number(run.added + run.modified + run.deleted);
    html! {
        tbody.run {
            tr {
                th scope="row" { (run.transform) }
                td {
                    @match run.status {
                        RunStatus::Success => { (Tone::Good.badge("Succeeded")) }
                        RunStatus::Failed => { (Tone::Bad.badge("Failed")) }
                        RunStatus::Running => { (Tone::Accent.badge("Running")) }
                    }
                }
                td { (run.branch) }
                td { (text::time(run.started_at)) }
                td title=(run.reason) { (run.mode.as_str().replace('_', " ")) }
                td.number { (text::number(run.processed_count)) }
                td.number {
                    @if let Some(commit) = run.commit { a href=(visit.commit_link(commit)) { (changed) } }
                    @else { (changed) }
                }
                td.number { (format!("{:.2} s", run.duration_seconds)) }
            }
            @if run.error.is_some() || !run.output.is_empty() {
                tr {
                    td.log colspan="8" {
                        @if let Some(error) = &run.error { pre.bad { (text::shorten(error, OUTPUT_CHARACTERS)) } }
                        @if !run.output.is_empty() {
                            details.past {
                                summary { "Output" } pre.plain { (text::shorten(&run.output, OUTPUT_CHARACTERS)) }
                            }
                        }
                    }
                }
            }
        }
    }
}
