//! The ref and time that a page shows, and the menu that changes them.

use std::sync::Arc;

use maud::{Markup, html};
use onto_model::records::{BranchInfo, BranchKind};
use onto_model::{CommitId, Result, Value};
use onto_service::{Data, MAIN, Snapshot, Versions};

use super::{Icon, menu, text};
use crate::link::Link;
use crate::visit::Visit;

/// A world at the `at` and `time` of an address.
pub struct At<'a> {
    visit: &'a Visit,
    /// The ref, without the time.
    pub name: &'a str,
    /// The state there.
    pub snapshot: Arc<dyn Snapshot>,
    /// The branch, if this is the head of one.
    pub branch: Option<BranchInfo>,
    time: Option<&'a str>,
}

impl<'a> At<'a> {
    /// Pins the state that the address names; by default, the head of `main`.
    pub fn read(visit: &'a Visit) -> Result<Self> {
        const TO_THE_MINUTE: usize = "2026-03-01T12:00".len();
        let (name, time) = (visit.params.get("at").unwrap_or(MAIN).trim(), visit.params.get("time"));
        let reference = match time {
            Some(time) if time.len() == TO_THE_MINUTE => format!("{name}@{time}:00"),
            Some(time) => format!("{name}@{time}"),
            None => name.to_owned(),
        };
        let snapshot = visit.world.snapshot(&reference)?;
        Ok(Self { visit, name, snapshot, branch: visit.world.branch(&reference).ok(), time })
    }

    /// The commit that is shown.
    pub fn commit(&self) -> CommitId {
        self.snapshot.commit().id
    }

    /// Another page at the same ref and time.
    pub fn link(&self, path: &str) -> Link {
        self.visit.link(path).with("at", self.name).with_some("time", self.time)
    }

    /// The page of an entity.
    pub fn entity_link(&self, type_name: &str, key: &[Value]) -> Link {
        self.link("/entity").with("type", type_name).with_some("key", key)
    }

    /// The branch on which the page offers to change values. Changes reach `main` by review.
    pub fn editable(&self) -> Option<&BranchInfo> {
        self.branch.as_ref().filter(|branch| branch.name != MAIN && branch.kind != BranchKind::Run)
    }

    /// Leads to `page`, which names no ref, at any other ref or time.
    pub fn picker(&self, page: &Link) -> Result<Markup> {
        let branches = branches(self.visit)?;
        let releases = self.visit.world.releases()?;
        let named = branches.iter().map(|branch| (icon(branch), &branch.name));
        let named = named.chain(releases.iter().map(|release| (Icon::Release, &release.name)));
        let shown = self.name.parse::<CommitId>().map_or_else(|_| text::shorten(self.name, 40), |id| id.short());
        let label = html! {
            (self.branch.as_ref().map_or(Icon::Clock, icon)) span.unseen { "Version: " } (shown)
            @if let Some(time) = self.time { span.muted { (text::shorten(&time.replace('T', " "), 30)) } }
        };
        let content = html! {
            nav.choices aria-label="Branches and releases" {
                @for (icon, name) in named {
                    a href=(page.with("at", name)) aria-current=[(name == self.name).then_some("true")] {
                        (icon) span { (name) }
                    }
                }
            }
            (page.form("stack", html! {
                label.field { "Branch, release or commit" input name="at" value=(self.name) required; }
                label.field { "As of (UTC)" input type="datetime-local" step="1" name="time" value=[self.time]; }
                button.button.primary { "View" }
            }))
        };
        Ok(menu(label, content))
    }

    /// Says so if this is a fixed state or a scenario, with the way onwards.
    pub fn banner(&self) -> Markup {
        let commit = self.snapshot.commit();
        html! {
            @match &self.branch {
                None => {
                    p.notice.accent {
                        "This is the state at " a href=(self.visit.commit_link(commit.id)) { (text::subject(&commit)) }
                        ", from " (text::time(commit.time)) "."
                    }
                }
                Some(branch) if branch.kind == BranchKind::Scenario => {
                    p.notice.accent {
                        "Changes here stay in this scenario until it is applied. "
                        a href=(self.visit.link("/scenario").with("name", &branch.name)) { "See its metrics" }
                    }
                }
                Some(_) => {}
            }
        }
    }
}

/// The branches and scenarios, `main` first and then the most lately changed. Those of runs are left out.
pub fn branches(visit: &Visit) -> Result<Vec<BranchInfo>> {
    let mut branches = visit.world.branches()?;
    branches.retain(|branch| branch.kind != BranchKind::Run);
    branches.sort_by_key(|branch| (branch.name != MAIN, std::cmp::Reverse(branch.updated_at)));
    Ok(branches)
}

/// The picture for a branch of its kind.
pub fn icon(branch: &BranchInfo) -> Icon {
    if branch.kind == BranchKind::Scenario { Icon::Scenario } else { Icon::Branch }
}
