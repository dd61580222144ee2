//! Tokens.

use onto_model::{Error, Result};
use onto_proto::v1;
use onto_service::Service;

use super::Call;
use super::paging::page;

pub(super) fn who_am_i(call: &Call, _: &v1::WhoAmIRequest) -> Result<v1::Principal> {
    call.store.principal().map(Into::into).ok_or_else(|| Error::internal("a call was let in without a token"))
}

pub(super) fn create_token(call: &Call, request: &v1::CreateTokenRequest) -> Result<v1::CreateTokenResponse> {
    let (token, secret) = call.store.create_token(request.clone().try_into()?)?;
    Ok(v1::CreateTokenResponse { token: Some((&token).into()), secret })
}

pub(super) fn list_tokens(call: &Call, request: &v1::ListTokensRequest) -> Result<v1::ListTokensResponse> {
    let all = call.store.tokens()?;
    let (tokens, next_page_token) =
        page(&all, request.page_size, &request.page_token, |token| (token.created_at, token.id.clone()))?;
    Ok(v1::ListTokensResponse { tokens, next_page_token })
}

pub(super) fn revoke_token(call: &Call, request: &v1::RevokeTokenRequest) -> Result<()> {
    call.store.revoke_token(&request.id)
}
