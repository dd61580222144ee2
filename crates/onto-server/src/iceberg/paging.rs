//! Lists of names, a page at a time.

use std::num::NonZeroUsize;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use onto_model::{Error, Result};
use serde::Deserialize;

/// The query of a list.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Listing {
    /// The namespace whose children are wanted.
    pub parent: Option<String>,
    page_token: Option<String>,
    page_size: Option<NonZeroUsize>,
}

impl Listing {
    /// The page asked for, and the next one's token. That holds the last name, so changes meanwhile shift nothing.
    pub fn page(&self, mut names: Vec<String>) -> Result<(Vec<String>, Option<String>)> {
        let after = BASE64_URL_SAFE_NO_PAD.decode(self.page_token.as_deref().unwrap_or_default());
        let after = after.map_err(|_| Error::invalid("pageToken is not one that this catalog gave"))?;
        names.retain(|name| name.as_bytes() > after.as_slice());
        names.sort();
        let size = self.page_size.map_or(usize::MAX, NonZeroUsize::get);
        let has_more = names.len() > size;
        names.truncate(size);
        let next = names.last().filter(|_| has_more).map(|last| BASE64_URL_SAFE_NO_PAD.encode(last));
        Ok((names, next))
    }
}
