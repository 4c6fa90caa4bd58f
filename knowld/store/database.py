"""One SQLite file: opening it safely, migrating it, and turning its failures into clear errors."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import Any

import apsw

from knowld.errors import Damaged, KnowlError, Unusable

APPLICATION_ID = int.from_bytes(b"knwd")
_BUSY_SECONDS = 50
_DAMAGE = (apsw.CorruptError, apsw.NotADBError)
_OBSTACLES = (apsw.FullError, apsw.ReadOnlyError, apsw.CantOpenError, apsw.IOError, apsw.PermissionsError)


@cache
def read_migrations(folder: Path) -> tuple[str, ...]:
    """Each version's SQL. The files `0002_*.sql` together take a database from version 1 to 2."""
    versions: dict[int, str] = {}
    for path in sorted(folder.glob("*.sql")):
        number = int(path.name.partition("_")[0])
        versions[number] = versions.get(number, "") + path.read_text()
    return tuple(versions.values())


def identify(path: Path) -> None:
    """Raise unless the file is ours. Only its header is read, since SQLite writes to whatever it opens."""
    if not path.is_file():
        raise Unusable(f"{path} is missing or is not a file; `knowlctl doctor` shows how to get it back")
    with path.open("rb") as file:
        header = file.read(100)
    if len(header) < 100 or not header.startswith(b"SQLite format 3\0"):
        raise damaged(path, "it is not an SQLite database")
    application = int.from_bytes(header[68:72])
    if application < 1_000:  # Knowl keeps its migration level here
        command = "knowlctl init --global" if path.name == "global.db" else "knowlctl init"
        raise Unusable(
            f"{path} was written by the TypeScript Knowl and is left as it is; `{command}` migrates it"
        )
    if application != APPLICATION_ID:
        raise Unusable(f"{path} belongs to another program and is left as it is; move it away")


def damaged(path: Path, cause: object) -> Damaged:
    if path.name in ("sessions.db", "reads.db"):  # no snapshot holds these
        return Damaged(f"{path} is damaged ({cause}) and is left as it is; move it away")
    namespace = {"knowl.db": "", "session.db": "session", "global.db": "global"}.get(
        path.name, "organization"
    )
    command = f"knowlctl snapshot restore{namespace and f' --namespace {namespace}'}"
    return Damaged(f"{path} is damaged ({cause}) and is left as it is; `{command}` recovers it")


def set_aside(path: Path, label: str) -> Path:
    """Rename a closed database, with its WAL, to `knowl.LABEL.db` or the next free name like it."""
    names = (path.with_name(f"{path.stem}.{label}{f'-{n}' if n > 1 else ''}.db") for n in count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            os.rename(f"{path}{suffix}", f"{kept}{suffix}")
    return kept


def set_aside_from(path: Path, label: str) -> list[Path]:
    found = path.parent.glob(f"{path.stem}.{label}*.db")
    return sorted(kept for kept in found if kept.is_file() and not kept.is_symlink())


class Database:
    """Threads take turns: `with database:` holds it across several calls.

    The file is created by `create`, opened on first use, and opened again after `close`.
    A `durable` one syncs each commit to disk.
    """

    def __init__(self, path: Path, migrations: Sequence[str], *, durable: bool) -> None:
        self.path = path
        self._migrations = migrations
        self._durable = durable
        self._lock = threading.RLock()
        self._connection: apsw.Connection | None = None

    def create(self) -> None:
        """Make the file unless it exists. It appears whole, so an empty file always means damage."""
        with self:
            if os.path.lexists(self.path):
                return
            draft = self.path.with_name(f".{self.path.name}.{os.urandom(4).hex()}")
            try:
                draft.touch(mode=0o600)
                connection = apsw.Connection(str(draft))
                connection.pragma("application_id", APPLICATION_ID)
                self._migrate(connection)
                connection.pragma("journal_mode", "wal")
                connection.close()
                for leftover in ("-wal", "-shm"):  # of a deleted file, and would be replayed into this one
                    Path(f"{self.path}{leftover}").unlink(missing_ok=True)
                draft.rename(self.path)
            finally:
                draft.unlink(missing_ok=True)
            folder = os.open(self.path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)

    def __enter__(self) -> None:
        if not self._lock.acquire(timeout=_BUSY_SECONDS):
            raise KnowlError(f"{self.path} is busy with a long task; try again when it ends")

    def __exit__(self, _kind: object, error: BaseException | None, _trace: TracebackType | None) -> None:
        try:
            if isinstance(error, (*_DAMAGE, *_OBSTACLES)):
                self.close()  # the next use starts afresh, so nobody has to restart us once it is mended
                if isinstance(error, _DAMAGE):
                    raise damaged(self.path, error) from None
                raise Unusable(
                    f"{self.path}: {error}; check the disk's free space and the file's permissions"
                )
            if isinstance(error, apsw.BusyError):
                raise KnowlError(f"{self.path} is locked by another program; close it and try again")
        finally:
            self._lock.release()

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    @property
    def connection(self) -> apsw.Connection:
        """Only for use inside `with database:`."""
        if self._connection is None:
            self._connection = self._open()
        return self._connection

    def execute(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        with self:
            return self.connection.execute(sql, values).fetchall()

    def execute_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        with self:
            self.connection.executemany(sql, rows)

    def column(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return [row[0] for row in self.execute(sql, values)]

    def value(self, sql: str, values: Sequence[Any] = ()) -> Any:
        rows = self.execute(sql, values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. One inside another is part of the outer one, and can fail alone."""
        try:
            with self, self.connection:
                yield
        except apsw.ConnectionClosedError as error:  # a failure inside closed it, and that is the news
            raise error.__context__ or error from None

    def close(self) -> None:
        with self._lock:
            if connection := self._connection:
                self._connection = None
                connection.close(force=True)

    def if_free(self, action: Callable[[], None]) -> bool:
        """Run the action unless the database is in use."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            if self._connection and self._connection.in_transaction:  # this thread's own
                return False
            action()
            return True
        finally:
            self._lock.release()

    def before_migration(self, connection: apsw.Connection) -> None:
        """Called with an existing file that is about to be migrated."""

    def _open(self) -> apsw.Connection:
        identify(self.path)
        connection = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READWRITE)
        try:
            connection.set_busy_timeout(5_000)
            connection.transaction_mode = "IMMEDIATE"
            connection.pragma("trusted_schema", False)
            version = connection.pragma("user_version")
            if version > len(self._migrations):
                connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
                raise Unusable(
                    f"{self.path} has format {version}, from a newer knowld than this one "
                    f"(format {len(self._migrations)}), and is left as it is; upgrade knowld"
                )
            connection.pragma("synchronous", "FULL" if self._durable else "NORMAL")
            connection.pragma("fullfsync", self._durable)  # on macOS, fsync alone stops at the drive's cache
            connection.pragma("journal_size_limit", 4 << 20)
            if version < len(self._migrations):
                self.before_migration(connection)
                self._migrate(connection)
            connection.pragma("foreign_keys", True)
        except BaseException:
            connection.close(force=True)
            raise
        return connection

    def _migrate(self, connection: apsw.Connection) -> None:
        for version in range(connection.pragma("user_version"), len(self._migrations)):
            with connection:
                connection.execute(self._migrations[version]).fetchall()
                connection.pragma("user_version", version + 1)
