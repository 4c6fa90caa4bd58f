"""Every session of one Knowl home: the recent ones in memory, and all of them in `sessions.db`."""

import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from knowld.errors import KnowlError
from knowld.sessions.state import Key, Session, keep_latest
from knowld.store.database import Database, read_migrations

_MIGRATIONS = read_migrations(Path(__file__).parent / "schema")
_IN_MEMORY = 200
_BYTES_ON_DISK = 4 << 20
_EXPIRY_SECONDS = 7 * 24 * 3600
_MAX_CLUES = 1_000
_SAVES_PER_PRUNING = 200
_decode = msgspec.json.Decoder(Session).decode
# Without its file the daemon only forgets, when it restarts, what it has told. No hook fails for that.
_despite_the_file = suppress(KnowlError, OSError, msgspec.DecodeError)


class Roster:
    def __init__(self, home: Path) -> None:
        self._database = Database(home / "sessions.db", _MIGRATIONS, durable=False)
        self._lock = threading.RLock()
        self._recent: dict[Key, Session] = {}  # least recently used first
        self._clues: dict[tuple[str, str], Key] = {}
        self._saves = 0
        with _despite_the_file:
            self._prune()
        for session in reversed(self._select("1 ORDER BY seen_at DESC LIMIT ?", _IN_MEMORY // 4)):
            self._recent[session.key] = session

    @property
    def database(self) -> Database:
        """Made afresh if it was deleted, so that nothing is written to a file that has no name."""
        with self._database:
            if not self._database.path.exists():
                self._database.close()
                self._database.create()
        return self._database

    def get(self, host: str, session_id: str, agent: str = "") -> Session:
        """The session, new if need be, noted as seen just now."""
        key, now = (host, session_id, agent), time.time()
        with self._lock:
            session = self._recent.pop(key, None)
            if session is None:
                saved = self._select("host = ? AND id = ? AND agent = ?", *key)
                session = saved[0] if saved else Session(*key, started_at=now)
                if len(self._recent) >= _IN_MEMORY:
                    self.save(self._recent.pop(next(iter(self._recent))))
            self._recent[key] = session
            session.seen_at, session.dirty = now, True
        return session

    def main_of(self, session: Session) -> Session:
        return self.get(session.host, session.id) if session.agent else session

    def find(self, session_id: str, agent: str = "") -> Session | None:
        """A session that has sent hook events, whatever its host."""
        hosts = [key[0] for key in list(self._recent) if key[1] == session_id and key[2] == agent]
        hosts = hosts or [each.host for each in self._select("id = ? AND agent = ?", session_id, agent)]
        return next((self.get(host, session_id, agent) for host in reversed(hosts) if host), None)

    def leave_clue(self, kind: str, name: str, session: Session) -> None:
        """Note something by which a later MCP call can be traced to this session."""
        with self._lock:
            self._clues.pop((kind, name), None)
            self._clues[kind, name] = session.key
            keep_latest(self._clues, _MAX_CLUES)

    def clue(self, kind: str, name: str) -> Session | None:
        return self.get(*key) if (key := self._clues.get((kind, name))) else None

    def take_clue(self, kind: str, name: str) -> Session | None:
        with self._lock:
            return self.get(*key) if (key := self._clues.pop((kind, name), None)) else None

    def recent(self) -> list[Session]:
        """Latest first."""
        return list(self._recent.values())[::-1]

    def since(self, moment: float) -> list[Session]:
        """Latest first, also from disk."""
        found = {session.key: session for session in (*self._select("seen_at >= ?", moment), *self.recent())}
        return sorted((each for each in found.values() if each.seen_at >= moment), key=lambda s: -s.seen_at)

    def save(self, session: Session) -> None:
        if not session.dirty:
            return
        session.dirty = False
        with _despite_the_file:
            self.database.execute(
                """INSERT INTO sessions VALUES (?, ?, ?, ?4, ?5)
                ON CONFLICT DO UPDATE SET seen_at = ?4, body = ?5""",
                (*session.key, session.seen_at, msgspec.json.encode(session)),
            )
            self._saves += 1
            if self._saves % _SAVES_PER_PRUNING == 0:
                self._prune()

    def tidy(self) -> None:
        """Save what only counts have changed, and let go of what has expired."""
        for session in self.recent():
            self.save(session)
            if time.time() - session.seen_at > _EXPIRY_SECONDS:
                with self._lock, _despite_the_file:
                    self._recent.pop(session.key, None)
                    self._prune()

    def _select(self, condition: str, *values: object) -> list[Session]:
        with _despite_the_file:
            return list(
                map(_decode, self.database.column(f"SELECT body FROM sessions WHERE {condition}", values))
            )
        return []

    def _prune(self) -> None:
        self.database.execute(
            """DELETE FROM sessions WHERE seen_at <= max(?, coalesce((SELECT max(seen_at) FROM (
                SELECT seen_at, sum(length(body)) OVER (ORDER BY seen_at DESC) AS bytes FROM sessions
            ) WHERE bytes > ?), 0))""",
            (time.time() - _EXPIRY_SECONDS, _BYTES_ON_DISK),
        )


_opening = threading.Lock()
_open = cache(Roster)


def of(home: Path) -> Roster:
    with _opening:
        return _open(home)
