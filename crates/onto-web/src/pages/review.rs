//! What a branch would bring to its target, and merging it.

use axum::http::StatusCode;
use maud::{Markup, html};
use onto_gateway::http_status;
use onto_model::merge::{MergeOptions, MergeOutcome, Resolution};
use onto_model::records::{BranchInfo, BranchKind};
use onto_model::{CommitId, ErrorKind, Result};
use onto_service::{MAIN, Review, RunOptions, Scenarios, Versions};

use crate::layout::Page;
use crate::link::Link;
use crate::parts::changes::{self, Changes};
use crate::parts::conflicts::{self, Sides};
use crate::parts::{Tone, at, commit_line, empty, heading, menu, panel, problem, text};
use crate::visit::{Reply, Visit};

/// Up to this many changed entities, the first page looks for conflicts itself.
const CHECKED_AT_ONCE: u64 = 5_000;
const LISTED_COMMITS: usize = 50;

/// The review of a branch as it is now.
pub fn link(visit: &Visit, branch: &str) -> Link {
    visit.link("/review").with("branch", branch)
}

/// The review of a branch at `source` against another at `target`. A form that is sent there merges just those.
pub fn fixed_link(visit: &Visit, sides: Sides, source: CommitId, target: CommitId) -> Link {
    link(visit, sides.source).with("into", sides.target).with("source", source).with("target", target)
}

/// The branch that a branch was made from, if that still exists, and else `main`.
pub fn usual_target(visit: &Visit, branch: &BranchInfo) -> Result<BranchInfo> {
    branch
        .source
        .as_ref()
        .and_then(|source| visit.world.branch(source).ok())
        .map_or_else(|| visit.world.branch(MAIN), Ok)
}

/// The page.
pub fn show(visit: &Visit) -> Result<Reply> {
    Proposal::read(visit)?.page(None, &[]).map(Reply::Page)
}

/// Merges the commits that were reviewed, or shows the review again with what stands in the way.
pub fn merge(visit: &Visit) -> Result<Reply> {
    let proposal = Proposal::read(visit)?;
    let options = MergeOptions {
        expected_source: Some(visit.params.required_commit("source")?),
        expected_target: Some(visit.params.required_commit("target")?),
        ..conflicts::read_options(visit)?
    };
    let Sides { source, target } = proposal.sides();
    let (status, attempt) = match proposal.land(&options) {
        Ok(MergeOutcome { merged: true, commit, .. }) => {
            let next = commit
                .map_or_else(|| visit.link("/reviews"), |commit| visit.commit_link(commit.id).with("branch", target));
            return Reply::done(next, format!("Merged {source} into {target}."));
        }
        Ok(conflicted) => (StatusCode::CONFLICT, Ok(conflicted)),
        Err(error) if error.kind == ErrorKind::Conflict => (http_status(&error), Err(error)),
        Err(error) => return Err(error),
    };
    Ok(Reply::Page(Page { status, ..Proposal::read(visit)?.page(Some(attempt), &options.resolutions)? }))
}

/// Two branches as they are now, and the commit of each that is under review.
struct Proposal<'a> {
    visit: &'a Visit,
    branch: BranchInfo,
    into: BranchInfo,
    source: CommitId,
    target: CommitId,
}

impl<'a> Proposal<'a> {
    fn read(visit: &'a Visit) -> Result<Self> {
        let params = &visit.params;
        let branch = visit.world.branch(params.required("branch")?)?;
        let into = params.get("into").map_or_else(|| usual_target(visit, &branch), |name| visit.world.branch(name))?;
        let (source, target) =
            (params.commit("source")?.unwrap_or(branch.head), params.commit("target")?.unwrap_or(into.head));
        Ok(Self { visit, branch, into, source, target })
    }

