-- The tables of sqlite/0002.sql, which explains them.

CREATE TABLE tokens (
    id TEXT COLLATE "C" PRIMARY KEY,
    hash BYTEA NOT NULL UNIQUE,
    tenant TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE TABLE receipts (
    id BYTEA PRIMARY KEY,
    request BYTEA NOT NULL,
    attempt BYTEA NOT NULL,
    commit_id BYTEA,
    created_at BIGINT NOT NULL
);
