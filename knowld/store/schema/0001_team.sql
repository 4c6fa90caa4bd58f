-- One row while connected. The remote is in the Knowl home, under this token; nothing here names one.
CREATE TABLE team_connection (
    token TEXT NOT NULL,
    auto_stage INTEGER NOT NULL,
    pulled TEXT NOT NULL DEFAULT '',  -- the remote's commit that the ledger reflects
    arrived INTEGER NOT NULL,  -- where the change log stood after the last pull
    announced INTEGER NOT NULL  -- and how far a card has reported it
);

-- Digests and no text, so that a row can outlive its atom.
CREATE TABLE team_ledger (
    id TEXT PRIMARY KEY,
    published BLOB,  -- the version on the remote
    sending BLOB,  -- the version in a push that may or may not have arrived
    staged INTEGER NOT NULL DEFAULT 0,
    retracted INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX team_queue ON team_ledger (id) WHERE staged;

-- A write stages itself. Housekeeping does not, and nor does retiring an atom that the team never had.
CREATE TRIGGER team_stages_writes AFTER INSERT ON changes
WHEN (SELECT auto_stage FROM team_connection) AND new.actor NOT GLOB 'gc: *' AND (
    new.action IN ('store', 'update', 'import')
    OR new.action IN ('supersede', 'archive', 'deprecate', 'reject', 'restore')
    AND EXISTS (SELECT 1 FROM team_ledger WHERE id = new.atom_id AND coalesce(published, sending) NOTNULL)
)
BEGIN
    INSERT INTO team_ledger (id, staged)
    SELECT id, NOT body ->> 'local' FROM atoms WHERE id = new.atom_id
    ON CONFLICT DO UPDATE SET staged = excluded.staged AND NOT retracted;
END;
