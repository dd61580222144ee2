//! The transforms that the operator has given the server, which are the only code that it runs.

mod entry;
mod process;
mod schedule;

use std::sync::Arc;
use std::time::Duration;

use onto_model::records::Role;
use onto_model::{Error, Monitor, Result};
use onto_service::lending::{Greeting, Link, Offer, Origin, StandIn};
use onto_service::{EmbeddedWorld, RunOptions, Transform, TransformResult, Transforms, World};

use entry::{Entry, Known};
use process::Process;

const LOCK_POLL: Duration = Duration::from_millis(20);

/// The folders of `--transforms`, each for one world. Every call blocks.
///
/// The code is loaded and computed in a process of its own, which ends with the run.
#[derive(Clone, Default)]
pub struct Hosted {
    entries: Arc<[Entry]>,
    command: Arc<[String]>,
}

impl Hosted {
    /// Each flag is `WORLD=PATH`. `command`, with a path as one more argument, starts a process that holds its code.
    pub fn new(flags: &[String], command: Vec<String>) -> Result<Self> {
        let entries = flags.iter().map(|flag| Entry::parse(flag)).collect::<Result<Vec<_>>>()?;
        let mut seen = std::collections::HashSet::new();
        if let Some(again) = entries.iter().find(|entry| !seen.insert(&entry.world)) {
            return Err(Error::invalid(format!("--transforms names the world {} twice", again.world))
                .with_hint("put its transforms in one folder"));
        }
        Ok(Self { entries: entries.into(), command: command.into() })
    }

    /// Whether the operator gave this world any transforms.
    pub fn serves(&self, world: &EmbeddedWorld) -> Result<bool> {
        Ok(self.entry(world)?.is_some())
    }

    /// The world's transforms, for their declarations, status and graph. They cannot compute.
    pub fn declared(&self, world: &EmbeddedWorld, at: &str, monitor: &Monitor) -> Result<Vec<Arc<dyn Transform>>> {
        let Some(entry) = self.entry(world)? else { return Ok(Vec::new()) };
        let greeting = greeting(world, at)?;
        // Held while loading, so that many readers at once start one process.
        let mut known = loop {
            match entry.known.try_lock_for(LOCK_POLL) {
                Some(known) => break known,
                None => monitor.check()?,
            }
        };
        let stamp = entry.stamp();
        let offers = match known.as_ref().filter(|known| known.stamp == stamp && known.schema == greeting.schema) {
            Some(known) => known.offers.clone(),
            None => self.start(entry, &greeting, monitor)?.0,
        };
        let transforms = StandIn::for_each(&offers, None);
        *known = Some(Known { stamp, schema: greeting.schema, offers });
        transforms
    }

    /// The world's transforms as their files are now, ready for one run. Their process ends when they are dropped.
    pub fn load(&self, world: &EmbeddedWorld, at: &str, monitor: &Monitor) -> Result<Vec<Arc<dyn Transform>>> {
        world.core(Role::Writer)?;
        let Some(entry) = self.entry(world)? else { return Ok(Vec::new()) };
        let (greeting, stamp) = (greeting(world, at)?, entry.stamp());
        let (offers, link) = self.start(entry, &greeting, monitor)?;
        let transforms = StandIn::for_each(&offers, Some(&link));
        if let Some(mut known) = entry.known.try_lock() {
            *known = Some(Known { stamp, schema: greeting.schema, offers });
        }
        transforms
    }

    /// Runs the named transforms, or all that are stale, on any branch and as the world's caller.
    pub fn run(
        &self,
        world: &EmbeddedWorld,
        branch: &str,
        names: &[String],
        options: &RunOptions,
    ) -> Result<Vec<TransformResult>> {
        let transforms = self.load(world, branch, &options.monitor)?;
        if transforms.is_empty() {
            return Err(Error::not_found(format!("the server has no transforms for world '{}'", world.name()))
                .with_hint("its operator adds them with `onto serve --transforms WORLD=PATH`"));
        }
        world.run_all(branch, &transforms, names, options)
    }

    fn entry(&self, world: &EmbeddedWorld) -> Result<Option<&Entry>> {
        let info = world.core(Role::Reader)?.info()?;
        Ok(self.entries.iter().find(|entry| entry.world.is(&info)))
    }

    fn start(&self, entry: &Entry, greeting: &Greeting, monitor: &Monitor) -> Result<(Vec<Offer>, Link)> {
        let link = Link::new(Arc::new(Process::start(&self.command, &entry.path)?));
        link.say(greeting, monitor)?;
        Ok((link.hear::<Result<Vec<Offer>>>(monitor)??, link))
    }
}

fn greeting(world: &EmbeddedWorld, at: &str) -> Result<Greeting> {
    let core = world.core(Role::Reader)?;
    Ok(Greeting { origin: Origin::of(core), schema: core.snapshot(at)?.schema().clone() })
}
