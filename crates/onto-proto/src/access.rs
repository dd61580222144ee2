//! Tokens, and who holds them.

use onto_model::records::{NewToken, Principal, TokenInfo};
use onto_model::{Error, Result};

use crate::fields::from_optional_timestamp;
use crate::{enum_from, from_duration, from_timestamp, required, to_duration, to_timestamp, v1};

impl From<&Principal> for v1::Principal {
    fn from(principal: &Principal) -> Self {
        let Principal { tenant, user, role } = principal.clone();
        Self { tenant, user, role: v1::Role::from(role).into() }
    }
}

impl TryFrom<v1::Principal> for Principal {
    type Error = Error;

    fn try_from(v1::Principal { tenant, user, role }: v1::Principal) -> Result<Self> {
        Ok(Self { tenant, user, role: enum_from::<v1::Role, _>(role)? })
    }
}

impl From<&NewToken> for v1::CreateTokenRequest {
    fn from(new: &NewToken) -> Self {
        Self {
            principal: Some((&new.principal).into()),
            description: new.description.clone(),
            lifetime: new.lifetime.map(to_duration),
        }
    }
}

impl TryFrom<v1::CreateTokenRequest> for NewToken {
    type Error = Error;

    fn try_from(request: v1::CreateTokenRequest) -> Result<Self> {
        Ok(Self {
            principal: required(request.principal, "principal")?.try_into()?,
            description: request.description,
            lifetime: request.lifetime.map(from_duration).transpose()?,
        })
    }
}

impl From<&TokenInfo> for v1::Token {
    fn from(token: &TokenInfo) -> Self {
        Self {
            id: token.id.clone(),
            principal: Some((&token.principal).into()),
            description: token.description.clone(),
            created_at: Some(to_timestamp(token.created_at)),
            expires_at: token.expires_at.map(to_timestamp),
            revoked_at: token.revoked_at.map(to_timestamp),
        }
    }
}

impl TryFrom<v1::Token> for TokenInfo {
    type Error = Error;

    fn try_from(token: v1::Token) -> Result<Self> {
        Ok(Self {
            id: token.id,
            principal: required(token.principal, "principal")?.try_into()?,
            description: token.description,
            created_at: from_timestamp(token.created_at)?,
            expires_at: from_optional_timestamp(token.expires_at)?,
            revoked_at: from_optional_timestamp(token.revoked_at)?,
        })
    }
}
