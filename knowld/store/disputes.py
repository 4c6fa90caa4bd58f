"""Pairs of atoms that disagree, and the holders of conflict keys."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from knowld import clock
from knowld.atoms import Atom
from knowld.store.atoms import Store, as_json

# rival: the newer is taken to be current. contested: the newer may not override the older.
# correction, exclusive: the older was retired automatically, by the judge or for its conflict key.
Kind = Literal["rival", "contested", "correction", "exclusive"]

_JOINED = """SELECT disputes.* FROM disputes
    CROSS JOIN atoms older ON older.id = older_id CROSS JOIN atoms newer ON newer.id = newer_id"""
_OPEN = "NOT settled AND kind IN ('rival', 'contested')"
_BOTH_ACTIVE = "older.status = 'active' AND newer.status = 'active'"
_PAIR = "(older_id = ?1 AND newer_id = ?2) OR (older_id = ?2 AND newer_id = ?1)"
# Two look-ups, since with an OR between them SQLite reads every dispute for each query.
_INVOLVING = f"""WITH disputes AS (
        SELECT d.* FROM json_each(?1) CROSS JOIN main.disputes d ON older_id = value
        UNION SELECT d.* FROM json_each(?1) CROSS JOIN main.disputes d ON newer_id = value
    ) {_JOINED} WHERE {_BOTH_ACTIVE} AND older.shared >= ?2 AND newer.shared >= ?2
    ORDER BY newer.valid_from, newer.key"""


class Dispute(NamedTuple):
    older_id: str
    newer_id: str
    kind: Kind
    at: str
    settled: bool

    @property
    def is_open(self) -> bool:
        """Provided that both atoms are active."""
        return not self.settled and self.kind in ("rival", "contested")

    def other(self, atom_id: str) -> str:
        return self.newer_id if atom_id == self.older_id else self.older_id


def record(store: Store, older_id: str, newer_id: str, kind: Kind, *, settled: bool = False) -> None:
    """Open a dispute or note a retirement, in place of whatever was known about the pair."""
    with store.transaction():
        store.execute(f"DELETE FROM disputes WHERE {_PAIR}", (older_id, newer_id))
        store.execute(
            "INSERT INTO disputes VALUES (?, ?, ?, ?, ?)", (older_id, newer_id, kind, clock.now(), settled)
        )


def between(store: Store, one_id: str, other_id: str) -> Dispute | None:
    rows = store.execute(f"SELECT * FROM disputes WHERE {_PAIR}", (one_id, other_id))
    return Dispute(*rows[0]) if rows else None


def involving(store: Store, atom_ids: Iterable[str], *, shared_only: bool = False) -> list[Dispute]:
    """Open and settled pairs of active atoms that have one of these in them, oldest first."""
    return [Dispute(*row) for row in store.execute(_INVOLVING, (as_json(atom_ids), shared_only))]


def drop_open(store: Store, atom_id: str) -> None:
    store.execute(f"DELETE FROM disputes WHERE (older_id = ?1 OR newer_id = ?1) AND {_OPEN}", (atom_id,))


def open_ones(store: Store, limit: int = -1) -> list[Dispute]:
    """Newest first."""
    sql = f"{_JOINED} WHERE {_OPEN} AND {_BOTH_ACTIVE} ORDER BY at DESC, newer.key DESC LIMIT ?"
    return [Dispute(*row) for row in store.execute(sql, (limit,))]


def retirements(store: Store, since: str, limit: int = -1) -> list[Dispute]:
    """Automatic ones that still stand, newest first."""
    rows = store.execute(
        f"""{_JOINED} WHERE kind IN ('correction', 'exclusive') AND NOT settled AND at >= ?
        AND older.status = 'superseded' AND older.body ->> 'supersededById' = newer_id
        ORDER BY at DESC, newer.key DESC LIMIT ?""",
        (since, limit),
    )
    return [Dispute(*row) for row in rows]


def key_holders(store: Store, atom: Atom) -> list[Atom]:
    """The other active atoms with this one's conflict key and scope."""
    holders = store.select("conflict_key = ? AND +status = 'active'", (atom.conflict_key,))
    scope = atom.conflict_scope or None
    return [other for other in holders if other.id != atom.id and (other.conflict_scope or None) == scope]


def exclusive_with_company(store: Store) -> list[Atom]:
    """Active exclusive atoms whose key another active atom has too, in any scope."""
    return store.select(
        """conflict_key IN (
            SELECT conflict_key FROM atoms WHERE conflict_key IS NOT NULL AND +status = 'active'
            GROUP BY conflict_key HAVING count(*) > 1
        ) AND +status = 'active' AND body ->> 'conflictExclusive'"""
    )
