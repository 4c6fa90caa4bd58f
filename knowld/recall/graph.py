"""The hnswlib graph of a large store. Its file is a cache: checked on loading, and rebuilt on any doubt."""

import zlib
from pathlib import Path

import hnswlib
import numpy as np

from knowld.recall.arrays import Floats, Keys, Mask, numbers, unpack, with_room
from knowld.store import search
from knowld.store.atoms import Store

_LINKS = 24
_BUILD_BREADTH = 160
_SEARCH_BREADTH = 256
_WIDEST_SEARCH = 4096


def drop_cached_graphs(cache: Path, store_id: str) -> None:
    for path in cache.glob(f"{store_id}-*"):
        path.unlink(missing_ok=True)


class Graph:
    """Points are labelled with their vector's id in the store."""

    def __init__(self, store: Store, cache: Path, fingerprint: str, dimensions: int) -> None:
        self._store, self._store_id, self._cache, self._fingerprint = store, store.id, cache, fingerprint
        self._dimensions = dimensions
        self._owners: Keys = np.zeros(1, np.intp)  # an atom's key for each label; 0 for a dead point
        self.last_id = 0
        self.unsaved = 0
        if not self._load():
            self._index = hnswlib.Index("ip", dimensions)
            self._index.init_index(50_000, _LINKS, _BUILD_BREADTH)

    @property
    def bytes(self) -> int:
        return int(self._index.element_count * (4 * self._dimensions + 8 * _LINKS))

    def add(self, rows: list[search.VectorRow]) -> None:
        ids, keys, blobs = zip(*rows, strict=True)
        if self._index.element_count + len(ids) > self._index.max_elements:
            self._index.resize_index(self._index.element_count * 3 // 2 + len(ids))
        self._index.add_items(unpack(list(blobs)), ids, num_threads=1)
        self.last_id = max(self.last_id, *ids)
        self._owners = with_room(self._owners, self.last_id + 1)
        self._owners[list(ids)] = keys
        self.unsaved += len(ids)

    def drop(self, keys: list[int]) -> None:
        self._blank(np.flatnonzero(np.isin(self._owners, keys)))

    def drop_vanished(self) -> None:
        """Drop the points whose vectors left the store while nobody was telling this graph."""
        ids = numbers(search.vector_owners(self._store, self._fingerprint)[0])
        self._blank(np.setdiff1d(np.flatnonzero(self._owners), ids))

    def nearest(self, query: Floats, allowed: Mask, count: int) -> dict[int, float] | None:
        """None when too few of the points near the query pass the filter for the graph to be trusted."""
        breadth = _SEARCH_BREADTH
        while breadth <= min(_WIDEST_SEARCH, self._index.element_count // 2):
            self._index.set_ef(breadth)
            # The far half of a search is where its misses are.
            labels, distances = self._index.knn_query(query, breadth // 2, num_threads=1)
            keys = self._owners[labels[0]]
            passing = np.flatnonzero(allowed[keys])
            if len(passing) >= count:
                chosen = passing[:count][::-1]  # farthest first, so that an atom's best window stays
                return dict(zip(keys[chosen].tolist(), (1 - distances[0][chosen]).tolist(), strict=True))
            breadth *= 4
        return None

    def save(self) -> None:
        self._cache.mkdir(mode=0o700, exist_ok=True)
        drop_cached_graphs(self._cache, self._store_id)
        draft = self._cache / f"{self._store_id}-draft"
        self._index.save_index(str(draft))
        draft.rename(self._file(_checksum(draft)))
        self.unsaved = 0

    def _blank(self, labels: Keys) -> None:
        # Overwritten rather than marked, since a forgotten atom's vector must not reach the cache file.
        if len(labels):
            self._index.add_items(
                np.zeros((len(labels), self._dimensions), np.float32), labels, num_threads=1
            )
            self._owners[labels] = 0
            self.unsaved += len(labels)

    def _file(self, checksum: str) -> Path:
        return self._cache / f"{self._store_id}-{self._fingerprint}-{checksum}.hnsw"

    def _load(self) -> bool:
        path = next(self._cache.glob(self._file("*").name), None)
        if path is None or path != self._file(_checksum(path)):  # hnswlib would crash on a damaged file
            return False
        self._index = hnswlib.Index("ip", self._dimensions)
        try:
            self._index.load_index(str(path))
        except RuntimeError:
            return False
        labels = np.array(self._index.get_ids_list(), np.intp)
        ids, keys = map(numbers, search.vector_owners(self._store, self._fingerprint))
        cached = ids <= labels.max()
        ids, keys = ids[cached], keys[cached]
        if len(ids) < 0.8 * len(labels) or not np.isin(ids, labels).all():
            return False
        # A restored or copied store has the same id, and may have given the last ids to other vectors.
        sample = search.vectors_of(self._store, keys[np.argsort(ids)[-20:]].tolist(), self._fingerprint)
        sample = [row for row in sample if row[0] <= labels.max()]
        if not sample or not np.array_equal(
            self._index.get_items([row[0] for row in sample]), unpack([row[2] for row in sample])
        ):
            return False
        self.last_id = int(labels.max())
        self._owners = np.zeros(self.last_id + 1, np.intp)
        self._owners[ids] = keys
        dead = np.setdiff1d(labels, ids)
        if len(dead):
            self._blank(dead[np.any(self._index.get_items(dead), axis=1)])
        return True


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"
