"""Paging through a store and counting it, for a person who is looking around."""

from typing import Any, NamedTuple

from knowld.atoms import Atom, Category, Status
from knowld.store.atoms import Store, as_json
from knowld.store.evidence import FLAGGED, Evidence

_NAMED = "SELECT key FROM atoms WHERE id IN (SELECT value FROM json_each(?))"
_RETRIEVED = "SELECT key FROM atoms WHERE id IN (SELECT atom_id FROM retrievals)"


class Selection(NamedTuple):
    """Some of a store's atoms. A field that is None lets all through."""

    store: Store
    status: Status | None
    category: Category | None
    shared_only: bool
    among: list[str] | None = None
    unread_but_for: list[str] | None = None  # never retrieved, and not one of these ids

    def size(self) -> int:
        return int(self._select("count(*)")[0][0])

    def keys(self) -> list[int]:
        return [key for (key,) in self._select("key")]

    def newest(self, limit: int, offset: int) -> list[tuple[str, int]]:
        """Each atom's `valid_from` and key."""
        order = "ORDER BY valid_from DESC, key DESC LIMIT ? OFFSET ?"
        return self._select("valid_from, key", order, limit, offset)

    def counts(self) -> list[tuple[Status, Category, int]]:
        return self._select("status, category, count(*)", "GROUP BY status, category")

    def _select(self, columns: str, ending: str = "", *values: int) -> list[Any]:
        filters = {
            "status = ?": self.status,
            "category = ?": self.category,
            "shared = ?": self.shared_only or None,
            f"key IN ({_NAMED})": None if self.among is None else as_json(self.among),
            f"key NOT IN ({_NAMED} UNION ALL {_RETRIEVED})": (
                None if self.unread_but_for is None else as_json(self.unread_but_for)
            ),
        }
        used = {clause: value for clause, value in filters.items() if value is not None}
        sql = f"SELECT {columns} FROM atoms WHERE {' AND '.join(used) or 1} {ending}"
        return self.store.execute(sql, (*used.values(), *values))


def flagged_ids(store: Store) -> list[str]:
    return store.column(f"SELECT id FROM atoms WHERE {FLAGGED}")


def hashed_evidence(store: Store) -> list[tuple[Evidence, str]]:
    """Each version of a file or symbol once, with the ids of the atoms that rest on it, space-separated."""
    rows = store.execute(
        """SELECT type, locator, content_hash, group_concat(atom_id, ' ') FROM evidence
        WHERE content_hash NOT NULL GROUP BY locator, content_hash, type"""
    )
    return [
        (Evidence(type=kind, locator=locator, content_hash=digest, observed_at=""), ids)
        for kind, locator, digest, ids in rows
    ]


def times_retrieved(store: Store, atom_id: str) -> int:
    return int(store.value("SELECT total(count) FROM retrievals WHERE atom_id = ?", (atom_id,)))


def latest_citing(store: Store, path: str, limit: int) -> list[Atom]:
    cited = "SELECT atom_key FROM labels WHERE kind = 'path' AND value = ?"
    return store.select(f"key IN ({cited}) AND +status = 'active' ORDER BY key DESC LIMIT ?", (path, limit))
