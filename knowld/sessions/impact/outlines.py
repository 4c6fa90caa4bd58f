"""The outline of each version of a file that a session has seen. Parsing is kept out of the hook's time."""

import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec

from knowld import clock
from knowld.code.files import Snapshot
from knowld.code.grammars import grammar_of
from knowld.code.symbols import Outline, can_outline, outline
from knowld.store.database import Database

_MAX_WAITING_BYTES = 16_000_000
_decode = msgspec.msgpack.Decoder(Outline).decode


class Outlines:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._worker = ThreadPoolExecutor(1, "outlines")
        self._lock = threading.Lock()
        self._waiting: dict[str, bytes] = {}
        self._waiting_bytes = 0

    def prepare(self, path: str, version: Snapshot) -> None:
        """Make sure that `get` can answer for this version, after the file has moved on."""
        if version.data is None or not can_outline(path, version.data):
            return
        key = _key(path, version.digest)
        if self._database.value(
            "UPDATE outlines SET used_at = ? WHERE key = ? RETURNING 1", (clock.now()[:10], key)
        ):
            return
        with self._lock:
            if key not in self._waiting:
                self._waiting[key] = version.data
                self._waiting_bytes += len(version.data)
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            self.get(path, version.digest)
        else:
            self._worker.submit(self.get, path, version.digest)

    def get(self, path: str, digest: str, source: bytes | None = None) -> Outline | None:
        """Never waits for the worker: at worst, both parse the same file."""
        key = _key(path, digest)
        source = self._waiting.get(key, source)
        try:
            if body := self._database.value("SELECT body FROM outlines WHERE key = ?", (key,)):
                return _decode(body)
            found = outline(path, source)
            if found:
                row = (key, clock.now()[:10], msgspec.msgpack.encode(found))
                self._database.execute("INSERT OR REPLACE INTO outlines VALUES (?, ?, ?)", row)
            return found
        finally:
            with self._lock:
                self._waiting_bytes -= len(self._waiting.pop(key, b""))


def _key(path: str, digest: str) -> str:
    return f"{grammar_of(path)}:{digest}"
