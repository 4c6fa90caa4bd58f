"""Every read set: the active ones in memory, and all of them on disk until they expire."""

import threading
from collections import OrderedDict

from knowld import clock
from knowld.projects import Project
from knowld.sessions.events import Event
from knowld.sessions.impact.findings import Findings
from knowld.sessions.impact.outlines import Outlines
from knowld.sessions.impact.read_set import Reader, ReadSet
from knowld.store.atoms import as_json
from knowld.store.reads import Reads

_MAX_LOADED = 64
_MAX_KEPT = 2_000
_MAX_READS = 50_000  # in all, past which the least recent readers go
_LOADS_PER_EXPIRY = 50
_IDLE_DAYS = 14
_COLUMNS = ", ".join(Reader._fields)


class Readers:
    def __init__(self, database: Reads) -> None:
        database.create()
        self.findings = Findings(database)
        self.outlines = Outlines(database)
        self._database = database
        self._lock = threading.RLock()
        self._loaded: OrderedDict[tuple[str, ...], ReadSet] = OrderedDict()
        self._expired_on, self._loads = "", 0

    def of(self, event: Event, project: Project) -> ReadSet:
        name, now = (event.session, event.agent, str(project.worktree)), clock.now()
        with self._lock:
            if self._expired_on != now[:10] or self._loads > _LOADS_PER_EXPIRY:
                self._expired_on, self._loads = now[:10], 0
                self._expire()
            read_set = self._loaded.get(name)
            hour = now[:13]
            if read_set is None or read_set.active_in != hour:
                [row] = self._database.execute(
                    f"""INSERT INTO readers VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, 0)
                    ON CONFLICT DO UPDATE SET active_at = ?6, ended = 0 RETURNING {_COLUMNS}""",
                    (*name, str(project.root), event.host, now),
                )
                if event.fork and event.agent and read_set is None:
                    self._inherit(Reader(*row))
                read_set = self._load(Reader(*row))
                read_set.active_in = hour
                self._loads += 1
            self._loaded.move_to_end(name)
            return read_set

    def live(self, project: Project) -> list[ReadSet]:
        """Those of the project's sessions that seem to be running."""
        rows = self._database.execute(
            f"""SELECT {_COLUMNS} FROM readers WHERE project = ? AND NOT ended AND active_at > ?
            ORDER BY active_at DESC LIMIT ?""",
            (str(project.root), clock.ago(hours=3), _MAX_LOADED // 2),
        )
        with self._lock:
            return [self._load(Reader(*row)) for row in rows]

    def suspect(self, worktree: str, paths: list[str]) -> None:
        """Have every session look at these files on its next event, however many it has read."""
        with self._lock:
            for read_set in self._loaded.values():
                if read_set.reader.worktree == worktree:
                    read_set.suspects.update([path for path in paths if path in read_set.files])

    def end(self, session: str, agent: str) -> None:
        """The read set stays on disk, since the conversation may be resumed."""
        with self._lock:
            sql = "UPDATE readers SET ended = 1 WHERE session = ?1 AND ?2 IN ('', agent)"
            self._database.execute(sql, (session, agent))
            for name in [name for name in self._loaded if name[0] == session and agent in ("", name[1])]:
                del self._loaded[name]

    def _load(self, reader: Reader) -> ReadSet:
        name = (reader.session, reader.agent, reader.worktree)
        if name not in self._loaded or self._loaded[name].reader.key != reader.key:
            self._loaded[name] = ReadSet(reader, self._database, self.outlines, self.findings)
            if len(self._loaded) > _MAX_LOADED:
                self._loaded.popitem(last=False)
        return self._loaded[name]

    def _inherit(self, fork: Reader) -> None:
        self._database.execute(
            """INSERT OR IGNORE INTO reads SELECT path, ?, body FROM reads JOIN readers ON key = reader
            WHERE session = ? AND agent = '' AND worktree = ?""",
            (fork.key, fork.session, fork.worktree),
        )

    def _expire(self) -> None:
        in_use = [read_set.reader.key for read_set in self._loaded.values()]
        with self._database.transaction():
            self._database.execute(
                """DELETE FROM readers WHERE active_at < ? OR key IN (SELECT key FROM (
                    SELECT key, row_number() OVER latest AS place,
                        sum((SELECT count(*) FROM reads WHERE reader = key)) OVER latest AS reads
                    FROM readers WINDOW latest AS (ORDER BY active_at DESC, key DESC)
                ) WHERE (place > ? OR reads > ?) AND key NOT IN (SELECT value FROM json_each(?)))""",
                (clock.ago(days=_IDLE_DAYS), _MAX_KEPT, _MAX_READS, as_json(in_use)),
            )
            self._database.execute(
                """DELETE FROM outlines WHERE used_at < ? OR rowid IN
                (SELECT rowid FROM outlines ORDER BY used_at DESC, rowid DESC LIMIT -1 OFFSET ?)""",
                (clock.ago(days=2 * _IDLE_DAYS), _MAX_READS),
            )
            self.findings.expire()
