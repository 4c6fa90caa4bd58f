"""Ranking one store's atoms for a question, by meaning and by keyword."""

from dataclasses import dataclass

import numpy as np

from knowld.atoms import Atom
from knowld.recall import rivals
from knowld.recall.arrays import Floats, best
from knowld.recall.embedder import Embedder
from knowld.recall.index import Filter, Index
from knowld.words import terms

_CANDIDATES = 30
_MAX_TERMS = 200
_KEYWORD_WEIGHT = 0.5


class Question:
    """A query's text, embedded once for each model that is asked."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = list(dict.fromkeys(terms(text)))[:_MAX_TERMS]
        self._vectors: dict[str, Floats] = {}

    def vector(self, embedder: Embedder) -> Floats:
        if embedder.fingerprint not in self._vectors:
            self._vectors[embedder.fingerprint] = embedder.opening(self.text)[0]
        return self._vectors[embedder.fingerprint]


@dataclass(slots=True)
class Hit:
    atom: Atom
    score: float
    weak: bool = False
    via: str | None = None
    outdated_by: str | None = None
    contested: bool = False


def rank(index: Index, question: Question, wanted: Filter, limit: int) -> list[Hit]:
    embedder = index.embedder
    query = question.vector(embedder) if embedder else None
    count = max(_CANDIDATES, limit)
    with index.current():
        allowed = index.allowed(wanted)
        coverage = _coverage(index, question.terms) * allowed
        matching = best(coverage, count).tolist()
        cosines = {}
        if embedder and query is not None:
            cosines = index.vectors(embedder).nearest(query, allowed, count, also=matching)
        scores = {
            key: cosines.get(key, 0.6 * float(coverage[key])) + _KEYWORD_WEIGHT * float(coverage[key])
            for key in (*matching, *cosines)
        }
        keys = sorted(scores, key=lambda key: (scores[key], key), reverse=True)[: limit + 10]
        atoms = index.store.by_keys(keys)
        hits = [Hit(atoms[key], scores[key], weak=scores[key] < 0.35) for key in keys]
        if wanted.status == "active":
            hits = rivals.arrange(index.store, hits, shared_only=wanted.shared_only)
    return hits[:limit]


def _coverage(index: Index, words: list[str]) -> Floats:
    """For each atom, the share of the question's terms that it holds, weighted by their rarity."""
    found = np.zeros(index.size, np.float32)
    weights = {word: index.keywords.rarity(word, index.atom_count) for word in words}
    total = sum(weights.values())
    for word, weight in weights.items():
        found[index.keywords.holders(word)] += weight / total
    return found
