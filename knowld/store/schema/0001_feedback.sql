CREATE TABLE feedback (
    seq INTEGER PRIMARY KEY,
    atom_id TEXT NOT NULL REFERENCES atoms (id) ON DELETE CASCADE,
    at TEXT NOT NULL,
    used INTEGER,
    useful INTEGER,
    caused_correction INTEGER
);
CREATE INDEX feedback_by_atom ON feedback (atom_id);
