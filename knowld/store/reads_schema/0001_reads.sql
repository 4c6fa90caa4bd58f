-- One context window in one worktree.
CREATE TABLE readers (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    worktree TEXT NOT NULL,
    project TEXT NOT NULL,
    host TEXT NOT NULL,
    active_at TEXT NOT NULL,
    ended INTEGER NOT NULL DEFAULT 0,
    UNIQUE (session, agent, worktree)
) STRICT;

CREATE TABLE reads (
    path TEXT NOT NULL,
    reader INTEGER NOT NULL REFERENCES readers ON DELETE CASCADE,
    body BLOB NOT NULL,
    PRIMARY KEY (path, reader)
) STRICT, WITHOUT ROWID;
CREATE INDEX reads_by_reader ON reads (reader);

-- The symbols of a file's version, which can't be parsed again once the file has changed.
CREATE TABLE outlines (key TEXT PRIMARY KEY, used_at TEXT NOT NULL, body BLOB NOT NULL) STRICT;

-- A finding outlives its reader, since the gate's precision is counted from it.
CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    reader INTEGER NOT NULL,
    project TEXT NOT NULL,
    path TEXT NOT NULL,
    tier TEXT NOT NULL,
    detected_at TEXT NOT NULL,
    digest TEXT NOT NULL, -- of the file as it was last compared
    body TEXT NOT NULL,
    current INTEGER NOT NULL DEFAULT 1, -- the reader has neither re-read nor rewritten the file
    told INTEGER NOT NULL DEFAULT 0,
    gate TEXT,
    resolution TEXT
) STRICT;
CREATE UNIQUE INDEX current_findings ON findings (reader, path) WHERE current;
CREATE INDEX untold_findings ON findings (reader) WHERE NOT told AND resolution IS NULL AND tier != 'possible';
CREATE INDEX open_findings ON findings (reader, path) WHERE resolution IS NULL;
CREATE INDEX findings_by_project ON findings (project, detected_at);

-- The writes at which the gate has already acted on a finding.
CREATE TABLE stops (
    finding TEXT NOT NULL REFERENCES findings ON DELETE CASCADE,
    target TEXT NOT NULL,
    gate TEXT NOT NULL,
    PRIMARY KEY (finding, target, gate)
) STRICT, WITHOUT ROWID;

CREATE TABLE touches (
    project TEXT NOT NULL,
    subagent INTEGER NOT NULL,
    touches INTEGER NOT NULL,
    held INTEGER NOT NULL,
    retrieved INTEGER NOT NULL,
    PRIMARY KEY (project, subagent)
) STRICT, WITHOUT ROWID;
