//! Asking before something that cannot be undone.

use std::io::{ErrorKind, IsTerminal, Read, Write};

use onto_model::{Error, Result};

use super::Output;
use super::text::escape;

impl Output {
    /// Returns once the person at the terminal has agreed to `action`, which completes "this will …".
    pub fn confirm(&self, action: &str) -> Result<()> {
        if !std::io::stdin().is_terminal() {
            return Err(Error::invalid(format!("this would {action}, and there is no terminal to ask on"))
                .with_hint("pass --yes to go ahead"));
        }
        write!(std::io::stderr(), "This will {}. Go ahead? [y/N] ", escape(action, &[]))?;
        // A terminal hands over a whole line. Unlike `read_line`, `read` returns on Ctrl-C.
        let mut line = [0; 256];
        let length = match std::io::stdin().read(&mut line) {
            Err(cause) if cause.kind() == ErrorKind::Interrupted => return Err(Error::cancelled("interrupted")),
            other => other?,
        };
        match line.get(..length).unwrap_or_default().trim_ascii().to_ascii_lowercase().as_slice() {
            b"y" | b"yes" => Ok(()),
            _ => Err(Error::invalid("the answer was not yes, so nothing was done")),
        }
    }
}
