//! The parameters of an address and a form.

use std::ops::Range;
use std::sync::Arc;

use axum::http::Uri;
use onto_model::{CommitId, Error, Result};
use url::form_urlencoded;

const MOST_PARAMETERS: usize = 12_000;

/// Names with their values, in order. A name may come several times.
#[derive(Clone)]
pub struct Params(Arc<[(String, String)]>);

impl Params {
    /// Those of the address, then those of the form.
    pub fn read(uri: &Uri, form: &[u8]) -> Result<Self> {
        let all =
            form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).chain(form_urlencoded::parse(form));
        let all: Vec<_> = all.take(MOST_PARAMETERS + 1).map(|(name, value)| (name.into(), value.into())).collect();
        if all.len() > MOST_PARAMETERS {
            return Err(Error::invalid(format!("a request may have at most {MOST_PARAMETERS} parameters")));
        }
        Ok(Self(all.into()))
    }

    /// Every value of a name.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// The first value, unless it is missing or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(given, _)| given == name)
            .map(|(_, value)| value.as_str())
            .filter(|value| !value.is_empty())
    }

    /// The first value, or nothing.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// The first value, which must be there.
    pub fn required(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| missing(name))
    }

    /// A whole commit id, if one is given.
    pub fn commit(&self, name: &str) -> Result<Option<CommitId>> {
        self.get(name).map(str::parse).transpose()
    }

    /// A whole commit id, which must be there.
    pub fn required_commit(&self, name: &str) -> Result<CommitId> {
        self.required(name)?.parse()
    }

    /// The positions on the page that `page` names, counting pages from 1.
    pub fn page_range(&self, size: usize) -> Result<Range<usize>> {
        let text = self.get("page").unwrap_or("1");
        let end = text.parse::<u32>().ok().filter(|page| *page > 0).and_then(|page| (page as usize).checked_mul(size));
        end.map(|end| end - size..end).ok_or_else(|| Error::invalid(format!("'{text}' is not a page number")))
    }
}

fn missing(name: &str) -> Error {
    Error::invalid(format!("the request gives no '{name}'")).with_hint("start again from the console's own page")
}
