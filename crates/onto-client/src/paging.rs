//! Whole lists, from a server that sends them a page at a time.

use onto_model::{Error, Result};
use onto_proto::from_all;

const LARGEST_PAGE: u32 = 1000;

/// Up to `limit` items. `fetch` takes a page's size and token, and gives its items and the next token.
pub(crate) fn all_pages<Sent, Item: TryFrom<Sent, Error = Error>>(
    limit: Option<usize>,
    mut fetch: impl FnMut(u32, String) -> Result<(Vec<Sent>, String)>,
) -> Result<Vec<Item>> {
    let (limit, mut items, mut token) = (limit.unwrap_or(usize::MAX), Vec::new(), String::new());
    loop {
        // Even a limit of 0 asks once, so that a wrong name is still an error.
        let size = u32::try_from(limit - items.len()).unwrap_or(u32::MAX).clamp(1, LARGEST_PAGE);
        let (page, next) = fetch(size, token)?;
        items.extend(page);
        if next.is_empty() || items.len() >= limit {
            items.truncate(limit);
            return from_all(items);
        }
        token = next;
    }
}
