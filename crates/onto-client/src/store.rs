//! A server, as the store of one token.

use std::path::Path;
use std::sync::Arc;

use onto_model::records::{NewToken, Principal, TokenInfo, WorldInfo};
use onto_model::{Error, Monitor, Result};
use onto_proto::v1::access_service_client::AccessServiceClient as Access;
use onto_proto::v1::world_manager_service_client::WorldManagerServiceClient as Manager;
use onto_proto::{required, v1};
use onto_service::{IoStats, Service, World};

use crate::paging::all_pages;
use crate::transport::{Connection, idempotency_key, rpc};
use crate::world::RemoteWorld;

pub(crate) struct RemoteStore {
    connection: Connection,
    location: String,
    principal: Principal,
}

impl RemoteStore {
    /// Asks the server whom the token stands for, so that a wrong address or token shows at once.
    pub fn sign_in(connection: Connection) -> Result<Self> {
        let principal = connection.call_while_busy(v1::WhoAmIRequest {}, rpc!(Access::who_am_i))?.try_into()?;
        Ok(Self { location: connection.address().to_string(), connection, principal })
    }

    fn handle(&self, world: v1::World) -> Result<Arc<dyn World>> {
        Ok(Arc::new(RemoteWorld {
            connection: self.connection.clone(),
            id: world.id.clone(),
            opened: world.try_into()?,
        }))
    }
}

impl Service for RemoteStore {
    fn location(&self) -> &str {
        &self.location
    }

    fn author(&self) -> &str {
        &self.principal.user
    }

    fn principal(&self) -> Option<&Principal> {
        Some(&self.principal)
    }

    fn create_token(&self, new: NewToken) -> Result<(TokenInfo, String)> {
        // The server keeps no secret to send a second time, so a lost reply is not asked for again.
        let made = self.connection.call_while_busy(v1::CreateTokenRequest::from(&new), rpc!(Access::create_token))?;
        Ok((required(made.token, "token")?.try_into()?, made.secret))
    }

    fn tokens(&self) -> Result<Vec<TokenInfo>> {
        all_pages(None, |page_size, page_token| {
            let request = v1::ListTokensRequest { page_size, page_token };
            let page = self.connection.call(&Monitor::default(), request, rpc!(Access::list_tokens))?;
            Ok((page.tokens, page.next_page_token))
        })
    }

    fn revoke_token(&self, id: &str) -> Result<()> {
        self.connection.call(&Monitor::default(), v1::RevokeTokenRequest { id: id.into() }, rpc!(Access::revoke_token))
    }

    fn create_world(&self, name: &str, description: &str, tenant: Option<&str>) -> Result<Arc<dyn World>> {
        let request = v1::CreateWorldRequest {
            name: name.into(),
            description: description.into(),
            tenant: tenant.map(Into::into),
            idempotency_key: idempotency_key(),
        };
        self.handle(self.connection.call(&Monitor::default(), request, rpc!(Manager::create_world))?)
    }

    fn world(&self, name: &str) -> Result<Arc<dyn World>> {
        let request = v1::GetWorldRequest { world: name.into() };
        self.handle(self.connection.call(&Monitor::default(), request, rpc!(Manager::get_world))?)
    }

    fn worlds(&self) -> Result<Vec<WorldInfo>> {
        all_pages(None, |page_size, page_token| {
            let request = v1::ListWorldsRequest { page_size, page_token };
            let page = self.connection.call(&Monitor::default(), request, rpc!(Manager::list_worlds))?;
            Ok((page.worlds, page.next_page_token))
        })
    }

    fn delete_world(&self, name: &str) -> Result<()> {
        let request = v1::DeleteWorldRequest { world: name.into(), idempotency_key: idempotency_key() };
        self.connection.call(&Monitor::default(), request, rpc!(Manager::delete_world))
    }

    fn set_world_limit(&self, tenant: Option<&str>, limit: Option<u64>) -> Result<()> {
        let request = v1::SetWorldLimitRequest { tenant: tenant.map(Into::into), limit };
        self.connection.call(&Monitor::default(), request, rpc!(Manager::set_world_limit))
    }

    fn backup(&self, _destination: &Path) -> Result<()> {
        Err(Error::invalid("a backup holds every tenant's worlds, so it cannot be taken through a server")
            .with_hint("run `onto backup` on the server's machine, with its folder as --store"))
    }

    /// All zero: the server does the reading and writing.
    fn io_stats(&self) -> IoStats {
        IoStats::default()
    }
}
