-- Times are microseconds since 1970. A `holder` names the lease of the process that is working on the row.

CREATE TABLE tenants (
    name TEXT PRIMARY KEY,
    max_worlds INTEGER
) WITHOUT ROWID;

CREATE TABLE worlds (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    folded_name TEXT, -- null once deleted, which frees the name
    creator TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    holder TEXT,
    status TEXT NOT NULL,
    suspension TEXT,
    max_branches INTEGER,
    max_releases INTEGER,
    max_entities INTEGER,
    max_storage_bytes INTEGER,
    storage_bytes INTEGER NOT NULL DEFAULT 0,
    swept_before INTEGER NOT NULL DEFAULT 0,
    next_id INTEGER NOT NULL DEFAULT 1,
    description TEXT NOT NULL,
    UNIQUE (tenant, folded_name)
);

CREATE TABLE refs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, since commits outlive their branch
    world INTEGER NOT NULL,
    folded_name TEXT NOT NULL,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    head BLOB NOT NULL,
    entities INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    holder TEXT,
    id TEXT NOT NULL,
    origin BLOB NOT NULL,
    source TEXT,
    creator TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    description TEXT NOT NULL,
    UNIQUE (world, folded_name)
);
CREATE INDEX held_refs ON refs (holder) WHERE holder IS NOT NULL;

-- Rows of the two large tables are appended by number, so that a commit writes few pages.
CREATE TABLE commits (
    number INTEGER PRIMARY KEY,
    world INTEGER NOT NULL,
    id BLOB NOT NULL,
    manifest BLOB, -- null once pruned
    branch INTEGER, -- the branch that it moved, if any
    time INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    parents BLOB NOT NULL,
    record TEXT NOT NULL,
    changed_keys BLOB,
    UNIQUE (world, id)
);
CREATE INDEX ref_log ON commits (branch, time) WHERE branch IS NOT NULL;

CREATE TABLE objects (
    number INTEGER PRIMARY KEY,
    world INTEGER NOT NULL,
    id BLOB NOT NULL,
    size INTEGER NOT NULL,
    content BLOB, -- null for a file
    UNIQUE (world, id)
);

CREATE TABLE scenarios (
    world INTEGER NOT NULL,
    branch TEXT NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (world, branch)
);

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    world INTEGER NOT NULL,
    id TEXT NOT NULL,
    transform TEXT NOT NULL,
    holder TEXT,
    record TEXT NOT NULL,
    UNIQUE (world, id)
);
CREATE INDEX runs_in_order ON runs (world, number);
CREATE INDEX held_runs ON runs (holder) WHERE holder IS NOT NULL;

CREATE TABLE checkpoints (
    world INTEGER NOT NULL,
    transform TEXT NOT NULL,
    generation INTEGER NOT NULL,
    commit_id BLOB NOT NULL,
    fingerprint TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (world, transform, generation, commit_id, fingerprint)
);

-- The checkpoint that each transform recorded last, on any branch.
CREATE TABLE transforms (
    world INTEGER NOT NULL,
    name TEXT NOT NULL,
    record TEXT NOT NULL,
    UNIQUE (world, name)
);

CREATE TABLE ticks (
    world INTEGER NOT NULL,
    branch TEXT NOT NULL,
    transform TEXT NOT NULL,
    tick INTEGER NOT NULL,
    PRIMARY KEY (world, branch, transform)
) WITHOUT ROWID;
