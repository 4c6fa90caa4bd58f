"""The active atoms that a new one might correct or repeat."""

from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from knowld.atoms import Atom
from knowld.recall.arrays import Floats, best
from knowld.recall.embedder import Embedder
from knowld.recall.index import Filter, Index
from knowld.words import terms

_CANDIDATES = 6
_OPENING = 300  # characters
_MAX_TERMS = 24
_COMMON = 5_000  # atoms; a word that more of them hold costs time and tells little
_AT_ALL_CLOSE = 0.29


class Neighbour(NamedTuple):
    atom: Atom
    closeness: float  # from 0 to 1


def nearest(
    index: Index,
    atom: Atom,
    embedder: Embedder | None,
    vector: Future[Floats] | None,
    count: int = _CANDIDATES,
    bar: float = _AT_ALL_CLOSE,
) -> list[Neighbour]:
    """Closest first, by meaning and by rare words, since the model may be absent or not know the language."""
    words = list(dict.fromkeys(terms(atom.text[:_OPENING])))[:_MAX_TERMS]
    with index.current():
        allowed = index.allowed(Filter())
        own_key = index.store.key_of(atom.id) or 0
        allowed[own_key] = False
        overlap = _overlap(index, words, is_stored=own_key > 0) * allowed
        matching = best(overlap, count).tolist()
        cosines = {}
        if embedder and vector is not None:
            cosines = index.vectors(embedder).nearest(vector.result(), allowed, count, also=matching)
        closeness = {
            key: (2 * cosines.get(key, min(1.5 * float(overlap[key]), 1)) + float(overlap[key])) / 3
            for key in (*matching, *cosines)
        }
        keys = sorted(closeness, key=lambda key: (closeness[key], key), reverse=True)[:count]
        keys = [key for key in keys if closeness[key] >= bar]
        atoms = index.store.by_keys(keys) if keys else {}
    return [Neighbour(atoms[key], closeness[key]) for key in keys]


def _overlap(index: Index, words: list[str], is_stored: bool) -> Floats:
    """For each atom, the share of the words that it holds. In a small store, no word counts as common."""
    holders = [index.keywords.holders(word) for word in words if index.keywords.count(word) <= _COMMON]
    if not holders:
        return np.zeros(index.size, np.float32)
    counts = np.array([len(keys) for keys in holders])
    rarity = np.log((index.size + 10) / (np.maximum(counts - is_stored, 0) + 0.5))
    weights = np.repeat(rarity / rarity.sum(), counts)
    return np.bincount(np.concatenate(holders), weights, index.size).astype(np.float32)
