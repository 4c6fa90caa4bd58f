"""Which atoms were given to someone. Noted in memory and saved later, so that a query never writes."""

import zlib
from collections import deque
from collections.abc import Iterable

from knowld import clock
from knowld.store.atoms import Store, as_json


class Retrievals:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsaved: deque[tuple[str, int, str]] = deque(maxlen=20_000)

    def note(self, atom_ids: Iterable[str], question: str) -> None:
        now, fingerprint = clock.now(), zlib.crc32(question.casefold().encode())
        self._unsaved.extend((atom_id, fingerprint, now) for atom_id in atom_ids)

    def any_since(self, atom_ids: list[str], moment: str) -> bool:
        wanted = set(atom_ids)
        if any(atom_id in wanted and at >= moment for atom_id, _, at in self._unsaved.copy()):
            return True
        sql = """SELECT 1 FROM retrievals WHERE atom_id IN (SELECT value FROM json_each(?1))
        AND day >= substr(?2, 1, 10) AND last_at >= ?2 LIMIT 1"""
        return bool(self._store.value(sql, (as_json(atom_ids), moment)))

    def save(self) -> None:
        """Call this before reading the `retrievals` table."""
        if not self._unsaved:
            return
        with self._store.transaction():
            self._store.execute_many(
                """INSERT INTO retrievals SELECT id, substr(?3, 1, 10), ?2, ?3, 1 FROM atoms WHERE id = ?1
                ON CONFLICT DO UPDATE SET last_at = ?3, count = count + 1""",
                [self._unsaved.popleft() for _ in range(len(self._unsaved))],
            )
