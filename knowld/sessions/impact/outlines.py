"""The outline of each version of a file that a session has seen. Parsing is kept out of the hook's time."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import msgspec

from knowld import clock
from knowld.code.files import Snapshot
from knowld.code.grammars import grammar_of
from knowld.code.symbols import Outline, can_outline, outline
from knowld.store.database import Database

_MAX_WAITING_BYTES = 16_000_000
_LULL_SECONDS = 0.02
_MAX_DELAY_SECONDS = 10
_decode = msgspec.msgpack.Decoder(Outline).decode


class Outlines:
    def __init__(self, database: Database) -> None:
        self.busy_at = 0.0  # when an event was last handled
        self._database = database
        self._worker = ThreadPoolExecutor(1, "outlines")
        self._lock = threading.Lock()
        self._waiting: dict[str, bytes] = {}
        self._waiting_bytes = 0

    def hold(self, path: str, version: Snapshot) -> None:
        """Keep a version's text until `get` is called for it, by which time the file may have moved on."""
        key = _key(path, version.digest)
        if version.data is not None and can_outline(path, version.data):
            with self._lock:
                if key not in self._waiting:
                    self._waiting[key] = version.data
                    self._waiting_bytes += len(version.data)
            if self._waiting_bytes > _MAX_WAITING_BYTES:
                self.get(path, version.digest)

    def in_a_lull(self, job: Callable[[], None]) -> None:
        """Run this between events, with which it would otherwise compete for the interpreter."""
        latest = time.monotonic() + _MAX_DELAY_SECONDS

        def wait_and_run() -> None:
            while (delay := min(self.busy_at + _LULL_SECONDS, latest) - time.monotonic()) > 0:
                time.sleep(delay)
            job()

        self._worker.submit(wait_and_run)

    def get(self, path: str, digest: str, source: bytes | None = None) -> Outline | None:
        """Never waits for the worker: at worst, both parse the same file."""
        key, today = _key(path, digest), clock.now()[:10]
        source = self._waiting.get(key, source)
        try:
            if body := self._database.value("SELECT body FROM outlines WHERE key = ?", (key,)):
                if source is not None:
                    self._database.execute(
                        "UPDATE outlines SET used_at = ?2 WHERE key = ?1 AND used_at < ?2", (key, today)
                    )
                return _decode(body)
            found = outline(path, source)
            if found:
                row = (key, today, msgspec.msgpack.encode(found))
                self._database.execute("INSERT OR REPLACE INTO outlines VALUES (?, ?, ?)", row)
            return found
        finally:
            with self._lock:
                self._waiting_bytes -= len(self._waiting.pop(key, b""))


def _key(path: str, digest: str) -> str:
    return f"{grammar_of(path)}:{digest}"
