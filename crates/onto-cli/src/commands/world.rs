//! `onto world`

use onto_model::records::{Suspension, WorldInfo, WorldStatus};
use onto_model::{ErrorKind, Result, Value};
use onto_service::World;

use crate::arguments::Limit;
use crate::context::Context;
use crate::output::{Span, Table, Tone, text};
use crate::report::json;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a world with an empty main branch, and the store if there is none
    Create {
        /// Its name
        name: String,
        /// What it is for
        #[arg(long, short, default_value = "", hide_default_value = true)]
        description: String,
        /// Its owner
        #[arg(long)]
        tenant: Option<String>,
    },
    /// List the store's worlds
    List,
    /// Show a world's status and types
    Show(Which),
    /// Change a world's description
    Update {
        #[command(flatten)]
        which: Which,
        /// What it is for
        #[arg(long, short)]
        description: String,
    },
    /// Stop writes to a world, other than deletes and whatever else frees resources
    Suspend(Which),
    /// Allow writes again
    Resume(Which),
    /// Limit how many worlds a tenant may have
    Limit {
        /// A number, or none
        limit: Limit,
        /// The tenant [default: default]
        #[arg(long)]
        tenant: Option<String>,
    },
    /// Copy a world with its whole history into another store
    Copy(super::world_copy::Args),
    /// Delete a world with its whole history
    Delete {
        /// Its name
        name: String,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The world [default: the one in use]
    name: Option<String>,
}

impl Which {
    fn open(&self, context: &Context) -> Result<std::sync::Arc<dyn World>> {
        self.name.as_ref().map_or_else(|| context.world(), |name| context.store()?.world(name))
    }
}

pub fn run(context: &Context, action: Action) -> Result<()> {
    match action {
        Action::Create { name, description, tenant } => {
            let store = context.store_or_new()?;
            let info = store.create_world(&name, &description, tenant.as_deref())?.info()?;
            context
                .out
                .result(json::of(&info)?, || context.out.say(format!("Created world {name} in {}", store.location())))
        }
        Action::List => list(context),
        Action::Show(which) => show(context, which.open(context)?.as_ref()),
        Action::Update { which, description } => change(context, &which, |world| world.set_description(&description)),
        Action::Suspend(which) => change(context, &which, |world| world.suspend()),
        Action::Resume(which) => change(context, &which, |world| world.resume()),
        Action::Limit { limit: Limit(limit), tenant } => {
            context.store()?.set_world_limit(tenant.as_deref(), limit)?;
            context.out.result(json::object([("max_worlds", limit.map(json::number).into())]), || {
                context.out.say(format!("The limit on worlds is now {}", limit.map_or("none".into(), text::number)))
            })
        }
        Action::Copy(args) => super::world_copy::run(context, args),
        Action::Delete { name, yes } => delete(context, &name, yes),
    }
}

fn list(context: &Context) -> Result<()> {
    let worlds = match context.store() {
        Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
        store => store?.worlds()?,
    };
    context.out.result(json::of(&worlds)?, || {
        let mut table = Table::new(["world", "status", "tenant", "created", "description"]);
        for info in &worlds {
            let (tenant, created) = (info.tenant.as_str().into(), text::time(info.created_at).into());
            table.row([Tone::Name.of(&info.name), status(info), tenant, created, info.description.as_str().into()]);
        }
        context.out.table(table, "There are no worlds here. Make one with `onto world create NAME`.")
    })
}

fn show(context: &Context, world: &dyn World) -> Result<()> {
    let (info, snapshot) = (world.info()?, world.snapshot(context.branch())?);
    let schema = snapshot.schema();
    let types =
        schema.visible().map(|entity| Ok((entity, snapshot.count(&entity.name)?))).collect::<Result<Vec<_>>>()?;
    let counts = json::object(types.iter().map(|(entity, count)| (entity.name.as_str(), json::number(*count))));
    let about = serde_json::to_value(&info).unwrap_or_default();
    let fields =
        about.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), Value::Json(value.to_string())));
    context.out.result(json::object(fields.chain([("entities", counts)])), || {
        context.out.fields([
            ("world", Tone::Name.of(&info.name)),
            ("id", info.id.as_str().into()),
            ("description", info.description.as_str().into()),
            ("status", status(&info)),
            ("tenant", info.tenant.as_str().into()),
            ("created", format!("{} by {}", text::time(info.created_at), info.creator).into()),
            ("branch", format!("{} at {}", context.branch(), snapshot.commit().id.short()).into()),
        ])?;
        let mut table = Table::new(["type", "entities", "key"]).numbers([1]);
        for (entity, count) in &types {
            let key: Vec<&str> = entity.key_properties().map(|part| part.name.as_str()).collect();
            table.row([entity.name.clone(), text::number(*count), key.join(", ")].map(Span::from));
        }
        context.out.say("")?;
        context.out.table(table, "There are no types yet. Add some with `onto schema apply FILE`.")
    })
}

fn change(context: &Context, which: &Which, act: impl FnOnce(&dyn World) -> Result<()>) -> Result<()> {
    let world = which.open(context)?;
    act(world.as_ref())?;
    let info = world.info()?;
    context
        .out
        .result(json::of(&info)?, || context.out.line([format!("Done. World {} is ", info.name).into(), status(&info)]))
}

fn delete(context: &Context, name: &str, yes: bool) -> Result<()> {
    let store = context.store()?;
    if !yes {
        let world = store.world(name)?;
        context.out.confirm(&format!("delete the world {} with its whole history", world.name()))?;
    }
    store.delete_world(name)?;
    context.out.result(json::object([("deleted", name.into())]), || context.out.say(format!("Deleted world {name}")))
}

pub(super) fn status(info: &WorldInfo) -> Span {
    match (info.status, info.suspension) {
        (WorldStatus::Active, _) => Tone::Good.of(info.status),
        (_, Some(Suspension::Quota)) => Tone::Changed.of(format!("{} (over quota)", info.status)),
        _ => Tone::Changed.of(info.status),
    }
}
