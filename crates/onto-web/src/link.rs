//! Addresses inside the console. Every name but a world's is a parameter, so it may hold any text.

use std::fmt::{self, Display};

use maud::{Markup, html};
use url::form_urlencoded::Serializer;

/// A path with parameters.
#[derive(Clone)]
pub struct Link {
    path: String,
    parameters: Vec<(&'static str, String)>,
}

impl Link {
    /// A path that is encoded already.
    pub fn to(path: impl Into<String>) -> Self {
        Self { path: path.into(), parameters: Vec::new() }
    }

    /// The same with one more parameter.
    pub fn with(&self, name: &'static str, value: impl Display) -> Self {
        self.with_some(name, Some(value))
    }

    /// The same with a parameter for each of `values`.
    pub fn with_some(&self, name: &'static str, values: impl IntoIterator<Item: Display>) -> Self {
        let mut link = self.clone();
        link.parameters.extend(values.into_iter().map(|value| (name, value.to_string())));
        link
    }

    /// A form that leads here, with the values of its own controls added.
    pub fn form(&self, class: &str, content: Markup) -> Markup {
        html! {
            form class=(class) action=(self.path) {
                @for (name, value) in &self.parameters { input type="hidden" name=(name) value=(value); }
                (content)
            }
        }
    }
}

impl Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = Serializer::new(String::new()).extend_pairs(&self.parameters).finish();
        write!(formatter, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}

/// Whether a browser that is sent to `address` stays on this server. It reads `\` as `/`, and skips tabs.
pub fn is_local_path(address: &str) -> bool {
    address.starts_with('/')
        && !address.starts_with("//")
        && address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}
