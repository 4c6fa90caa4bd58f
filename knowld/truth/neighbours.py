"""The active atoms that a new one might correct or repeat."""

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


class Neighbour(NamedTuple):
    atom: Atom
    closeness: float  # from 0 to 1


def nearest(index: Index, atom: Atom, embedder: Embedder | None, vector: Floats | None) -> list[Neighbour]:
    """Closest first, by meaning and by rare words, since the model may be absent or not know the language."""
    words = list(dict.fromkeys(terms(atom.text[:_OPENING])))[:_MAX_TERMS]
    with index.current():
        allowed = index.allowed(Filter())
        overlap = np.zeros(index.size, np.float32)
        weights = [index.keywords.rarity(word, index.atom_count + 10) for word in words]
        total = sum(weights)
        for word, weight in zip(words, weights, strict=True):
            overlap[index.keywords.holders(word)] += weight / total
        overlap *= allowed
        matching = best(overlap, _CANDIDATES).tolist()
        cosines = {}
        if embedder and vector is not None:
            cosines = index.vectors(embedder).nearest(vector, allowed, _CANDIDATES, also=matching)
        closeness = {
            key: (2 * cosines.get(key, min(1.5 * float(overlap[key]), 1)) + float(overlap[key])) / 3
            for key in (*matching, *cosines)
        }
        keys = sorted(closeness, key=lambda key: (closeness[key], key), reverse=True)[: _CANDIDATES + 1]
        atoms = index.store.by_keys(keys)
    return [Neighbour(atoms[key], closeness[key]) for key in keys if atoms[key].id != atom.id]
