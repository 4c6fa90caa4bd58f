"""How well each atom of one store matches a question, and how likely it is to be an answer."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from knowld.atoms import Atom
from knowld.recall.arrays import Floats, Mask, best
from knowld.recall.calibration import scale_of
from knowld.recall.embedder import Embedder
from knowld.recall.index import Index
from knowld.recall.question import Question
from knowld.store.atoms import searchable
from knowld.words import terms

_IMAGINED_ATOMS = 20  # added to a store's count, since a tiny store can't tell which words are rare
_ASKING_WEIGHT = 0.25
_FEW_HOLDERS = 5  # of an identifier; past this it names a topic rather than an atom
_FRESHNESS = {"fresh": 1.0, "needs_review": 0.94, "stale": 0.88}
# An atom that only says what was given up. "Was replaced by X" also says what holds now.
_GIVEN_UP = re.compile(
    r"\b(?:(?:was|were|since|now|long|been) (?:rejected|replaced|retired|removed|migrated|dropped|abandoned"
    r"|decommissioned|rewritten|upgraded)\b(?! (?:by|with|to|in) )|(?:was|were) the (?:earlier|previous|prior"
    r"|original|old|former)\b|(?:was|were) used (?:before|earlier|previously|until)\b)"
)


class Crowd(NamedTuple):
    """What an answer has to stand out from. Being on topic is not enough."""

    meaning: float = 0.22  # of the runners-up; the defaults stand in for those that a tiny store lacks
    coverage: float = 0.1
    unknown: float = 0.0  # the share of the question's terms that no atom holds, as in any paraphrase


class Match(NamedTuple):
    """Each from 0 to about 1."""

    meaning: float | None  # the cosine on the common scale; None where the model can't tell
    coverage: float  # the share of the question's terms that the atom holds, by their rarity
    exactness: float  # the share of its identifiers

    def score(self, order: float = 0.0) -> float:
        """`order` is the share of neighbouring terms that are neighbours in the atom too."""
        # A long atom's vector says little about one of its sentences, so the words alone can vouch for it.
        literal = self.coverage**3 * (0.35 + 0.35 * order)
        meaning = 0.5 * self.coverage if self.meaning is None else self.meaning
        return max(meaning, literal) + 0.35 * self.coverage + 0.15 * order + 0.5 * self.exactness

    def confidence(self, crowd: Crowd, order: float = 0.0) -> float:
        """Log odds of being an answer. The weights are a logistic regression's."""
        named = self.exactness * self.coverage
        if self.meaning is None:
            return 10 * self.coverage - 3 * crowd.coverage + 3 * crowd.unknown + 2 * order + 8 * named - 4.7
        fitted = (
            17.2 * self.meaning - 13.4 * crowd.meaning + 5.4 * self.coverage**2 + 1.3 * crowd.unknown - 4.55
        )
        return max(fitted, 12 * self.coverage + 3 * order + 20 * named - 11)


class Search:
    """One question put to one store. Use it inside `with index.current():`."""

    def __init__(self, index: Index, embedder: Embedder | None, question: Question, allowed: Mask) -> None:
        self.index, self.question, self.allowed = index, question, allowed
        self.embedder = embedder
        self.weights = term_weights(index, question)

    def matches(self, count: int) -> dict[int, Match]:
        """The best atoms by keyword and the best by meaning."""
        coverage = self.holding(self.weights)
        named = {term: self.index.keywords.count(term) for term in self.question.identifiers}
        exactness = self.holding(
            {term: min(1, _FEW_HOLDERS / held) / len(named) for term, held in named.items() if held}
        )
        keys = best((coverage + exactness if named else coverage) * self.allowed, count).tolist()
        meanings = self._meanings(count, keys)
        keys = list({*keys, *meanings})
        return {
            key: Match(meanings.get(key), covered, exact)
            for key, covered, exact in zip(
                keys, coverage[keys].tolist(), exactness[keys].tolist(), strict=True
            )
        }

    def crowd(self, matches: Collection[Match]) -> Crowd:
        meaning = _runners_up([match.meaning for match in matches if match.meaning], Crowd().meaning)
        coverage = _runners_up([match.coverage for match in matches], Crowd().coverage)
        topic = self.question.topic
        unknown = sum(not self.index.keywords.count(term) for term in topic) / max(len(topic), 1)
        return Crowd(min(max(meaning, 0.1), 0.45), coverage, unknown)

    def holding(self, weights: dict[str, float]) -> Floats:
        """For each atom, the sum of the weights of the terms that it holds."""
        found = np.zeros(self.index.size, np.float32)
        for term, weight in weights.items():
            if self.index.keywords.count(term):
                found[self.index.keywords.holders(term)] += weight
        return found

    def _meanings(self, count: int, also: list[int]) -> dict[int, float]:
        if self.embedder is None:
            return {}
        vectors, scale = self.index.vectors(self.embedder), scale_of(self.embedder)
        cosines = vectors.nearest(self.question.vector(self.embedder), self.allowed, count, also)
        return {key: scale(cosine) for key, cosine in cosines.items()}


def _runners_up(values: list[float], padding: float) -> float:
    return sum([*sorted(values, reverse=True)[1:6], *[padding] * 5][:5]) / 5


def reader_of(index: Index, question: Question) -> Embedder | None:
    """The store's model, if it can read the question. To an English one, all Russian looks alike."""
    embedder = index.embedder
    if embedder is None or not (scale_of(embedder).is_multilingual or question.is_latin):
        return None
    question.vector(embedder)  # here, outside the store's lock
    return embedder


def rarity(index: Index, term: str) -> float:
    return index.keywords.rarity(term, index.atom_count + _IMAGINED_ATOMS)


def term_weights(index: Index, question: Question) -> dict[str, float]:
    """They add up to 1."""
    topic = set(question.topic)
    weights = {
        term: rarity(index, term) * (1 if term in topic else _ASKING_WEIGHT) for term in question.terms
    }
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}


def word_order(question: Question, atom: Atom) -> float:
    line = term_line(searchable(atom))
    return sum(pair in line for pair in question.pairs) / len(question.pairs) if question.pairs else 0.0


@lru_cache(maxsize=256)
def term_line(text: str) -> str:
    """The text's terms in order, each between two spaces."""
    return f" {' '.join(terms(text))} "


def standing(question: Question, atom: Atom) -> float:
    """A multiplier for the score. It breaks near ties, and never hides a clearly better match."""
    factor = _FRESHNESS[atom.freshness] * (1 if atom.tier == "verified" else 0.99)
    factor *= (1 if atom.provenance in ("observed", "user_stated") else 0.98) * (0.9 + 0.1 * atom.confidence)
    if len(atom.content) < 200 and not question.is_about_the_past and _only_history(atom.content):
        factor *= 0.7
    return factor


def _only_history(content: str) -> bool:
    return bool(_GIVEN_UP.search(content)) and not re.search(r"[.;:] \w|\b(?:is|are|uses?|must)\b", content)
