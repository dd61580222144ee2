//! Who a connection is, and so what it may do and whose name its writes bear.

use std::sync::Arc;

use onto_core::NewRef;
use onto_model::merge::MergeOptions;
use onto_model::records::{DEFAULT_TENANT, Principal, Role};
use onto_model::{CommitInfo, Error, Result};

use crate::{CommitRequest, RunOptions};

#[derive(Clone)]
pub(super) enum Author {
    /// Whoever opened the store directly. They can read all of it anyway, and may write under any name.
    Owner(Arc<str>),
    /// The holder of a token.
    SignedIn(Arc<Principal>),
}

impl Author {
    pub fn principal(&self) -> Option<&Principal> {
        match self {
            Self::Owner(_) => None,
            Self::SignedIn(principal) => Some(principal),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Owner(name) => name,
            Self::SignedIn(principal) => &principal.user,
        }
    }

    pub fn require(&self, needed: Role) -> Result<()> {
        match self.principal() {
            Some(Principal { user, role, .. }) if *role < needed => {
                Err(Error::denied(format!("this needs the role {needed}, and the token of '{user}' has {role}"))
                    .with_hint(format!("use a token made with `--role {needed}`")))
            }
            _ => Ok(()),
        }
    }

    /// The only tenant that it sees; `None` for all.
    pub fn scope(&self) -> Option<&str> {
        self.principal().map(|principal| principal.tenant.as_str())
    }

    /// The tenant that a request acts on, given the one that it names.
    pub fn tenant<'a>(&'a self, named: Option<&'a str>) -> Result<&'a str> {
        match (self.scope(), named) {
            (Some(own), Some(named)) if named != own => {
                Err(Error::denied(format!("this token acts for tenant '{own}' alone"))
                    .with_hint("leave the tenant out, or use a token of the other tenant"))
            }
            (own, named) => Ok(own.or(named).unwrap_or(DEFAULT_TENANT)),
        }
    }

    /// The name on a write whose request names `named`, or nobody if that is empty.
    pub fn unless(&self, named: &str) -> String {
        if named.is_empty() || self.principal().is_some() { self.name() } else { named }.to_owned()
    }

    pub fn commit(&self, request: &CommitRequest, default_message: &str) -> CommitInfo {
        let author = self.unless(request.author.as_deref().unwrap_or_default());
        CommitInfo::new(author, request.message.as_deref().unwrap_or(default_message))
    }

    pub fn merge(&self, options: &MergeOptions) -> MergeOptions {
        MergeOptions { author: self.unless(&options.author), ..options.clone() }
    }

    pub fn run(&self, options: &RunOptions) -> RunOptions {
        RunOptions { author: self.unless(&options.author), ..options.clone() }
    }

    pub fn new_ref(&self, name: &str, source: &str, description: &str) -> NewRef {
        NewRef { description: description.into(), creator: self.name().into(), ..NewRef::new(name, source) }
    }
}
