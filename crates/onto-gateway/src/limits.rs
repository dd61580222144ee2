//! How much a server takes on.

use std::time::Duration;

/// What a server refuses to go beyond.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest message or request body, in bytes. A load of any size goes in several.
    pub request_bytes: usize,
    /// How long a query may take, until its last row is sent.
    pub query_time: Duration,
    /// How many calls are worked on at once.
    pub concurrent: usize,
    /// How many more may wait for their turn.
    pub queued: usize,
    /// How many watches, transactions and runs may be open at once.
    pub open_streams: usize,
    /// How long an open transaction may wait for its client.
    pub idle_time: Duration,
    /// How many bytes of files each world may keep for Iceberg readers.
    pub iceberg_cache_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request_bytes: 80 << 20,
            query_time: Duration::from_secs(300),
            concurrent: 64,
            queued: 256,
            open_streams: 1024,
            idle_time: Duration::from_secs(600),
            iceberg_cache_bytes: 4 << 30,
        }
    }
}
