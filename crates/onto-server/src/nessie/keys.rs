//! Content keys. A type's key has one element, its name.

use onto_model::{Error, Result};
use serde::{Deserialize, Serialize};

/// Stands for a dot inside an element, in the older of Nessie's two spellings.
const GROUP_SEPARATOR: char = '\u{1d}';

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Key {
    pub elements: Vec<String>,
}

impl Key {
    pub fn of(type_name: &str) -> Self {
        Self { elements: vec![type_name.to_owned()] }
    }

    /// Reads a key in a path or a query: dots between elements, and with a leading dot, `*` escapes in them.
    pub fn parse(text: &str) -> Result<Self> {
        let Some(escaped) = text.strip_prefix('.') else {
            return Ok(Self {
                elements: text.split('.').map(|part| part.replace([GROUP_SEPARATOR, '\0'], ".")).collect(),
            });
        };
        let (mut elements, mut element, mut characters) = (Vec::new(), String::new(), escaped.chars());
        while let Some(character) = characters.next() {
            match character {
                '.' => elements.push(std::mem::take(&mut element)),
                '*' => element.push(characters.next().and_then(unescape).ok_or_else(|| {
                    Error::invalid(format!("the key '{text}' has a bad escape")).with_hint("write a star as **")
                })?),
                other => element.push(other),
            }
        }
        elements.push(element);
        Ok(Self { elements })
    }

    /// The type that it could name.
    pub fn type_name(&self) -> Option<&str> {
        if let [only] = &self.elements[..] { Some(only) } else { None }
    }
}

fn unescape(character: char) -> Option<char> {
    match character {
        '.' | '*' => Some(character),
        '{' => Some('/'),
        '}' => Some('\\'),
        '[' => Some('%'),
        _ => None,
    }
}
