//! Query parameters: options, ranges of keys, and paging.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use onto_model::{Error, Result};
use serde_json::{Value, json};

use super::keys::Key;

/// The most records in a page, whatever is asked for.
const MAX_RECORDS: usize = 250;

pub(super) struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(text: &str) -> Self {
        Self(url::form_urlencoded::parse(text.as_bytes()).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    pub fn one(&self, name: &'static str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn required(&self, name: &'static str) -> Result<&str> {
        self.one(name).ok_or_else(|| Error::invalid(format!("the query parameter '{name}' is missing")))
    }

    pub fn flag(&self, name: &'static str) -> Result<bool> {
        self.is_second(name, ["false", "true"])
    }

    pub fn fetches_all(&self) -> Result<bool> {
        self.is_second("fetch", ["MINIMAL", "ALL"])
    }

    fn is_second(&self, name: &'static str, [first, second]: [&str; 2]) -> Result<bool> {
        match self.one(name) {
            Some(value) if value.eq_ignore_ascii_case(second) => Ok(true),
            Some(value) if !value.eq_ignore_ascii_case(first) => {
                Err(Error::invalid(format!("'{name}' cannot be '{value}'"))
                    .with_hint(format!("use {first} or {second}")))
            }
            _ => Ok(false),
        }
    }

    pub fn keys(&self, name: &'static str) -> Result<BTreeSet<Key>> {
        self.all(name).map(Key::parse).collect()
    }

    /// Tells which types `key`, `min-key`, `max-key` and `prefix-key` let through.
    pub fn key_filter(&self) -> Result<impl Fn(&str) -> bool> {
        let bound = |name| self.one(name).map(Key::parse).transpose();
        let (listed, min, max, prefix) =
            (self.keys("key")?, bound("min-key")?, bound("max-key")?, bound("prefix-key")?);
        if prefix.is_some() && (min.is_some() || max.is_some()) {
            return Err(Error::invalid("prefix-key cannot go with min-key or max-key"));
        }
        Ok(move |type_name: &str| {
            let key = Key::of(type_name);
            (listed.is_empty() || listed.contains(&key))
                && min.as_ref().is_none_or(|min| *min <= key)
                && max.as_ref().is_none_or(|max| key <= *max)
                && prefix.as_ref().is_none_or(|prefix| key.elements.starts_with(&prefix.elements))
        })
    }

    pub fn page(&self) -> Result<Page> {
        let size = self.one("max-records").map(str::parse::<usize>).transpose();
        let size = size.map_err(|_| Error::invalid("max-records is not a count"))?.filter(|size| *size > 0);
        let decode = |token| String::from_utf8(URL_SAFE_NO_PAD.decode(token).ok()?).ok();
        let start = self.one("page-token").map(|token| decode(token).ok_or_else(Page::bad_token)).transpose()?;
        Ok(Page { size: size.unwrap_or(MAX_RECORDS).min(MAX_RECORDS), start })
    }
}

/// Which part of a list is asked for. A token names the page's first record, so other changes do not shift it.
pub(super) struct Page {
    pub size: usize,
    pub start: Option<String>,
}

impl Page {
    pub fn bad_token() -> Error {
        Error::invalid("the page-token is not one that this list gave").with_hint("start again without it")
    }

    /// Whether a record of a list in order of name comes at or after this page's start.
    pub fn admits(&self, name: &str) -> bool {
        self.start.as_deref().is_none_or(|start| start <= name)
    }

    /// A reply with the first of `records` as `field`. Only those that it holds are shown.
    pub fn reply<T>(
        &self,
        field: &str,
        records: impl IntoIterator<Item = (String, T)>,
        mut show: impl FnMut(&str, T) -> Result<Value>,
    ) -> Result<Value> {
        let mut records = records.into_iter();
        let shown = records.by_ref().take(self.size).map(|(name, record)| show(&name, record));
        let shown = shown.collect::<Result<Vec<_>>>()?;
        let token = records.next().map(|(name, _)| URL_SAFE_NO_PAD.encode(name));
        Ok(json!({"hasMore": token.is_some(), "token": token, field: shown}))
    }
}
