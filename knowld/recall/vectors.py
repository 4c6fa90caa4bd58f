"""One store's vectors under one model: a plain matrix while that is quick enough, then a graph."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from knowld.recall.arrays import Floats, Keys, Mask, best, numbers, unpack, with_room
from knowld.recall.embedder import Embedder
from knowld.recall.graph import Graph
from knowld.store import search
from knowld.store.atoms import Store

GRAPH_FROM = 20_000  # vectors; below this an exact scan is as quick as the graph
_FEW = 1_000  # atoms that a filter lets through; reading their vectors beats searching the graph
_NO_VECTOR = -2.0


class _Matrix:
    def __init__(self, dimensions: int, room: int) -> None:
        self._rows: Floats = np.zeros((room, dimensions), np.float32)
        self._owners: Keys = np.zeros(room, np.intp)
        self.count = 0

    @property
    def bytes(self) -> int:
        return self._rows[: self.count].nbytes

    def add(self, rows: list[search.VectorRow]) -> None:
        start, self.count = self.count, self.count + len(rows)
        self._rows, self._owners = with_room(self._rows, self.count), with_room(self._owners, self.count)
        self._rows[start : self.count] = unpack([row[2] for row in rows])
        self._owners[start : self.count] = [row[1] for row in rows]

    def drop(self, keys: list[int]) -> None:
        self._owners[np.isin(self._owners, keys)] = 0

    def raise_cosines(self, cosines: Floats, query: Floats) -> None:
        """Raise each atom's entry to that of its best window here."""
        np.maximum.at(cosines, self._owners[: self.count], self._rows[: self.count] @ query)


class Vectors:
    """Hold the store's lock for every call but `grow_graph`."""

    def __init__(self, store: Store, embedder: Embedder, cache: Path, existing: Keys) -> None:
        self._store, self._cache = store, cache
        self.fingerprint, self._dimensions = embedder.fingerprint, embedder.dimensions
        owners = numbers(search.vector_owners(store, self.fingerprint)[1])
        self.missing = dict.fromkeys(existing[~np.isin(existing, owners)].tolist())  # keys still to embed
        self._held: _Matrix | Graph | None = (
            None  # None: a large store, read from disk until its graph is ready
        )
        self._growing: Graph | None = None
        if len(owners) < GRAPH_FROM:
            self._held = _Matrix(self._dimensions, len(owners) + 256)
            for page in search.vector_pages(store, self.fingerprint):
                self._held.add(page)

    @property
    def bytes(self) -> int:
        return self._held.bytes if self._held else 0

    @property
    def wants_graph(self) -> bool:
        return self._held is None or (isinstance(self._held, _Matrix) and self._held.count >= GRAPH_FROM)

    def reload(self, keys: list[int], new: set[int], gone: set[int]) -> None:
        """Follow the store for these atoms."""
        held_before = [key for key in keys if key not in new and key not in self.missing]
        rows = search.vectors_of(self._store, keys, self.fingerprint)
        if self._held and held_before:
            self._held.drop(held_before)
        if self._held and rows:
            self._held.add(rows)
        self.missing.update(dict.fromkeys(keys))
        for key in gone.union(row[1] for row in rows):
            self.missing.pop(key, None)

    def nearest(self, query: Floats, allowed: Mask, count: int, also: Iterable[int] = ()) -> dict[int, float]:
        """Cosines of the `count` nearest allowed atoms, and of those in `also` that have a vector."""
        if isinstance(self._held, Graph) and np.count_nonzero(allowed) > _FEW:
            found = self._held.nearest(query, allowed, count)
            if found is not None:
                return found | self.cosines(query, [key for key in also if key not in found])
        cosines = np.full(len(allowed), _NO_VECTOR, np.float32)
        if isinstance(self._held, _Matrix):
            self._held.raise_cosines(cosines, query)
        else:
            wanted = np.flatnonzero(allowed)
            for start in range(0, len(wanted), _FEW):
                page = self.cosines(query, wanted[start : start + _FEW].tolist())
                cosines[list(page)] = list(page.values())
        cosines[~allowed] = _NO_VECTOR
        keys = [*best(cosines, count, above=_NO_VECTOR).tolist(), *also]
        return {
            key: cosine
            for key, cosine in zip(keys, cosines[keys].tolist(), strict=True)
            if cosine > _NO_VECTOR
        }

    def cosines(self, query: Floats, keys: list[int]) -> dict[int, float]:
        """Exact, from the store."""
        rows = search.vectors_of(self._store, keys, self.fingerprint) if keys else []
        found: dict[int, float] = {}
        for row, cosine in zip(
            rows, (unpack([row[2] for row in rows]) @ query).tolist() if rows else (), strict=True
        ):
            found[row[1]] = max(cosine, found.get(row[1], _NO_VECTOR))
        return found

    def grow_graph(self) -> Graph | None:
        """One step of loading or building the graph, from one thread only. Returns it when nearly whole."""
        if self._growing is None:
            self._growing = Graph(self._store, self._cache, self.fingerprint, self._dimensions)
        if page := search.vectors_after(self._store, self._growing.last_id, self.fingerprint):
            self._growing.add(page)
        return None if len(page) > 50 else self._growing

    def adopt(self, graph: Graph) -> None:
        while page := search.vectors_after(self._store, graph.last_id, self.fingerprint):
            graph.add(page)
        graph.drop_vanished()
        self._held, self._growing = graph, None

    def save_graph(self, at_least: int = 1) -> None:
        if isinstance(self._held, Graph) and self._held.unsaved >= at_least:
            self._held.save()
