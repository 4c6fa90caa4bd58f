"""Everything that one daemon holds: the open stores, the models and the user's links."""

import logging
import os
import threading
import time
from functools import partial
from pathlib import Path

from knowld.config import Config
from knowld.errors import KnowlError, Unusable
from knowld.recall.embedder import Models
from knowld.recall.index import Index
from knowld.registry import Registry
from knowld.store.atoms import Store
from knowld.store.reads import Reads
from knowld.store.snapshots import KeptStore

_log = logging.getLogger(__name__)
_BUDGET = 48 << 20  # bytes for all open stores, past which the least recently used are closed
_CONNECTION_BYTES = 3 << 19
_ALWAYS_OPEN = 6  # so that the layers of one query never push each other out
_RELOAD_BYTES_PER_SECOND = 4 << 20  # a store that is slow to load must be idle longer to be closed
_IDLE_SECONDS = 3600


def model_name(config: Config) -> str:
    return str(config["search.vector.model"]) if config["search.vector.enabled"] else ""


class Library:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.models = Models(home)
        self.registry = Registry(home)
        self.reads = Reads(home)
        self.work_waiting = threading.Event()  # set it after writing atoms that still need vectors
        self._lock = threading.Lock()
        self._indexes: dict[str, tuple[Index, tuple[int, int]]] = {}  # by path, with the file's identity

    def open(self, path: str, model: str) -> Index | None:
        """The store at this path, or None if there is no file."""
        try:
            stat = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            if known := self._indexes.get(path):
                _keep_and_close(known[0])
            return None
        identity = (stat.st_dev, stat.st_ino)
        index, known_as = self._indexes.get(path, (None, None))
        if index is None or known_as != identity:
            index = self._admit(path, identity)
        index.model_name, index.used_at = model, time.monotonic()
        if not index.store.is_open:
            self.close_idle()
            index.store.value("SELECT 1")  # a broken store fails here, by name
        return index

    def create(self, path: str, model: str) -> Index:
        with self._lock:
            Store(Path(path)).create()
        if index := self.open(path, model):
            return index
        raise Unusable(f"{path} was removed while it was being made; try again")

    def release(self, path: str) -> None:
        """Let go of a damaged file, so that it can be moved."""
        with self._lock:
            known = self._indexes.pop(path, None)
        if known:
            known[0].store.close()

    def open_indexes(self) -> list[Index]:
        return [index for index, _ in list(self._indexes.values()) if index.store.is_open]

    def work(self) -> bool:
        """One step of embedding or graph building for each store that needs it. False when none did."""
        worked = False
        for index in self.open_indexes():
            try:
                worked |= index.work()
            except (KnowlError, OSError) as error:
                _log.warning("indexing %s waits: %s", index.store.path, type(error).__name__)
        return worked

    def close_idle(self) -> None:
        indexes = sorted(self.open_indexes(), key=lambda index: index.used_at)
        total = sum(index.bytes + _CONNECTION_BYTES for index in indexes)
        for position, index in enumerate(indexes):
            idle = time.monotonic() - index.used_at
            spare = total > _BUDGET and position < len(indexes) - _ALWAYS_OPEN
            cheap = (
                index.bytes < 2 * _RELOAD_BYTES_PER_SECOND or idle * _RELOAD_BYTES_PER_SECOND > index.bytes
            )
            unwanted = (idle > _IDLE_SECONDS or (spare and cheap)) and not index.is_working
            if unwanted or not index.store.path.exists():
                size = index.bytes + _CONNECTION_BYTES
                close = index.close if index.store.path.exists() else partial(_keep_and_close, index)
                total -= size if index.store.if_free(close) else 0

    def take_snapshots(self) -> None:
        for index, _ in list(self._indexes.values()):
            index.store.keep()

    def close(self) -> None:
        self.reads.close()
        for index, _ in list(self._indexes.values()):
            _keep_and_close(index)

    def _admit(self, path: str, identity: tuple[int, int]) -> Index:
        if any(os.path.islink(path + suffix) for suffix in ("", "-wal", "-shm", "-journal")):
            raise Unusable(
                f"{path} is a symbolic link, which could lead to another project's memory; remove it"
            )
        index = Index(
            KeptStore(Path(path), self.home), self.models, self.home / "cache", self.work_waiting.set
        )
        with index.store:  # nobody may open it until those it replaces are closed
            with self._lock:
                if path in self._indexes and self._indexes[path][1] == identity:
                    return self._indexes[path][0]
                # The file that was at this path, or this file under the name that it had before a move.
                stale = [
                    name for name, entry in self._indexes.items() if name == path or entry[1] == identity
                ]
                replaced = [self._indexes.pop(name)[0] for name in stale]
                self._indexes[path] = (index, identity)
            for old in replaced:
                _keep_and_close(old)
        return index


def _keep_and_close(index: Index) -> None:
    """The last chance for a snapshot: the daemon is stopping, or the file was deleted or replaced."""
    index.store.keep(now=True)
    index.close()
