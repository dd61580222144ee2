//! Tokens, found by the hash of their secret.

use onto_model::Result;
use onto_model::records::TokenInfo;

use crate::Tx;
use crate::cell::{cells, to_json};

impl Tx<'_> {
    /// Records a new token.
    pub fn insert_token(&self, token: &TokenInfo, hash: &[u8]) -> Result<()> {
        let sql = "INSERT INTO tokens (id, hash, tenant, created_at, record) VALUES (?1, ?2, ?3, ?4, ?5)";
        self.execute(sql, cells![token.id, hash, token.principal.tenant, token.created_at, to_json(token)?])
    }

    /// Replaces a token's record.
    pub fn update_token(&self, token: &TokenInfo) -> Result<()> {
        self.execute("UPDATE tokens SET record = ?2 WHERE id = ?1", cells![token.id, to_json(token)?])
    }

    /// The token whose secret has this hash.
    pub fn token_by_hash(&self, hash: &[u8]) -> Result<Option<TokenInfo>> {
        self.optional("SELECT record FROM tokens WHERE hash = ?1", cells![hash], |row| row.json(0))
    }

    /// The token with this id.
    pub fn token(&self, id: &str) -> Result<Option<TokenInfo>> {
        self.optional("SELECT record FROM tokens WHERE id = ?1", cells![id], |row| row.json(0))
    }

    /// The tokens of one tenant, or of all, oldest first.
    pub fn tokens(&self, tenant: Option<&str>) -> Result<Vec<TokenInfo>> {
        let record = |row: &dyn crate::Row| row.json(0);
        match tenant {
            Some(tenant) => {
                self.all("SELECT record FROM tokens WHERE tenant = ?1 ORDER BY created_at, id", cells![tenant], record)
            }
            None => self.all("SELECT record FROM tokens ORDER BY created_at, id", &[], record),
        }
    }
}
