//! `onto ui`

use onto_gateway::Limits;
use onto_model::Result;
use onto_server::{LogFormat, Server, ServerOptions, Surfaces};

use crate::context::Context;
use crate::hosting::{self, HostingArgs};
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    /// A loopback address; port 0 takes any free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    listen: String,
    /// Only print the link
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    hosting: HostingArgs,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    onto_server::start_logging(LogFormat::Text, true);
    let options = ServerOptions { listen: args.listen, surfaces: Surfaces::Console, ..ServerOptions::default() };
    let server = Server::bind(args.hosting.gateway(context, Limits::default(), true)?, options)?;
    let link = server.one_time_link()?;
    context.out.result(json::object([("link", link.as_str().into())]), || context.out.say(&link))?;
    context.out.note("This link signs one browser in, once. Stop the console with Ctrl-C.");
    if !args.no_browser {
        // A browser that runs in the terminal does not return until it is closed.
        std::thread::spawn(move || webbrowser::open(&link));
    }
    hosting::until_stopped(context, server)
}
