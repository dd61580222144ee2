//! Tokens: made once, stored as a hash, and checked on every call.

use chrono::TimeDelta;
use onto_catalog::Access;
use onto_model::records::{NewToken, Principal, TokenInfo};
use onto_model::{Error, Result};

use crate::Store;
use crate::refs::names::check_plain_name;

/// Lets people and secret scanners recognise a token.
const PREFIX: &str = "onto_";

impl Store {
    /// Makes a token, and returns it with its secret, which cannot be had again.
    pub fn create_token(&self, new: NewToken) -> Result<(TokenInfo, String)> {
        let NewToken { principal, description, lifetime } = new;
        check_plain_name("tenant", &principal.tenant)?;
        check_plain_name("user", &principal.user)?;
        let created_at = self.now();
        let expiry = |lifetime| {
            let end = TimeDelta::from_std(lifetime).ok().and_then(|delta| created_at.checked_add_signed(delta));
            end.ok_or_else(|| Error::invalid("the token's lifetime is too long").with_hint("leave it out instead"))
        };
        let expires_at = lifetime.map(expiry).transpose()?;
        let (id, secret) = (random_hex::<8>()?, format!("{PREFIX}{}", random_hex::<32>()?));
        let token = TokenInfo { id, principal, description, created_at, expires_at, revoked_at: None };
        let tx = self.begin(Access::Write)?;
        tx.insert_token(&token, &hash(&secret))?;
        tx.commit().map(|()| (token, secret))
    }

    /// The tokens of one tenant, or of all, oldest first.
    pub fn tokens(&self, tenant: Option<&str>) -> Result<Vec<TokenInfo>> {
        self.begin(Access::Read)?.tokens(tenant)
    }

    /// The token with this id, if it is of `tenant` or no tenant is given.
    pub fn token(&self, tenant: Option<&str>, id: &str) -> Result<TokenInfo> {
        let found = self.begin(Access::Read)?.token(id)?;
        // What was given may be a secret, so it is not repeated.
        found.filter(|token| tenant.is_none_or(|tenant| token.principal.tenant == tenant)).ok_or_else(|| {
            Error::not_found("no token has that id").with_hint("`onto token list` shows the tokens with their ids")
        })
    }

    /// Stops a token from working, for good.
    pub fn revoke_token(&self, token: &TokenInfo) -> Result<()> {
        let tx = self.begin(Access::Write)?;
        tx.update_token(&TokenInfo { revoked_at: token.revoked_at.or(Some(self.now())), ..token.clone() })?;
        tx.commit()
    }

    /// Whom a secret stands for, if its token works now.
    pub fn authenticate(&self, secret: &str) -> Result<Principal> {
        let why = match self.begin(Access::Read)?.token_by_hash(&hash(secret))? {
            None => "is not known to this server",
            Some(token) if token.revoked_at.is_some() => "was revoked",
            Some(token) if token.expires_at.is_some_and(|end| end <= self.now()) => "has expired",
            Some(token) => return Ok(token.principal),
        };
        Err(Error::unauthenticated(format!("the token {why}"))
            .with_hint("ask an admin for a new one from `onto token create`"))
    }
}

/// A secret is 256 random bits, so a fast hash protects it as well as a slow one.
fn hash(secret: &str) -> [u8; 32] {
    blake3::hash(secret.as_bytes()).into()
}

fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|cause| Error::io(format!("the system gives no random numbers: {cause}")))?;
    Ok(hex::encode(bytes))
}
