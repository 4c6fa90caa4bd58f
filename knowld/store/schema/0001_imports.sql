-- What each instruction file said when a checkout last imported it. It describes this machine's files,
-- so it is neither exported nor pushed.
CREATE TABLE imports (
    checkout TEXT NOT NULL,  -- a git worktree's folder, or empty
    atom_id TEXT NOT NULL REFERENCES atoms (id) ON DELETE CASCADE,
    source TEXT NOT NULL,
    digest BLOB,  -- null once the passage has left the file
    PRIMARY KEY (atom_id, checkout)
) WITHOUT ROWID;
