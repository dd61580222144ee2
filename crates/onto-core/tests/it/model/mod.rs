//! Random sequences of everything that a world can do, against a simple model held in memory.
//!
//! `ONTO_TEST_SCALE` multiplies the number of sequences, and `ONTO_TEST_SEED` runs one alone. A failing sequence is
//! shortened before it is shown.

mod checks;
mod edits;
mod evolve;
mod graph;
mod kind;
mod merge;
mod session;
mod state;
mod upkeep;
mod versions;
mod writes;

use std::collections::BTreeMap;
use std::fmt::Debug;

use session::Session;

use crate::site::Site;
use crate::support::scale;

const SEQUENCES: u64 = 2;
const STEPS: u64 = 120;

/// The most replays that are spent on shortening one failure.
const REPLAYS: usize = 60;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// How often each kind of thing happened.
type Counts = BTreeMap<&'static str, u64>;

fn same<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Outcome {
    if found == expected {
        return Ok(());
    }
    Err(format!("{what}:\n  the store has {found:?}\n  the model has {expected:?}").into())
}

/// Each step draws from a generator of its own, so that leaving one out disturbs the others little.
fn replay(site: Site, seed: u64, steps: &[u64]) -> Result<Counts, (usize, String)> {
    let mut session = Session::start(site, seed).map_err(|error| (0, error.to_string()))?;
    for (done, step) in steps.iter().enumerate() {
        session.step(seed << 32 | step).map_err(|error| (done + 1, session.describe(&*error)))?;
    }
    session.finish().map_err(|error| (steps.len(), session.describe(&*error)))?;
    Ok(session.counts)
}

fn shorten(new_site: fn() -> Site, seed: u64, mut steps: Vec<u64>, mut report: String) -> String {
    let (mut span, mut start) = (steps.len().div_ceil(2), 0);
    for _ in 0..REPLAYS {
        if start >= steps.len() {
            (span, start) = (span / 2, 0);
        }
        if span == 0 {
            break;
        }
        let mut shorter = steps.clone();
        shorter.drain(start..steps.len().min(start + span));
        match replay(new_site(), seed, &shorter) {
            Ok(_) => start += span,
            Err((needed, failure)) => (steps, report) = (shorter[..needed].to_vec(), failure),
        }
    }
    report
}

#[test]
fn random_histories_match_the_model() {
    let wanted = ["merges with conflicts", "merges from several bases", "refused writes", "reverts", "files collected"];
    check_sequences(Site::folder, 0..SEQUENCES * scale(), STEPS, &wanted);
}

#[test]
fn random_histories_match_the_model_on_a_shared_store() {
    if Site::can_share() {
        // Thresholds this low make every step many requests.
        let steps = if scale() == 1 { STEPS / 6 } else { STEPS };
        check_sequences(Site::shared, 1..1 + scale(), steps, &["files collected", "reopenings"]);
    }
}

/// The sequences must between them come to each of the `wanted` events.
fn check_sequences(new_site: fn() -> Site, seeds: std::ops::Range<u64>, steps: u64, wanted: &[&str]) {
    let alone = std::env::var("ONTO_TEST_SEED").ok().map(|text| text.parse::<u64>().unwrap());
    let seeds = alone.map_or(seeds, |seed| seed..seed + 1);
    let steps: Vec<u64> = (0..steps).collect();
    let mut total = Counts::new();
    for seed in seeds {
        match replay(new_site(), seed, &steps) {
            Ok(counts) => counts.into_iter().for_each(|(what, count)| *total.entry(what).or_default() += count),
            Err((needed, report)) => {
                panic!("seed {seed}\n{}", shorten(new_site, seed, steps[..needed].to_vec(), report))
            }
        }
    }
    println!("{total:#?}");
    for what in wanted.iter().filter(|_| alone.is_none()) {
        assert!(total.get(what).is_some_and(|count| *count > 0), "the sequences had no {what}");
    }
}
