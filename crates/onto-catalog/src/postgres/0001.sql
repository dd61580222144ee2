-- The tables of sqlite/0001.sql, which explains them. Text that is compared sorts by its bytes, as it does there.

CREATE TABLE tenants (
    name TEXT COLLATE "C" PRIMARY KEY,
    max_worlds BIGINT
);

CREATE TABLE worlds (
    number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id TEXT COLLATE "C" NOT NULL UNIQUE,
    tenant TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    folded_name TEXT COLLATE "C",
    creator TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    holder TEXT COLLATE "C",
    status TEXT COLLATE "C" NOT NULL,
    suspension TEXT COLLATE "C",
    max_branches BIGINT,
    max_releases BIGINT,
    max_entities BIGINT,
    max_storage_bytes BIGINT,
    storage_bytes BIGINT NOT NULL DEFAULT 0,
    swept_before BIGINT NOT NULL DEFAULT 0,
    next_id BIGINT NOT NULL DEFAULT 1,
    description TEXT NOT NULL,
    UNIQUE (tenant, folded_name)
);

CREATE TABLE refs (
    number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    world BIGINT NOT NULL,
    folded_name TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    type TEXT COLLATE "C" NOT NULL,
    head BYTEA NOT NULL,
    entities BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    holder TEXT COLLATE "C",
    id TEXT COLLATE "C" NOT NULL,
    origin BYTEA NOT NULL,
    source TEXT,
    creator TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    description TEXT NOT NULL,
    UNIQUE (world, folded_name)
);
CREATE INDEX held_refs ON refs (holder) WHERE holder IS NOT NULL;
CREATE TABLE commits (
    number BIGINT GENERATED ALWAYS AS IDENTITY,
    world BIGINT NOT NULL,
    id BYTEA NOT NULL,
    manifest BYTEA,
    branch BIGINT,
    time BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    parents BYTEA NOT NULL,
    record TEXT NOT NULL,
    changed_keys BYTEA,
    PRIMARY KEY (world, id)
);
CREATE INDEX ref_log ON commits (branch, time) WHERE branch IS NOT NULL;

CREATE TABLE objects (
    number BIGINT GENERATED ALWAYS AS IDENTITY,
    world BIGINT NOT NULL,
    id BYTEA NOT NULL,
    size BIGINT NOT NULL,
    content BYTEA,
    PRIMARY KEY (world, id)
);

CREATE TABLE scenarios (
    world BIGINT NOT NULL,
    branch TEXT COLLATE "C" NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (world, branch)
);

CREATE TABLE runs (
    number BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    world BIGINT NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    transform TEXT COLLATE "C" NOT NULL,
    holder TEXT COLLATE "C",
    record TEXT NOT NULL,
    UNIQUE (world, id)
);
CREATE INDEX runs_in_order ON runs (world, number);
CREATE INDEX held_runs ON runs (holder) WHERE holder IS NOT NULL;

CREATE TABLE checkpoints (
    world BIGINT NOT NULL,
    transform TEXT COLLATE "C" NOT NULL,
    generation BIGINT NOT NULL,
    commit_id BYTEA NOT NULL,
    fingerprint TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (world, transform, generation, commit_id, fingerprint)
);
CREATE TABLE transforms (
    world BIGINT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (world, name)
);

CREATE TABLE ticks (
    world BIGINT NOT NULL,
    branch TEXT COLLATE "C" NOT NULL,
    transform TEXT COLLATE "C" NOT NULL,
    tick BIGINT NOT NULL,
    PRIMARY KEY (world, branch, transform)
);

-- What only a shared store has.

CREATE TABLE ontoworld_store (
    format BIGINT NOT NULL,
    id TEXT NOT NULL,
    files TEXT NOT NULL
);

-- Each connection's last transaction, for looking up one whose reply was lost.
CREATE TABLE last_writes (
    link BIGINT PRIMARY KEY,
    serial BIGINT NOT NULL,
    time TIMESTAMPTZ NOT NULL DEFAULT now()
);

-- A claim need not outlive its holder's connection, so it is never written to the log.
CREATE UNLOGGED TABLE claims (
    holder BIGINT NOT NULL,
    claim BYTEA NOT NULL,
    PRIMARY KEY (holder, claim)
);

CREATE VIEW live_holders AS
SELECT classid::bigint << 32 | objid::bigint AS holder FROM pg_locks
WHERE locktype = 'advisory' AND objsubid = 1 AND granted;
