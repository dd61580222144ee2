//! What a server counts, for Prometheus.

use std::fmt;

use onto_service::EmbeddedStore;
use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// The gateway's own figures, and the registry to which the listener adds its.
pub struct Metrics {
    /// Every name in it begins with `onto_`.
    pub registry: Mutex<Registry>,
    pub(crate) working: Gauge,
    pub(crate) open_streams: Gauge,
    pub(crate) refused: Counter,
    pub(crate) abandoned: Counter,
    pub(crate) timed_out: Counter,
}

impl Metrics {
    pub(crate) fn new(store: EmbeddedStore) -> Self {
        let mut registry = Registry::with_prefix("onto");
        registry.register_collector(Box::new(Commits(store)));
        let mut gauge = |name, help| {
            let gauge = Gauge::default();
            registry.register(name, help, gauge.clone());
            gauge
        };
        let working = gauge("calls_in_progress", "Calls that are being worked on");
        let open_streams = gauge("open_streams", "Open watches, transactions and runs");
        let mut counter = |name, help| {
            let counter = Counter::default();
            registry.register(name, help, counter.clone());
            counter
        };
        let refused = counter("calls_refused", "Calls refused because the server was busy");
        let abandoned = counter("calls_cancelled", "Calls stopped because their client went away");
        let timed_out = counter("calls_timed_out", "Queries stopped at the time limit");
        Self { registry: Mutex::new(registry), working, open_streams, refused, abandoned, timed_out }
    }
}

/// Reads the store's own counts at each scrape.
struct Commits(EmbeddedStore);

impl Collector for Commits {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let stats = self.0.core().map(|store| store.commit_stats()).unwrap_or_default();
        let counts = [
            ("commits", "Commits landed", stats.commits),
            ("commit_syncs", "Syncs of the catalog that landed them", stats.syncs),
        ];
        counts.into_iter().try_for_each(|(name, help, count)| {
            let counter = ConstCounter::new(count);
            counter.encode(encoder.encode_descriptor(name, help, None, counter.metric_type())?)
        })
    }
}

impl fmt::Debug for Commits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Commits")
    }
}
