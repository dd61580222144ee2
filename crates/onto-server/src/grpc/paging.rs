//! Pages of a list. A token names a place in the list's order, so what is added or removed meanwhile shifts nothing.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use onto_model::{Error, Result};
use onto_proto::PIECE_BYTES;
use prost::Message;
use serde::Serialize;
use serde::de::DeserializeOwned;

const DEFAULT_SIZE: usize = 100;
const LARGEST_SIZE: usize = 1000;

/// One page of `items`, which ascend by `key`, and the token of the next.
pub(super) fn page<'a, T, K: Ord + Serialize + DeserializeOwned, M: Message + From<&'a T>>(
    items: &'a [T],
    page_size: u32,
    page_token: &str,
    key: impl Fn(&T) -> K,
) -> Result<(Vec<M>, String)> {
    let first = place::<K>(page_token)?.map_or(0, |place| items.partition_point(|item| key(item) < place));
    let (messages, next) = fill(items.get(first..).unwrap_or_default(), size(page_size));
    Ok((messages, token(next.map(key))))
}

/// How many items a request for `page_size` gets at most.
pub(super) fn size(page_size: u32) -> usize {
    if page_size == 0 { DEFAULT_SIZE } else { LARGEST_SIZE.min(page_size as usize) }
}

/// Up to `most` of the first items, as far as they fit in one message, and the item after them.
pub(super) fn fill<'a, T, M: Message + From<&'a T>>(items: &'a [T], most: usize) -> (Vec<M>, Option<&'a T>) {
    let (mut messages, mut bytes) = (Vec::new(), 0);
    for message in items.iter().take(most).map(M::from) {
        bytes += message.encoded_len() + size_of::<u32>();
        if bytes > PIECE_BYTES && !messages.is_empty() {
            break;
        }
        messages.push(message);
    }
    let next = items.get(messages.len());
    (messages, next)
}

/// The token of a place; empty for none.
pub(super) fn token(place: Option<impl Serialize>) -> String {
    place.map(|place| BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(place).to_string())).unwrap_or_default()
}

/// The place in a token; `None` for an empty one.
pub(super) fn place<K: DeserializeOwned>(token: &str) -> Result<Option<K>> {
    if token.is_empty() {
        return Ok(None);
    }
    let place = BASE64_URL_SAFE_NO_PAD.decode(token).ok().and_then(|json| serde_json::from_slice(&json).ok());
    place.map(Some).ok_or_else(|| {
        Error::invalid("the page token is not one of this list's")
            .with_hint("send the `next_page_token` of the page before, or none for the first page")
    })
}
