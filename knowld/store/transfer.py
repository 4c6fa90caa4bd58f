"""All that a store knows, as records that can move to another store. The team ledger stays behind."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, NamedTuple

import apsw
import msgspec
from msgspec import Meta
from msgspec.structs import astuple

from knowld.atoms import Assertion, Atom, Change, Label
from knowld.store import disputes, evidence, history
from knowld.store.atoms import Store
from knowld.store.evidence import Evidence

Count = Annotated[int, Meta(ge=0, lt=1 << 53)]
GC = "gc: "  # starts the reason of what `gc` did. Unlike a forgotten atom, that stays in snapshots.


class Feedback(NamedTuple):
    at: str
    used: bool | None
    useful: bool | None
    caused_correction: bool | None


class Retrieval(NamedTuple):
    last_at: str
    question: Count
    times: Count


class _Record(msgspec.Struct, rename="camel", tag=str.lower, omit_defaults=True):
    pass


class Entry(_Record):
    """An atom with its past. The changes' `seq` only orders them among those of one import."""

    atom: Atom
    assertions: list[Assertion]
    changes: list[Change]
    evidence: list[Evidence] = []
    feedback: list[Feedback] = []
    retrievals: list[Retrieval] = []


class Tombstone(_Record):
    id: str
    deleted_at: str
    reason: Label
    changes: list[Change] = []


class Dispute(_Record):
    older_id: str
    newer_id: str
    kind: disputes.Kind
    at: str
    settled: bool


Record = Entry | Tombstone | Dispute


class Reader(Store):
    """A second connection to a store. It can't write, and doesn't hold up the first."""

    @staticmethod
    @contextmanager
    def of(store: Store) -> Iterator["Reader"]:
        """The store as it is at the first read, whatever is written after."""
        with closing(Reader(store.path)) as reader:
            reader.execute("BEGIN")
            yield reader

    def _open(self) -> apsw.Connection:
        # Not `identify`: closing any other descriptor of the file would drop this process's locks on it.
        connection = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READWRITE)
        connection.set_busy_timeout(5_000)
        connection.pragma("query_only", True)
        connection.pragma("trusted_schema", False)
        return connection


def records(store: Store) -> Iterator[Record]:
    for atom in store.all():
        used = "SELECT last_at, question, count FROM retrievals WHERE atom_id = ?"
        yield Entry(
            atom,
            history.assertions(store, atom.id),
            history.changes_of(store, atom.id),
            evidence.of(store, atom.id),
            _feedback(store, atom.id),
            [Retrieval(*row) for row in store.execute(used, (atom.id,))],
        )
    for atom_id, deleted_at, reason in store.execute("SELECT id, deleted_at, reason FROM tombstones"):
        yield Tombstone(atom_id, deleted_at, reason, history.changes_of(store, atom_id))
    for older_id, newer_id, kind, at, settled in store.execute("SELECT * FROM disputes"):
        yield Dispute(older_id, newer_id, kind, at, bool(settled))


def forgotten(store: Store) -> list[Tombstone]:
    sql = "SELECT id, deleted_at, reason FROM tombstones WHERE reason NOT GLOB ?"
    return [Tombstone(*row) for row in store.execute(sql, (f"{GC}*",))]


def unbury_collected(store: Store, atom_id: str) -> None:
    """Lift the tombstone of a `gc`, so that a `forget` can put its own there."""
    store.execute("DELETE FROM tombstones WHERE id = ? AND reason GLOB ?", (atom_id, f"{GC}*"))


def is_buried(store: Store, atom_id: str) -> bool:
    return bool(store.value("SELECT 1 FROM tombstones WHERE id = ?", (atom_id,)))


def tagged(store: Store, tag: str) -> list[Atom]:
    return store.select("key IN (SELECT atom_key FROM labels WHERE kind = 'tag' AND value = ?)", (tag,))


def active_ids(store: Store) -> set[str]:
    return set(store.column("SELECT id FROM atoms WHERE status = 'active'"))


def never_published(store: Store) -> list[str]:
    return store.column("SELECT id FROM atoms WHERE body ->> 'local'")


def size(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM atoms"))


def damage(store: Store) -> str | None:
    """The first fault that SQLite finds in the file, its indexes or its references."""
    if (verdict := store.value("PRAGMA integrity_check(1)")) != "ok":
        return " ".join(verdict.split())
    if table := store.value("PRAGMA foreign_key_check"):
        return f"rows of {table} belong to no atom"
    unreadable = store.value("SELECT id FROM atoms WHERE NOT json_valid(body)")
    return f"atom {unreadable} can't be read" if unreadable else None


@contextmanager
def arriving(store: Store) -> Iterator[None]:
    """The transaction for the functions below. At its end their changes join the log, in their order."""
    with store.transaction():
        store.execute("CREATE TEMP TABLE arriving (seq, atom_id, at, action, status, actor, other_id)")
        yield
        store.execute(
            """INSERT INTO changes SELECT NULL, atom_id, at, action, status, actor, other_id
            FROM arriving ORDER BY seq, at, rowid"""
        )
        store.execute("DROP TABLE arriving")


def put_with_past(store: Store, atom: Atom, assertions: list[Assertion], changes: list[Change]) -> None:
    key = store.put(atom, None)
    rows = [(key, *astuple(assertion)) for assertion in assertions]
    store.execute_many("INSERT INTO assertions VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
    _log(store, changes)


def add_signals(store: Store, entry: Entry) -> None:
    """Add the entry's evidence, feedback and use to what its atom has already."""
    atom_id = entry.atom.id
    if entry.evidence:
        both = sorted(entry.evidence + evidence.of(store, atom_id), key=lambda item: item.observed_at)
        evidence.replace(store, atom_id, both)
    if entry.feedback:
        known = set(_feedback(store, atom_id))
        rows = [(atom_id, *item) for item in entry.feedback if item not in known]
        store.execute_many("INSERT INTO feedback VALUES (NULL, ?, ?, ?, ?, ?)", rows)
    if entry.retrievals:
        store.execute_many(
            """INSERT INTO retrievals VALUES (?1, substr(?2, 1, 10), ?3, ?2, ?4)
            ON CONFLICT DO UPDATE SET last_at = max(last_at, ?2), count = max(count, ?4)""",
            [(atom_id, *item) for item in entry.retrievals],
        )


def bury(store: Store, tombstone: Tombstone) -> None:
    if not store.key_of(tombstone.id):
        _log(store, tombstone.changes)
    store.delete(tombstone.id, tombstone.reason, tombstone.deleted_at)


def add_dispute(store: Store, dispute: Dispute) -> None:
    pair = (dispute.older_id, dispute.newer_id)
    known = disputes.between(store, *pair)
    if all(map(store.key_of, pair)) and (known is None or known.at < dispute.at):
        store.execute("DELETE FROM disputes WHERE newer_id = ? AND older_id = ?", pair)
        store.execute("INSERT OR REPLACE INTO disputes VALUES (?, ?, ?, ?, ?)", astuple(dispute))


def _log(store: Store, changes: list[Change]) -> None:
    store.execute_many("INSERT INTO arriving VALUES (?, ?, ?, ?, ?, ?, ?)", list(map(astuple, changes)))


def _feedback(store: Store, atom_id: str) -> list[Feedback]:
    sql = "SELECT at, used, useful, caused_correction FROM feedback WHERE atom_id = ? ORDER BY seq"
    return msgspec.convert(store.execute(sql, (atom_id,)), list[Feedback], strict=False)
