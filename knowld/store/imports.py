"""What a checkout last imported from its instruction files, so that the next import can tell an edit."""

from collections.abc import Iterable
from typing import NamedTuple

from knowld.store.atoms import Store


class Imported(NamedTuple):
    atom_id: str
    source: str
    digest: bytes | None


def last(store: Store, checkout: str) -> dict[str, Imported]:
    sql = "SELECT atom_id, source, digest FROM imports WHERE checkout = ?"
    return {row[0]: Imported(*row) for row in store.execute(sql, (checkout,))}


def note(store: Store, checkout: str, rows: Iterable[Imported]) -> None:
    sql = "INSERT OR REPLACE INTO imports SELECT ?1, id, ?3, ?4 FROM atoms WHERE id = ?2"
    store.execute_many(sql, [(checkout, *row) for row in rows])
