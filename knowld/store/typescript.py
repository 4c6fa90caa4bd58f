"""The TypeScript Knowl's SQLite store. Columns are read by name, since its versions differ."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import apsw
import msgspec

from knowld.errors import Unusable

Row = dict[str, Any]
_ITEM_COLUMNS = ("knowledge_item_id", "item_id")


def is_knowls(path: Path) -> bool:
    """By its header, where Knowl keeps a small migration level. Never call this on a store that is open."""
    with path.open("rb") as file:
        header = file.read(100)
    return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:72]) < 1_000


@contextmanager
def _opened(path: Path, mode: str) -> Iterator[tuple[apsw.Connection, list[str]]]:
    """The connection and the plain tables: a view in a stranger's file could run for ever."""
    flags = apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_READWRITE
    try:
        with closing(apsw.Connection(f"{path.as_uri()}?{mode}", flags=flags)) as connection:
            connection.set_busy_timeout(5_000)
            connection.pragma("trusted_schema", False)
            listed = connection.execute("SELECT name FROM pragma_table_list WHERE type = 'table'")
            tables = [name for (name,) in listed if name.isidentifier()]
            if "knowledge_items" not in tables:
                raise Unusable(f"{path} is an SQLite file but not a Knowl store; it is left as it is")
            yield connection, tables
    except (apsw.Error, UnicodeDecodeError) as error:
        raise Unusable(
            f"{path} can't be read as a Knowl store ({error}) and is left as it is; try Knowl's own export"
        ) from None


def rows(path: Path, wanted: Iterable[str]) -> Iterator[tuple[str, Row]]:
    """Each row of these tables with its table's name, and with camelCase keys as in Knowl's export."""
    # Without a WAL there is no writer, and `immutable` leaves no files beside it.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    with _opened(path, mode) as (connection, tables):
        connection.execute("BEGIN")
        for table in (name for name in wanted if name in tables):
            names = [_camel(name) for name in _columns(connection, table)]
            for row in connection.execute(f"SELECT * FROM {table}"):
                yield table, dict(zip(names, row, strict=False))


def erase(path: Path, item_ids: list[str]) -> None:
    """Take items out of the original that a migration kept."""
    with _opened(path, "mode=rw") as (connection, tables):
        held = [
            (i,)
            for i in item_ids
            if connection.execute("SELECT 1 FROM knowledge_items WHERE id = ?", (i,)).get
        ]
        if not held:
            return
        with connection:
            if "evidence" in tables:
                its = "SELECT evidence_id FROM knowledge_evidence WHERE knowledge_item_id"
                connection.executemany(
                    f"DELETE FROM evidence WHERE id IN ({its} = ?1 EXCEPT {its} != ?1)", held
                )
            if "knowledge_commits" in tables:
                connection.executemany("DELETE FROM knowledge_commits WHERE instr(changes, ?)", held)
            for table in tables:
                for column in set(_columns(connection, table)).intersection(_ITEM_COLUMNS):
                    connection.executemany(f"DELETE FROM {table} WHERE {column} = ?", held)
            connection.executemany("DELETE FROM knowledge_items WHERE id = ?", held)
            if _columns(connection, "knowledge_items_fts"):
                connection.execute("INSERT INTO knowledge_items_fts (knowledge_items_fts) VALUES ('rebuild')")
        connection.execute("VACUUM")
        connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)


class Sorter:
    """Groups rows by what they belong to, in a nameless file, whatever order they come in."""

    def __init__(self) -> None:
        self._connection = apsw.Connection("")
        self._connection.execute(
            "CREATE TABLE rows (owner, kind, body); CREATE INDEX owned ON rows (owner); BEGIN"
        )

    def add(self, owner: str, kind: str, row: Row) -> None:
        self._connection.execute("INSERT INTO rows VALUES (?, ?, ?)", (owner, kind, msgspec.json.encode(row)))

    def of(self, owner: str) -> dict[str, list[Row]]:
        found = self._connection.execute(
            "SELECT kind, body FROM rows WHERE owner = ? ORDER BY kind, rowid", (owner,)
        )
        return {
            kind: [msgspec.json.decode(body) for _, body in group]
            for kind, group in groupby(found, lambda row: row[0])
        }

    def owners(self, kind: str) -> Iterator[str]:
        """In the order that their rows of this kind came."""
        sql = "SELECT owner FROM rows WHERE kind = ? GROUP BY owner ORDER BY min(rowid)"
        return (owner for (owner,) in self._connection.execute(sql, (kind,)))

    def close(self) -> None:
        self._connection.close()


def _columns(connection: apsw.Connection, table: str) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM pragma_table_xinfo(?)", (table,))]


def _camel(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))