    fn sides(&self) -> Sides<'_> {
        Sides { source: &self.branch.name, target: &self.into.name }
    }

    fn link(&self) -> Link {
        fixed_link(self.visit, self.sides(), self.source, self.target)
    }

    /// Merging a scenario into its source applies it.
    fn applies_scenario(&self) -> bool {
        self.branch.kind == BranchKind::Scenario && self.branch.source.as_ref() == Some(&self.into.name)
    }

    fn land(&self, options: &MergeOptions) -> Result<MergeOutcome> {
        let Visit { world, hosted, monitor, .. } = self.visit;
        if !self.applies_scenario() {
            return world.merge(&self.branch.name, &self.into.name, options);
        }
        let transforms = hosted.load(world, &self.branch.name, monitor)?;
        let run = RunOptions { monitor: monitor.clone(), ..RunOptions::default() };
        Ok(world.apply_scenario(&self.branch.name, options, &transforms, &run)?.merge)
    }

    /// `attempt` is a merge that has just failed, with the answers in `settled`.
    fn page(&self, attempt: Option<Result<MergeOutcome>>, settled: &[Resolution]) -> Result<Page> {
        let (visit, Sides { source, target }) = (self.visit, self.sides());
        let review = visit.world.review(self.source, self.target)?;
        let changes = Changes::new(visit, &review.diff, self.link())?;
        let title = html! { (source) " " span.muted { "into" } " " (target) };
        let about = if self.branch.description.is_empty() {
            format!("A branch by {}", self.branch.creator)
        } else {
            self.branch.description.clone()
        };
        let actions =
            html! { a.button href=(visit.link("/data").with("at", source)) { "Browse data" } (self.targets()?) };
        let moved = self.moved(attempt.is_some());
        let body = html! {
            (heading(title, about, actions))
            @if let Some(moved) = &moved { (moved) }
            @if review.ahead.is_empty() {
                section.panel { (empty("Nothing to merge", format!("{target} has every commit of {source} already."))) }
            } @else {
                div.columns { div.stack.wide { (changes.summary()) } (self.commits(&review)) }
                @if moved.is_none() {
                    div id="merge" data-late {
                        (self.merge_panel(attempt.or_else(|| self.check(&review, &changes)), settled))
                    }
                }
                (changes.values()?)
            }
        };
        Ok(Page::new(format!("Review {source}"), body))
    }

    /// How the merge would end; `None` if that is not known yet.
    fn check(&self, review: &Review, changes: &Changes) -> Option<Result<MergeOutcome>> {
        if !review.diverged {
            return Some(Ok(MergeOutcome { merged: true, ..MergeOutcome::default() }));
        }
        let is_quick = changes.entities().is_some_and(|count| count <= CHECKED_AT_ONCE);
        let monitor = self.visit.monitor.clone();
        let options =
            MergeOptions { dry_run: true, expected_target: Some(self.target), monitor, ..MergeOptions::default() };
        (self.visit.may_write() && (is_quick || changes::is_thorough(self.visit)))
            .then(|| self.visit.world.merge(&self.source.to_string(), &self.into.name, &options))
    }

    fn moved(&self, was_refused: bool) -> Option<Markup> {
        let sides = [(&self.branch, self.source), (&self.into, self.target)];
        let moved: Vec<_> = sides.into_iter().filter(|(branch, reviewed)| branch.head != *reviewed).collect();
        (!moved.is_empty()).then(|| {
            html! {
                div.notice.warn.row.spread role="alert" {
                    p {
                        @if was_refused { b { "Nothing was merged. " } }
                        @for (branch, reviewed) in moved {
                            (branch.name) " has moved from " code { (reviewed.short()) } " to "
                            code { (branch.head.short()) } " since this review. "
                        }
                    }
                    a.button href=(link(self.visit, &self.branch.name).with("into", &self.into.name)) {
                        "Review the latest"
                    }
                }
            }
        })
    }

    fn merge_panel(&self, outcome: Option<Result<MergeOutcome>>, settled: &[Resolution]) -> Markup {
        let (visit, sides) = (self.visit, self.sides());
        let (title, verb) = if self.applies_scenario() { ("Apply", "Apply to") } else { ("Merge", "Merge into") };
        let verdict = match &outcome {
            Some(Ok(outcome)) if outcome.merged => Tone::Good.badge("No conflicts"),
            Some(Ok(outcome)) => Tone::Warn.badge(text::count(outcome.conflict_count, "conflict", "conflicts")),
            Some(Err(_)) => Tone::Bad.badge("Cannot be merged"),
            None if visit.may_write() => changes::pending(&self.link(), "Look for conflicts"),
            None => html! {},
        };
        let is_invalid = matches!(&outcome, Some(Err(error)) if error.kind == ErrorKind::Validation);
        let fixed = html! { "Exactly " code { (self.source.short()) } " onto " code { (self.target.short()) } };
        panel(
            html! { (title) " " (verdict) },
            fixed,
            visit.form(
                &self.link(),
                html! {
                    @match &outcome {
                        Some(Ok(outcome)) if !outcome.merged => { (conflicts::controls(outcome, sides, settled)) }
                        Some(Err(error)) => { div.padded { (problem(error)) } }
                        _ => {}
                    }
                    div.submit {
                        input name="message" value=[visit.params.get("message")] aria-label="Commit message"
                            placeholder="Commit message (optional)";
                        button.button.primary disabled[is_invalid] { (verb) " " (sides.target) }
                        (visit.unless_writer("Merging"))
                    }
                },
            ),
        )
    }

    fn commits(&self, review: &Review) -> Markup {
        panel(
            "Commits",
            text::number(review.ahead.len() as u64),
            html! {
                ol.list.bounded.low {
                    @for commit in review.ahead.iter().take(LISTED_COMMITS) {
                        li {
                            (commit_line(commit, &self.visit.commit_link(commit.id).with("branch", &self.branch.name)))
                        }
                    }
                }
            },
        )
    }

    fn targets(&self) -> Result<Markup> {
        let others = at::branches(self.visit)?.into_iter().filter(|other| other.name != self.branch.name);
        Ok(menu(
            "Change target",
            html! {
                nav.choices aria-label="Targets" {
                    @for other in others {
                        a href=(link(self.visit, &self.branch.name).with("into", &other.name))
                            aria-current=[(other.name == self.into.name).then_some("true")] {
                            (at::icon(&other)) span { (other.name) }
                        }
                    }
                }
            },
        ))
    }
}
