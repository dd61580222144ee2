//! `onto metric`

use onto_model::Result;
use onto_service::MetricValue;

use crate::context::Context;
use crate::output::{Tone, text};
use crate::report::{json, rows};

#[derive(clap::Args)]
pub struct Args {
    /// One metric, to print its value alone [default: all]
    name: Option<String>,
    /// The state to read [default: the branch]
    #[arg(long, value_name = "REF")]
    at: Option<String>,
}

pub fn run(context: &Context, args: Args) -> Result<()> {
    let (out, snapshot) = (&context.out, context.world()?.snapshot(context.at(&args.at))?);
    let evaluate = |name: &str| MetricValue::of(snapshot.metric(name, &context.monitor)?);
    if let Some(name) = &args.name {
        let metric = evaluate(name)?;
        return out.result(json::metric(&metric)?, || match &metric {
            MetricValue::Single(value) => out.line([text::value(value)]),
            MetricValue::Table(batch) => out.table(rows::table(batch)?, ""),
        });
    }

    let schema = snapshot.schema();
    let metrics = schema.metrics.keys().map(|name| Ok((name.as_str(), evaluate(name)?))).collect::<Result<Vec<_>>>()?;
    let values = metrics.iter().map(|(name, metric)| Ok((*name, json::metric(metric)?))).collect::<Result<Vec<_>>>()?;
    out.result(json::object(values), || {
        if metrics.is_empty() {
            out.note("The schema has no metrics. Add one as [metric.NAME] with sql = \"SELECT …\".");
        }
        out.fields(metrics.iter().filter_map(|(name, metric)| match metric {
            MetricValue::Single(value) => Some((*name, text::value(value))),
            MetricValue::Table(_) => None,
        }))?;
        for (name, metric) in &metrics {
            if let MetricValue::Table(batch) = metric {
                out.say("")?;
                out.line([Tone::Strong.of(name)])?;
                out.table(rows::table(batch)?, "")?;
            }
        }
        Ok(())
    })
}
