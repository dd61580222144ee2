//! A store and its worlds.

use std::path::PathBuf;
use std::sync::Arc;

use onto_model::Result;
use onto_model::records::{NewToken, Principal, TokenInfo, WorldInfo};

use super::{Data, Operations, Scenarios, Transforms, Versions};

/// How to open a store.
#[derive(Clone, Default)]
pub struct ConnectOptions {
    /// Who is named in commits. If `None`: `ONTO_AUTHOR`, else the operating system's user.
    pub author: Option<String>,
    /// Refuse a folder that holds no store, instead of making one there.
    pub must_exist: bool,
    /// The memory budget of caches and sorts, in bytes. If `None`: `ONTO_MEMORY_BYTES`, else the default.
    pub memory_bytes: Option<usize>,
    /// The storage thresholds, in place of the defaults.
    pub tuning: Option<crate::Tuning>,
    /// The secret that signs in to a server.
    pub token: Option<String>,
    /// Where the files of a new PostgreSQL store go, such as `s3://bucket/prefix`.
    pub files: Option<String>,
    /// A PEM file of the authorities that may sign a server's certificate, in place of the system's.
    pub tls_ca: Option<PathBuf>,
}

/// A store: where worlds live.
pub trait Service: Send + Sync {
    /// What [`connect`](crate::connect) needs to open this store again, from any working directory.
    fn location(&self) -> &str;

    /// Who is named in this connection's commits.
    fn author(&self) -> &str;

    /// Whom this connection's token stands for; `None` for a store that was opened directly.
    fn principal(&self) -> Option<&Principal>;

    /// Makes a token, and returns it with its secret, which cannot be had again.
    fn create_token(&self, new: NewToken) -> Result<(TokenInfo, String)>;

    /// The tokens, oldest first, with those that have expired or were revoked.
    fn tokens(&self) -> Result<Vec<TokenInfo>>;

    /// Stops the token with this id from working.
    fn revoke_token(&self, id: &str) -> Result<()>;

    /// Makes a world with an empty `main`. Without a tenant, it belongs to the default one.
    fn create_world(&self, name: &str, description: &str, tenant: Option<&str>) -> Result<Arc<dyn World>>;

    /// The world with this name. Keep the handle: calls on it need no look-up.
    fn world(&self, name: &str) -> Result<Arc<dyn World>>;

    /// The worlds that are not deleted, by name.
    fn worlds(&self) -> Result<Vec<WorldInfo>>;

    /// Deletes a world with its whole history, and frees its files.
    fn delete_world(&self, name: &str) -> Result<()>;

    /// Limits how many worlds a tenant (the default one if `None`) may have; a `limit` of `None` lifts it.
    fn set_world_limit(&self, tenant: Option<&str>, limit: Option<u64>) -> Result<()>;

    /// Writes a consistent copy of the store into a new folder, which is then a store itself.
    fn backup(&self, destination: &std::path::Path) -> Result<()>;

    /// The store itself, if this process has opened it and no server stands between.
    fn direct(&self) -> Option<&crate::EmbeddedStore> {
        None
    }

    /// The reading and writing that this connection has done so far.
    fn io_stats(&self) -> crate::IoStats;
}

/// One world. Its calls are grouped by area in the supertraits, and need none of them imported.
pub trait World: Data + Versions + Operations + Transforms + Scenarios + Send + Sync {
    /// Its name.
    fn name(&self) -> &str;
}
