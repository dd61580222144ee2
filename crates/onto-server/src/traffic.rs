//! The listener's metrics. Every label has a fixed set of values, so none can name a tenant or a world.

use std::time::Duration;

use onto_gateway::Gateway;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

type Labels<const N: usize> = [(&'static str, String); N];

/// Counts of requests, connections and upkeep. Clones share them.
#[derive(Clone)]
pub(crate) struct Traffic {
    requests: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    upkeep: Family<Labels<2>, Counter>,
    pub connections: Gauge,
    pub connections_refused: Counter,
}

impl Traffic {
    /// New counts, which `/metrics` shows beside the gateway's.
    pub fn register(gateway: &Gateway) -> Self {
        let traffic = Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0005, 4.0, 10))),
            upkeep: Family::default(),
            connections: Gauge::default(),
            connections_refused: Counter::default(),
        };
        let Self { requests, durations, upkeep, connections, connections_refused } = traffic.clone();
        let mut registry = gateway.metrics().registry.lock();
        registry.register("requests", "Requests that have ended", requests);
        registry.register("request_seconds", "The time from a request's start to the end of its reply", durations);
        registry.register("upkeep_tasks", "Clean-ups, compactions and collections", upkeep);
        registry.register("connections", "Open connections", connections);
        registry.register("connections_refused", "Connections closed because too many were open", connections_refused);
        traffic
    }

    pub fn count_request(&self, surface: &str, status: &str, elapsed: Duration) {
        self.requests.get_or_create(&[("surface", surface.into()), ("status", status.into())]).inc();
        self.durations.get_or_create(&[("surface", surface.into())]).observe(elapsed.as_secs_f64());
    }

    pub fn count_upkeep(&self, task: &str, succeeded: bool) {
        let outcome = if succeeded { "done" } else { "failed" };
        self.upkeep.get_or_create(&[("task", task.into()), ("outcome", outcome.into())]).inc();
    }
}
