//! How a server is set up. The limits on requests are the [gateway's](onto_gateway::Limits).

use std::path::PathBuf;
use std::time::Duration;

/// What a server answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surfaces {
    /// Every protocol, with the scheduler and upkeep beside them.
    All,
    /// The console alone, on a loopback address. Nothing happens to the store unless its user asks.
    Console,
}

/// A certificate chain and its private key, as PEM files.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    /// The chain, with the server's own certificate first.
    pub certificate: PathBuf,
    /// The key.
    pub key: PathBuf,
}

/// How a server listens, and what it does in the background.
#[derive(Clone, Debug)]
pub struct ServerOptions {
    /// `HOST:PORT`. Port 0 takes any free one.
    pub listen: String,
    /// What it answers.
    pub surfaces: Surfaces,
    /// If given, every connection uses TLS.
    pub tls: Option<TlsFiles>,
    /// The host names under which the console may be opened, besides `localhost` and IP addresses.
    pub allowed_hosts: Vec<String>,
    /// The most connections that may be open at once.
    pub connections: usize,
    /// How many bytes of unfinished loads may wait in the temporary folder, over all clients.
    pub loading_bytes: usize,
    /// How long work in progress may take to finish once the server is asked to stop.
    pub shutdown_time: Duration,
    /// The time between rounds of compaction and `gc`; `None` for no rounds.
    pub upkeep_interval: Option<Duration>,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:7420".into(),
            surfaces: Surfaces::All,
            tls: None,
            allowed_hosts: Vec::new(),
            connections: 512,
            loading_bytes: (1_usize << 30).saturating_mul(16),
            shutdown_time: Duration::from_secs(20),
            upkeep_interval: Some(Duration::from_secs(3600)),
        }
    }
}
