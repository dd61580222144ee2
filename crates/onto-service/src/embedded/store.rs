//! A store's worlds and tokens, as one connection sees them.

use std::path::Path;
use std::sync::Arc;

use onto_core::Store;
use onto_model::records::{DEFAULT_TENANT, NewToken, NewWorld, Principal, Receipt, Role, TokenInfo, WorldInfo};
use onto_model::{Error, ErrorKind, Result};

use super::{Author, EmbeddedWorld};
use crate::{IoStats, Service, World};

/// The length of a UUID as text.
const ID_BYTES: usize = 36;

/// A store that this process has opened, with every right or with those of one token.
#[derive(Clone)]
pub struct EmbeddedStore {
    core: Store,
    location: Arc<str>,
    author: Author,
}

impl EmbeddedStore {
    pub(crate) fn new(core: Store, location: &str, author: &str) -> Self {
        Self { core, location: location.into(), author: Author::Owner(author.into()) }
    }

    /// The store as a token sees it: each call checks its role, sees only its tenant, and writes as its user.
    pub fn sign_in(&self, secret: &str) -> Result<Self> {
        Ok(Self { author: Author::SignedIn(Arc::new(self.core.authenticate(secret)?)), ..self.clone() })
    }

    /// Refuses a connection that has less than this role.
    pub fn require(&self, needed: Role) -> Result<()> {
        self.author.require(needed)
    }

    /// The store itself, which only whoever opened it directly may have.
    pub fn core(&self) -> Result<&Store> {
        match self.author {
            Author::Owner(_) => Ok(&self.core),
            Author::SignedIn(_) => Err(Error::denied("this cannot be done through a server")
                .with_hint("open the store directly, where the server runs")),
        }
    }

    /// A handle for one try at one write. Of a user's tries with the same key, at most one lands.
    pub fn once(&self, key: &str, request: &[u8]) -> Result<Self> {
        let owner = [self.author.scope().unwrap_or_default(), self.author.name()];
        Ok(Self { core: self.core.once(&owner, key, request)?, ..self.clone() })
    }

    /// On a handle from [`Self::once`]: what became of the write with its key, if that has landed.
    pub fn receipt(&self) -> Result<Option<Receipt>> {
        self.core.receipt()
    }

    /// The world with this name or id. Ids come first, so that nobody can divert one by naming a world after it.
    pub fn open_world(&self, name: &str) -> Result<Arc<EmbeddedWorld>> {
        if let Some(core) = self.with_id(name)? {
            return Ok(self.handle(core));
        }
        let core = match self.core.world(self.author.tenant(None)?, name) {
            Err(error) if error.kind == ErrorKind::NotFound => self.core.world_by_id(&self.find(name)?.id),
            found => found,
        };
        Ok(self.handle(core?))
    }

    /// The world with this id, if this connection sees it. Remote clients name it so in every call.
    fn with_id(&self, id: &str) -> Result<Option<onto_core::World>> {
        if id.len() != ID_BYTES {
            return Ok(None);
        }
        let found = self.core.world_by_id(id).and_then(|world| Ok((world.info()?.tenant, world)));
        match found {
            Ok((tenant, world)) => Ok(self.author.scope().is_none_or(|own| own == tenant).then_some(world)),
            // Its message may name another tenant's world.
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn handle(&self, core: onto_core::World) -> Arc<EmbeddedWorld> {
        Arc::new(EmbeddedWorld { core, author: self.author.clone() })
    }

    /// Looks an id, or else a name, up in every tenant that this connection sees.
    fn find(&self, name: &str) -> Result<WorldInfo> {
        let worlds = self.worlds()?;
        if let Some(world) = worlds.iter().find(|world| world.id == name) {
            return Ok(world.clone());
        }
        let named: Vec<_> = worlds.iter().filter(|world| world.name == name).collect();
        match (named.iter().find(|world| world.tenant == DEFAULT_TENANT), named.as_slice()) {
            (Some(world), _) | (None, [world]) => Ok((*world).clone()),
            (None, []) => Err(Error::unknown("world", name, worlds.iter().map(|world| &world.name))),
            (None, _) => Err(Error::invalid(format!("several tenants have a world named '{name}'"))
                .with_hint("give the world's id in place of its name")),
        }
    }
}

impl Service for EmbeddedStore {
    fn location(&self) -> &str {
        &self.location
    }

    fn author(&self) -> &str {
        self.author.name()
    }

    fn principal(&self) -> Option<&Principal> {
        self.author.principal()
    }

    fn create_token(&self, new: NewToken) -> Result<(TokenInfo, String)> {
        self.require(Role::Admin.max(new.principal.role))?;
        self.author.tenant(Some(&new.principal.tenant))?;
        self.core.create_token(new)
    }

    fn tokens(&self) -> Result<Vec<TokenInfo>> {
        self.require(Role::Admin)?;
        self.core.tokens(self.author.scope())
    }

    fn revoke_token(&self, id: &str) -> Result<()> {
        self.require(Role::Admin)?;
        let token = self.core.token(self.author.scope(), id)?;
        self.require(token.principal.role)?;
        self.core.revoke_token(&token)
    }

    fn create_world(&self, name: &str, description: &str, tenant: Option<&str>) -> Result<Arc<dyn World>> {
        self.require(Role::Admin)?;
        let world = NewWorld {
            name: name.into(),
            description: description.into(),
            tenant: self.author.tenant(tenant)?.into(),
            creator: self.author().into(),
        };
        Ok(self.handle(self.core.create_world(world)?))
    }

    fn world(&self, name: &str) -> Result<Arc<dyn World>> {
        Ok(self.open_world(name)?)
    }

    fn worlds(&self) -> Result<Vec<WorldInfo>> {
        self.core.worlds(self.author.scope())
    }

    fn delete_world(&self, name: &str) -> Result<()> {
        let world = self.find(name)?;
        self.require(Role::Admin)?;
        self.core.delete_world(&world.tenant, &world.name)
    }

    fn set_world_limit(&self, tenant: Option<&str>, limit: Option<u64>) -> Result<()> {
        self.require(Role::Operator)?;
        self.core.set_world_limit(self.author.tenant(tenant)?, limit)
    }

    fn backup(&self, destination: &Path) -> Result<()> {
        self.core()?.backup(destination)
    }

    fn direct(&self) -> Option<&EmbeddedStore> {
        self.core().is_ok().then_some(self)
    }

    fn io_stats(&self) -> IoStats {
        self.core.cache().stats()
    }
}
