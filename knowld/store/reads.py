"""The Knowl home's record of what sessions have read. It holds no knowledge, so commits are not synced."""

from contextlib import suppress
from pathlib import Path

from knowld.errors import Damaged, KnowlError
from knowld.store.database import Database, read_migrations

_MIGRATIONS = read_migrations(Path(__file__).parent / "reads_schema")


class Reads(Database):
    def __init__(self, home: Path) -> None:
        super().__init__(home / "reads.db", _MIGRATIONS, durable=False)

    def was_opened(self, project: Path, path: str) -> bool:
        """Whether any session's tools have opened this file of the project."""
        sql = "SELECT 1 FROM reads JOIN readers ON key = reader WHERE path = ? AND project = ? LIMIT 1"
        try:
            return bool(self.value(sql, (path, str(project))))
        except KnowlError:  # knowledge is stored with or without this file
            return False

    def follow_move(self, old: str, new: str) -> None:
        """A project's folder has a new name."""
        with suppress(KnowlError), self.transaction():
            self.execute("UPDATE OR IGNORE readers SET worktree = ?2 WHERE worktree = ?1", (old, new))
            for table in ("readers", "findings", "touches"):
                self.execute(f"UPDATE OR IGNORE {table} SET project = ?2 WHERE project = ?1", (old, new))

    def discard_if_damaged(self, error: Exception) -> bool:
        """True if the file is gone after this error, and must be created again."""
        if isinstance(error, Damaged) and str(self.path) in str(error):
            self.path.unlink(missing_ok=True)
        return not self.path.exists()
