CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE, -- of the secret, which is never stored
    tenant TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    record TEXT NOT NULL
);

-- Writes that carried an idempotency key.
CREATE TABLE receipts (
    id BLOB PRIMARY KEY, -- a hash of the tenant, the user and the key
    request BLOB NOT NULL, -- a hash of what was asked
    attempt BLOB NOT NULL,
    commit_id BLOB,
    created_at INTEGER NOT NULL
) WITHOUT ROWID;
