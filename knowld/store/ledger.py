"""What is staged for the team, and which version of each atom the team has. A trigger stages writes."""

from collections.abc import Iterable
from typing import NamedTuple

from knowld.atoms import Atom
from knowld.store.atoms import Store, as_json
from knowld.store.history import last_change

_LISTED = "id IN (SELECT value FROM json_each(?))"


class Entry(NamedTuple):
    id: str
    published: bytes | None = None
    sending: bytes | None = None
    staged: bool = False
    retracted: bool = False


class News(NamedTuple):
    arrived: int
    announced: int


def attach(store: Store, token: str, auto_stage: bool) -> None:
    """Belong to this connection. A queue made for another, or one that came with the file, is dropped."""
    if store.value("SELECT token FROM team_connection") != token:
        with store.transaction():
            detach(store)
            row = (token, auto_stage, last_change(store))
            store.execute("INSERT INTO team_connection VALUES (?1, ?2, '', ?3, ?3)", row)


def detach(store: Store) -> None:
    """What the team has is still known, so that connecting again finds no false conflicts."""
    with store.transaction():
        store.execute("DELETE FROM team_connection")
        store.execute("UPDATE team_ledger SET staged = 0 WHERE staged")


def follow_setting(store: Store, auto_stage: bool) -> None:
    """Tell the trigger, ahead of any write, what `cloud.autoStage` is now."""
    if store.value("SELECT auto_stage FROM team_connection") not in (None, auto_stage):
        store.execute("UPDATE team_connection SET auto_stage = ?", (auto_stage,))


def pulled(store: Store) -> str:
    return str(store.value("SELECT pulled FROM team_connection"))


def set_pulled(store: Store, commit: str) -> None:
    store.execute("UPDATE team_connection SET pulled = ?, arrived = ?", (commit, last_change(store)))


def news(store: Store) -> News | None:
    rows = store.execute("SELECT arrived, announced FROM team_connection")
    return News(*rows[0]) if rows else None


def announce(store: Store, seq: int) -> None:
    store.execute("UPDATE team_connection SET announced = ?", (seq,))


def arrived_after(store: Store, seq: int, limit: int) -> tuple[int, list[Atom]]:
    """How many atoms pulls have added or changed since, and the newest active ones."""
    pulled = "id IN (SELECT atom_id FROM changes WHERE seq > ? AND action = 'pull')"
    newest = store.select(f"{pulled} AND +status = 'active' ORDER BY valid_from DESC LIMIT ?", (seq, limit))
    return store.value(f"SELECT count(*) FROM atoms WHERE {pulled}", (seq,)), newest


def entry(store: Store, atom_id: str) -> Entry:
    rows = store.execute("SELECT * FROM team_ledger WHERE id = ?", (atom_id,))
    return Entry(*rows[0]) if rows else Entry(atom_id)


def save(store: Store, *entries: Entry) -> None:
    with store.transaction():
        store.execute_many("INSERT OR REPLACE INTO team_ledger VALUES (?, ?, ?, ?, ?)", entries)


def with_prefix(store: Store, prefix: str) -> list[str]:
    sql = "SELECT id FROM team_ledger WHERE id >= ? AND id < ? LIMIT 10"
    return store.column(sql, (prefix, prefix + "\U0010ffff"))


def staged(store: Store) -> list[tuple[Entry, Atom | None]]:
    """In the order of writing, each with its atom unless that is gone."""
    with store:
        entries = {row[0]: Entry(*row) for row in store.execute("SELECT * FROM team_ledger WHERE staged")}
        atoms = store.select(f"{_LISTED} ORDER BY key", (as_json(entries),))
    present = [(entries.pop(atom.id), atom) for atom in atoms]
    return [*present, *((gone, None) for gone in entries.values())]


def unstage(store: Store, atom_ids: Iterable[str]) -> None:
    store.execute(f"UPDATE team_ledger SET staged = 0 WHERE {_LISTED}", (as_json(atom_ids),))


def carry_refusals(store: Store, snapshot: Store) -> None:
    """A snapshot's ledger fits its atoms, and a pull catches it up. But what was held back since stays so."""
    unstage(snapshot, store.column("SELECT id FROM team_ledger WHERE NOT staged"))
    save(snapshot, *(Entry(*row) for row in store.execute("SELECT * FROM team_ledger WHERE retracted")))


def published_ids(store: Store) -> list[str]:
    return store.column("SELECT id FROM team_ledger WHERE published NOTNULL")


def count_published(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM team_ledger WHERE published NOTNULL"))


def unpublish(store: Store, atom_ids: Iterable[str]) -> None:
    store.execute(f"UPDATE team_ledger SET published = NULL WHERE {_LISTED}", (as_json(atom_ids),))


def newly_pulled_ids(store: Store) -> list[str]:
    """Active atoms that have arrived since a pull last ran to its end."""
    return store.column(
        """SELECT id FROM changes CROSS JOIN atoms ON id = atom_id
        WHERE seq > (SELECT arrived FROM team_connection) AND action = 'pull' AND atoms.status = 'active'"""
    )


def private_ids(store: Store) -> list[str]:
    """Active atoms that the team does not have."""
    return store.column(
        """SELECT id FROM (SELECT id FROM atoms EXCEPT SELECT id FROM team_ledger WHERE published NOTNULL)
        CROSS JOIN atoms USING (id) WHERE status = 'active'"""
    )
