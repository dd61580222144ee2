//! `onto quota`

use onto_model::Result;
use onto_model::records::{Quota, Resource};
use onto_service::World;

use crate::arguments::{Limit, size};
use crate::context::Context;
use crate::output::{Table, Tone, text};
use crate::report::json;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show each resource's use and limit
    Show,
    /// Set some limits and keep the others; "none" lifts one
    Set(Limits),
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Limits {
    /// The most branches, scenarios included
    #[arg(long, value_name = "N")]
    branches: Option<Limit>,
    /// The most releases
    #[arg(long, value_name = "N")]
    releases: Option<Limit>,
    /// The most entities on one branch
    #[arg(long, value_name = "N")]
    entities: Option<Limit>,
    /// The most bytes stored, such as 500MB or 2GiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    storage_bytes: Option<Limit>,
}

pub fn run(context: &Context, action: Action) -> Result<()> {
    let world = context.world()?;
    let quota = match action {
        Action::Show => world.quota()?,
        Action::Set(Limits { branches, releases, entities, storage_bytes }) => {
            let given = Resource::ALL.into_iter().zip([branches, releases, entities, storage_bytes]);
            world.set_quota(&given.filter_map(|(resource, limit)| Some((resource, limit?.0))).collect::<Vec<_>>())?
        }
    };
    show(context, world.as_ref(), &quota)
}

fn show(context: &Context, world: &dyn World, quota: &Quota) -> Result<()> {
    context.out.result(json::of(quota)?, || {
        let mut table = Table::new(["resource", "used", "limit"]).numbers([1, 2]);
        for resource in Resource::ALL {
            let (limit, used) = quota.of(resource);
            let amount = if resource == Resource::StorageBytes { text::bytes } else { text::number };
            let tone = if limit.is_some_and(|limit| used > limit) { Tone::Bad } else { Tone::Plain };
            let limit = limit.map_or(Tone::Faint.of("none"), |limit| amount(limit).into());
            table.row([resource.as_str().into(), tone.of(amount(used)), limit]);
        }
        context.out.table(table, "")?;
        let info = world.info()?;
        context.out.line([format!("World {} is ", info.name).into(), super::world::status(&info)])
    })
}
