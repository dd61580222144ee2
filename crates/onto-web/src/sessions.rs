//! Who is signed in. Sessions are kept in memory, so a browser's cookie holds only a random id.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use onto_model::{Error, Result};
use parking_lot::Mutex;

const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
const ID_BYTES: usize = 32;
/// Signing in once more with the same token ends its oldest session.
const SESSIONS_PER_TOKEN: usize = 64;

/// What a session acts as.
#[derive(Clone, PartialEq, Eq)]
pub enum Credential {
    /// The store's owner, who came by a one-time link.
    Owner,
    /// The holder of this token.
    Token(String),
}

struct Session {
    credential: Credential,
    began: Instant,
    notice: Option<String>,
}

/// The open sessions and the unused one-time codes, each under its hash.
#[derive(Default)]
pub struct Sessions {
    open: Mutex<HashMap<blake3::Hash, Session>>,
    invitations: Mutex<HashSet<blake3::Hash>>,
}

impl Sessions {
    /// Starts a session, and returns its id.
    pub fn begin(&self, credential: Credential) -> Result<String> {
        let id = random_id()?;
        let mut open = self.open.lock();
        open.retain(|_, session| session.began.elapsed() < LIFETIME);
        let siblings = || open.iter().filter(|(_, session)| session.credential == credential);
        if siblings().count() >= SESSIONS_PER_TOKEN
            && let Some(oldest) = siblings().min_by_key(|(_, session)| session.began).map(|(id, _)| *id)
        {
            open.remove(&oldest);
        }
        open.insert(hash(&id), Session { credential, began: Instant::now(), notice: None });
        Ok(id)
    }

    /// What a session acts as, unless it has ended.
    pub fn find(&self, id: &str) -> Option<Credential> {
        let open = self.open.lock();
        open.get(&hash(id))
            .filter(|session| session.began.elapsed() < LIFETIME)
            .map(|session| session.credential.clone())
    }

    /// Ends a session, if it is open.
    pub fn end(&self, id: &str) {
        self.open.lock().remove(&hash(id));
    }

    /// Sets the sentence that the session's next page begins with, and returns the one that was waiting.
    pub fn swap_notice(&self, id: &str, notice: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.open.lock().get_mut(&hash(id))?.notice, notice)
    }

    /// A code that [`Self::accept`] takes once.
    pub fn invite(&self) -> Result<String> {
        random_id().inspect(|code| _ = self.invitations.lock().insert(hash(code)))
    }

    /// Uses up a code, and says whether it was good.
    pub fn accept(&self, code: &str) -> bool {
        self.invitations.lock().remove(&hash(code))
    }
}

/// 256 random bits, as text.
pub fn random_id() -> Result<String> {
    let mut bytes = [0; ID_BYTES];
    getrandom::fill(&mut bytes).map_err(|cause| Error::internal(format!("no random numbers: {cause}")))?;
    Ok(hex::encode(bytes))
}

/// Whether [`random_id`] could have made this.
pub fn is_id(text: &str) -> bool {
    hex::decode_to_slice(text, &mut [0; ID_BYTES]).is_ok()
}

/// The token in the forms of whoever holds `secret`. Another site cannot read the secret, so it cannot make this.
pub fn form_token(secret: &[u8]) -> blake3::Hash {
    blake3::derive_key("OntoWorld console form token", secret).into()
}

/// Refuses a form that lacks the token. Hashes compare in constant time.
pub fn check_form_token(sent: &str, expected: blake3::Hash) -> Result<()> {
    if blake3::Hash::from_hex(sent).is_ok_and(|sent| sent == expected) {
        return Ok(());
    }
    Err(Error::denied("this form is out of date, or did not come from the console")
        .with_hint("go back, reload the page and try again"))
}

fn hash(secret: &str) -> blake3::Hash {
    blake3::hash(secret.as_bytes())
}
