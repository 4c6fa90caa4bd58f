"""Keyword matching: FTS5 says which atoms hold a term, and those lists are kept and scored in memory."""

import math
from array import array
from collections.abc import Iterable

import numpy as np

from knowld.recall.arrays import Keys, numbers
from knowld.store import search
from knowld.store.atoms import Store

_MAX_BYTES = 16 << 20
_BYTES_PER_TERM = 200


class Keywords:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._holders: dict[str, array[int]] = {}  # least recently used first
        self.bytes = 0

    def holders(self, term: str) -> Keys:
        """Keys of the atoms, of any status, that hold the term, in rising order."""
        return np.array(self._list(term), np.intp)

    def count(self, term: str) -> int:
        return len(self._list(term))

    def rarity(self, term: str, atom_count: int) -> float:
        """BM25's inverse document frequency."""
        holders = self.count(term)
        return math.log(1 + (max(atom_count - holders, 0) + 0.5) / (holders + 0.5))

    def add(self, key: int, terms: Iterable[str]) -> None:
        """Take in a new atom, whose key is above all others."""
        for term in terms:
            keys = self._holders.get(term)
            if keys is not None and (not keys or keys[-1] < key):
                keys.append(key)
                self.bytes += keys.itemsize

    def drop(self, terms: Iterable[str] | None) -> None:
        """Have these lists read again. None stands for all."""
        for term in list(self._holders) if terms is None else terms:
            if (keys := self._holders.pop(term, None)) is not None:
                self.bytes -= _size(keys)

    def _list(self, term: str) -> "array[int]":
        keys = self._holders.pop(term, None)
        if keys is None:
            keys = array("i", numbers(search.keys_with_term(self._store, term)).astype(np.intc).tobytes())
            self.bytes += _size(keys)
            while self.bytes > _MAX_BYTES and self._holders:
                self.bytes -= _size(self._holders.pop(next(iter(self._holders))))
        self._holders[term] = keys
        return keys


def _size(keys: "array[int]") -> int:
    return _BYTES_PER_TERM + len(keys) * keys.itemsize
