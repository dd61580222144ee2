//! What the headers of a call say: who is asking, and about which world and ref.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use onto_gateway::{Caller, Gateway};
use onto_model::{Error, Result};
use onto_service::{EmbeddedStore, EmbeddedWorld, MAIN};
use percent_encoding::percent_decode;
use tonic::metadata::{AsciiMetadataValue, MetadataMap};

pub(super) const AUTHORIZATION: &str = "authorization";
const WORLD: &str = "x-onto-world";
const REF: &str = "x-onto-ref";

/// Where a call's statements run.
#[derive(Clone)]
pub(super) struct Scope {
    pub world: Option<String>,
    pub at: String,
}

impl Scope {
    pub fn open(&self, store: &EmbeddedStore) -> Result<Arc<EmbeddedWorld>> {
        let Some(name) = &self.world else {
            return store.only_world()?.ok_or_else(|| {
                Error::invalid("the call names no world, and the tenant does not have exactly one")
                    .with_hint(format!("send the header {WORLD}"))
            });
        };
        store.open_world(name)
    }
}

/// Refuses a call without a valid token before anything else of it is read.
pub(super) async fn sign_in(gateway: &Gateway, headers: &MetadataMap) -> Result<(Caller, Scope)> {
    let caller = gateway.caller(&headers.clone().into_headers())?;
    caller.run(|_, _| Ok(())).await?;
    let at = header(headers, REF)?.unwrap_or_else(|| MAIN.to_owned());
    Ok((caller, Scope { world: header(headers, WORLD)?, at }))
}

/// The `authorization` header for the calls that follow a handshake. A password is taken as the token.
pub(super) async fn shake_hands(gateway: &Gateway, mut headers: MetadataMap) -> Result<AsciiMetadataValue> {
    let refusal = || {
        Error::unauthenticated("the handshake has no token")
            .with_hint("give any user name, and a token from `onto token create` as the password")
    };
    let given = headers.get(AUTHORIZATION).ok_or_else(refusal)?;
    let mut bearer = match given.to_str().ok().and_then(|value| value.split_once(' ')) {
        Some((scheme, encoded)) if scheme.eq_ignore_ascii_case("basic") => bearer_of(encoded).ok_or_else(refusal)?,
        _ => given.clone(),
    };
    bearer.set_sensitive(true);
    headers.insert(AUTHORIZATION, bearer.clone());
    sign_in(gateway, &headers).await.map(|_| bearer)
}

fn bearer_of(basic: &str) -> Option<AsciiMetadataValue> {
    // Java's driver pads its base64, and Go's does not.
    let pair = String::from_utf8(STANDARD_NO_PAD.decode(basic.trim().trim_end_matches('=')).ok()?).ok()?;
    format!("Bearer {}", pair.split_once(':')?.1).parse().ok()
}

/// gRPC headers are ASCII, so other characters come percent-encoded.
fn header(headers: &MetadataMap, name: &'static str) -> Result<Option<String>> {
    let Some(value) = headers.get(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    match percent_decode(value.as_encoded_bytes()).decode_utf8() {
        Ok(text) => Ok(Some(text.into_owned())),
        Err(_) => Err(Error::invalid(format!("the header {name} is not text")).with_hint("percent-encode it as UTF-8")),
    }
}
