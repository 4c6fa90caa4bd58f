"""What the in-memory indexes read from a store, and the vectors that they write to it."""

from collections.abc import Iterable, Iterator

from knowld.atoms import Category, Status
from knowld.store.atoms import Store, as_json

VectorRow = tuple[int, int, bytes]  # its id, its atom's key, the vector
_AMONG = "IN (SELECT value FROM json_each(?))"


def facets(store: Store, keys: Iterable[int] | None) -> list[tuple[Status, Category, int, str, str]]:
    """Atoms grouped by status, category and sharing, with keys and term counts as comma-separated text."""
    return store.execute(
        f"""SELECT status, category, shared, group_concat(key), group_concat(term_count) FROM atoms
        {"" if keys is None else f"WHERE key {_AMONG}"} GROUP BY 1, 2, 3""",
        () if keys is None else (as_json(keys),),
    )


def keys_with_term(store: Store, term: str) -> str:
    """Comma-separated, since that is far quicker to read than a row for each."""
    phrase = '"' + term.replace('"', '""') + '"'
    return store.value("SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ?", (phrase,)) or ""


def keys_with_tag(store: Store, tag: str) -> list[int]:
    return store.column("SELECT atom_key FROM labels WHERE kind = 'tag' AND value = ?", (tag.casefold(),))


def foreign_commits(store: Store) -> int:
    """Changes when another process writes, such as the daemon of another Knowl home."""
    return int(store.value("PRAGMA data_version"))


def put_vectors(store: Store, key: int, fingerprint: str, vectors: Iterable[bytes]) -> None:
    with store.transaction():
        store.execute("DELETE FROM vectors WHERE atom_key = ? AND fingerprint = ?", (key, fingerprint))
        rows = [(key, fingerprint, vector) for vector in vectors]
        store.execute_many("INSERT INTO vectors VALUES (NULL, ?, ?, ?)", rows)
        store.journal.embedded.add(key)


def vector_owners(store: Store, fingerprint: str) -> tuple[str, str]:
    """Every vector's id and its atom's key, as two comma-separated lists."""
    sql = "SELECT group_concat(id), group_concat(atom_key) FROM vectors WHERE fingerprint = ?"
    ids, keys = store.execute(sql, (fingerprint,))[0]
    return ids or "", keys or ""


def vectors_of(store: Store, keys: Iterable[int], fingerprint: str) -> list[VectorRow]:
    sql = f"SELECT id, atom_key, vector FROM vectors WHERE atom_key {_AMONG} AND fingerprint = ?"
    return store.execute(sql, (as_json(keys), fingerprint))


def vectors_after(store: Store, vector_id: int, fingerprint: str) -> list[VectorRow]:
    """The next page, in the order they were written."""
    sql = "SELECT id, atom_key, vector FROM vectors WHERE id > ? AND fingerprint = ? ORDER BY id LIMIT 250"
    return store.execute(sql, (vector_id, fingerprint))


def vector_pages(store: Store, fingerprint: str) -> Iterator[list[VectorRow]]:
    page = vectors_after(store, 0, fingerprint)
    while page:
        yield page
        page = vectors_after(store, page[-1][0], fingerprint)
