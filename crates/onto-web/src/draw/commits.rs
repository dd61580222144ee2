//! The commit graph: a lane for each line of work, beside rows of a fixed height.

use std::sync::Arc;

use maud::{Markup, html};
use onto_model::{Commit, CommitId};

/// The height of `.history li` in the stylesheet.
const ROW: usize = 52;
const LANE: usize = 16;
const COLOURS: usize = 6;

/// The commit that each lane leads down to.
struct Lanes(Vec<Option<CommitId>>);

impl Lanes {
    fn leading_to(&self, id: CommitId) -> Option<usize> {
        self.0.iter().position(|lane| *lane == Some(id))
    }

    /// The first lane is the trunk's alone.
    fn open(&mut self, id: CommitId) -> usize {
        let free = self.0.iter().skip(1).position(Option::is_none).map_or(self.0.len(), |free| free + 1);
        self.0.resize(self.0.len().max(free + 1), None);
        self.0[free] = Some(id);
        free
    }
}

/// The drawing for `commits`, children first, but for the first `skipped`. The history of `trunk` runs down the left.
pub fn graph(commits: &[Arc<Commit>], skipped: usize, trunk: CommitId) -> Markup {
    let x = |lane: usize| lane * LANE + LANE / 2;
    let (mut lanes, mut lines, mut dots) = (Lanes(vec![Some(trunk)]), Vec::new(), Vec::new());
    let mut trunk_began = false;
    for (index, commit) in commits.iter().enumerate() {
        let row = index.saturating_sub(skipped);
        let (top, middle, bottom) = (row * ROW, row * ROW + ROW / 2, (row + 1) * ROW);
        for (lane, to) in lanes.0.iter().enumerate().filter(|(lane, _)| *lane > 0 || trunk_began) {
            match to {
                Some(id) if *id == commit.id => {
                    lines.push((lane, curve((x(lane), top), (x(lanes.leading_to(*id).unwrap_or(lane)), middle))));
                }
                Some(_) => lines.push((lane, curve((x(lane), top), (x(lane), bottom)))),
                None => {}
            }
        }
        trunk_began |= commit.id == trunk;
        let own = lanes.leading_to(commit.id).unwrap_or_else(|| lanes.open(commit.id));
        lanes.0.iter_mut().for_each(|lane| _ = lane.take_if(|id| *id == commit.id));
        lanes.0[own] = commit.parents.first().copied();
        for (number, parent) in commit.parents.iter().enumerate() {
            let lane = if number == 0 { own } else { lanes.leading_to(*parent).unwrap_or_else(|| lanes.open(*parent)) };
            lines.push((lane, curve((x(own), middle), (x(lane), bottom))));
        }
        dots.push((own, middle, commit.parents.len() > 1));
        if index < skipped {
            (lines, dots) = (Vec::new(), Vec::new());
        }
    }
    let class = |lane: usize| format!("lane{}", if lane == 0 { 0 } else { 1 + (lane - 1) % (COLOURS - 1) });
    html! {
        svg.lanes width=(lanes.0.len() * LANE) height=(dots.len() * ROW) role="img" aria-label="Commit graph" {
            @for (lane, path) in lines { path class=(class(lane)) d=(path) {} }
            @for (lane, y, is_merge) in dots {
                circle class={ (class(lane)) @if is_merge { " merge" } } cx=(x(lane)) cy=(y) r="4" {}
            }
        }
    }
}

fn curve((x1, y1): (usize, usize), (x2, y2): (usize, usize)) -> String {
    let y = y1.midpoint(y2);
    format!("M{x1} {y1}C{x1} {y} {x2} {y} {x2} {y2}")
}
