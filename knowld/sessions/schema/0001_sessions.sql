-- `body` is a Session as JSON: ids, paths and counts, and no text of an atom, prompt or tool.
CREATE TABLE sessions (
    host TEXT NOT NULL,
    id TEXT NOT NULL,
    agent TEXT NOT NULL,
    seen_at REAL NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (id, agent, host)
);
CREATE INDEX sessions_by_recency ON sessions (seen_at);

-- Parked work. A handoff is the same, and also awaits the next session of its project.
CREATE TABLE briefs (
    key TEXT PRIMARY KEY,
    store_id TEXT NOT NULL,
    author TEXT NOT NULL,
    awaits_session INTEGER NOT NULL,
    picked_up_at TEXT,
    body BLOB NOT NULL
);
CREATE INDEX briefs_by_project ON briefs (store_id, awaits_session);
