CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO meta VALUES ('id', lower(hex(randomblob(8))));

-- `body` is the whole atom as JSON. The other columns repeat what is searched or sorted on.
-- `key` numbers atoms for the indexes, in order of arrival, and is never reused.
CREATE TABLE atoms (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    category TEXT NOT NULL,
    status TEXT NOT NULL,
    shared INTEGER NOT NULL,
    valid_from TEXT NOT NULL,
    digest INTEGER NOT NULL,
    conflict_key TEXT,
    term_count INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX atoms_by_recency ON atoms (status, valid_from);
CREATE INDEX atoms_by_category ON atoms (status, category, valid_from, key, shared, term_count);
CREATE INDEX atoms_by_digest ON atoms (digest);
CREATE INDEX atoms_by_conflict_key ON atoms (conflict_key) WHERE conflict_key IS NOT NULL;

-- An atom's tags and cited paths, for look-up the other way.
CREATE TABLE labels (
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    atom_key INTEGER NOT NULL REFERENCES atoms ON DELETE CASCADE,
    PRIMARY KEY (kind, value, atom_key)
) WITHOUT ROWID;
CREATE INDEX labels_by_atom ON labels (atom_key);

CREATE TABLE assertions (
    seq INTEGER PRIMARY KEY,
    atom_key INTEGER NOT NULL REFERENCES atoms ON DELETE CASCADE,
    title TEXT NOT NULL,
    content TEXT NOT NULL,
    reasoning TEXT,
    confidence REAL NOT NULL,
    valid_from TEXT NOT NULL
);
CREATE INDEX assertions_by_atom ON assertions (atom_key);
CREATE TRIGGER assertions_are_immutable BEFORE UPDATE ON assertions
BEGIN SELECT raise(ABORT, 'assertions are immutable'); END;

CREATE TABLE changes (
    seq INTEGER PRIMARY KEY,
    atom_id TEXT NOT NULL,
    at TEXT NOT NULL,
    action TEXT NOT NULL,
    status TEXT,
    actor TEXT NOT NULL,
    other_id TEXT
);
CREATE INDEX changes_by_atom ON changes (atom_id);
CREATE INDEX changes_by_time ON changes (at);
CREATE INDEX changes_by_successor ON changes (other_id) WHERE other_id IS NOT NULL;

CREATE TABLE tombstones (id TEXT PRIMARY KEY, deleted_at TEXT NOT NULL, reason TEXT NOT NULL) WITHOUT ROWID;

-- Which atoms hold which of the terms that knowld.words makes. Scoring is done in memory.
CREATE VIRTUAL TABLE keywords USING fts5 (
    terms, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '._/-:+#@'"
);

-- float16, unit length. An atom longer than the model's window has several.
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    atom_key INTEGER NOT NULL REFERENCES atoms ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX vectors_by_atom ON vectors (atom_key, fingerprint);

-- How often an atom was given to someone, by day and by a hash of the question.
CREATE TABLE retrievals (
    atom_id TEXT NOT NULL REFERENCES atoms (id) ON DELETE CASCADE,
    day TEXT NOT NULL,
    question INTEGER NOT NULL,
    last_at TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (atom_id, day, question)
) WITHOUT ROWID;
