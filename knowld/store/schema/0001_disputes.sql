-- Two atoms that disagree, or did. `settled` is set once someone has said that both hold.
CREATE TABLE disputes (
    older_id TEXT NOT NULL REFERENCES atoms (id) ON DELETE CASCADE,
    newer_id TEXT NOT NULL REFERENCES atoms (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    at TEXT NOT NULL,
    settled INTEGER NOT NULL,
    PRIMARY KEY (older_id, newer_id)
) WITHOUT ROWID;
CREATE INDEX disputes_by_newer ON disputes (newer_id);
