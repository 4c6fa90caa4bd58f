-- What an atom rests on. A cited path has a row only once it has been hashed.
CREATE TABLE evidence (
    atom_id TEXT NOT NULL REFERENCES atoms (id) ON DELETE CASCADE,
    type TEXT NOT NULL,
    locator TEXT NOT NULL,
    relationship TEXT NOT NULL,
    content_hash TEXT,
    excerpt TEXT,
    observed_at TEXT NOT NULL,
    metadata TEXT,
    PRIMARY KEY (atom_id, type, locator, relationship)
) WITHOUT ROWID;
CREATE INDEX atoms_flagged ON atoms (status) WHERE json_extract(body, '$.freshness') != 'fresh';
