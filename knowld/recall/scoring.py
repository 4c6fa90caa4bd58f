"""How well each atom of one store matches a question, and how likely it is to be an answer."""

import math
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
from knowld.recall.rivals import is_vouched_for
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
    r"|original|old|former)\b|(?:was|were) used (?:before|early|earlier|first|previously|until)\b)"
)
_NAME_GOES_ON = re.compile(" (?:of )?[A-Z]")
_STILL_SO = re.compile(r"[.;:] \w|\b(?:is|are|uses?|must)\b")


class Crowd(NamedTuple):
    """What an answer has to stand out from. Being on topic is not enough."""

    meaning: float = 0.27  # of the runners-up; the defaults stand in for those that a tiny store lacks
    coverage: float = 0.1
    unknown: float = 0.0  # the share of the question's terms that no atom holds, as in any paraphrase


class Match(NamedTuple):
    """Each from 0 to about 1."""

    meaning: float | None  # the cosine on the common scale; None where the model can't tell
    coverage: float  # the share of the question's terms that the atom holds, by their rarity
    exactness: float  # the share of its identifiers
    is_one_word: bool = False  # or no more than one word's worth, as happens by chance
    order: float = 0.0  # the share of the question's neighbouring terms that are neighbours in the atom too

    def score(self) -> float:
        # A long atom's vector says little about one of its sentences, so the words alone can vouch for it.
        literal = self.coverage**3 * (0.35 + 0.35 * self.order)
        meaning = 0.5 * self.coverage if self.meaning is None else self.meaning
        return max(meaning, literal) + 0.35 * self.coverage + 0.15 * self.order + 0.5 * self.exactness

    def confidence(self, crowd: Crowd) -> float:
        """Log odds of being an answer. The weights start from a logistic regression's."""
        covered, named = self.coverage, self.exactness * self.coverage
        if self.meaning is None:
            return 10 * covered - 3 * crowd.coverage + 3 * crowd.unknown + 2 * self.order + 8 * named - 4.7
        by_meaning = 17.2 * self.meaning - 13.4 * crowd.meaning
        by_words = 5.4 * covered**2 + 1.3 * crowd.unknown - 0.7 * self.is_one_word
        return max(by_meaning + by_words - 4.1, 12 * covered + 3 * self.order + 20 * named - 11)


class Search:
    """One question put to one store. Use it inside `with index.current():`."""

    def __init__(self, index: Index, embedder: Embedder | None, question: Question, allowed: Mask) -> None:
        self.index, self.question, self.allowed = index, question, allowed
        self.embedder = embedder
        self.weights = term_weights(index, question)

    def matches(self, count: int) -> dict[int, Match]:
        """The best atoms by keyword and the best by meaning."""
        coverage = holding(self.index, self.weights)
        named = {term: self.index.keywords.count(term) for term in self.question.identifiers}
        exactness = holding(
            self.index,
            {term: min(1, _FEW_HOLDERS / held) / len(named) for term, held in named.items() if held},
        )
        keys = best((coverage + exactness if named else coverage) * self.allowed, count).tolist()
        meanings = self._meanings(count, keys)
        keys = list({*keys, *meanings})
        one_word = min(max(self.weights.values(), default=0), 0.7) + 1e-4
        return {
            key: Match(meanings.get(key), covered, exact, 0 < covered < one_word)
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

    def _meanings(self, count: int, also: list[int]) -> dict[int, float]:
        if self.embedder is None:
            return {}
        vectors, scale = self.index.vectors(self.embedder), scale_of(self.embedder)
        cosines = vectors.nearest(self.question.vector(self.embedder), self.allowed, count, also)
        return {key: scale(cosine) for key, cosine in cosines.items()}


def holding(index: Index, weights: dict[str, float]) -> Floats:
    """For each atom, the sum of the weights of the terms that it holds."""
    found = np.zeros(index.size, np.float32)
    for term, weight in weights.items():
        if index.keywords.count(term):
            found[index.keywords.holders(term)] += weight
    return found


def _runners_up(values: list[float], padding: float) -> float:
    return sum([*sorted(values, reverse=True)[1:6], *[padding] * 5][:5]) / 5


def reader_of(index: Index, question: Question) -> Embedder | None:
    """The store's model, if it can read the question. To an English one, all Russian looks alike."""
    embedder = index.embedder
    if embedder is None or not (scale_of(embedder).is_multilingual or question.is_latin):
        return None
    question.start_embedding(embedder)
    return embedder


def rarity(index: Index, term: str) -> float:
    return index.keywords.rarity(term, index.atom_count + _IMAGINED_ATOMS)


def relative_rarity(index: Index, term: str) -> float:
    """1 for a term that no atom holds, whatever the store's size."""
    return rarity(index, term) / math.log(2 * (index.atom_count + _IMAGINED_ATOMS + 1))


def term_weights(index: Index, question: Question) -> dict[str, float]:
    """They add up to 1."""
    topic = set(question.topic)
    weights = {
        term: rarity(index, term) * (1 if term in topic else _ASKING_WEIGHT) for term in question.terms
    }
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}


def word_order(question: Question, atom: Atom) -> float:
    line = _term_line(searchable(atom)) if question.pairs else ""
    order = sum(pair in line for pair in question.pairs) / max(len(question.pairs), 1)
    # Visual Studio Code is not Visual Studio.
    is_namesake = any(_NAME_GOES_ON.match(atom.content.partition(name)[2]) for name in question.names)
    return order / 2 if is_namesake else order


@lru_cache(maxsize=256)
def _term_line(text: str) -> str:
    """The text's terms in order, each between two spaces."""
    return f" {' '.join(terms(text))} "


def standing(atom: Atom) -> float:
    """A multiplier for the score. It breaks near ties, and never hides a clearly better match."""
    tier = 1 if atom.tier == "verified" else 0.99
    provenance = 1 if is_vouched_for(atom) else 0.98
    return _FRESHNESS[atom.freshness] * tier * provenance * (0.9 + 0.1 * atom.confidence)


def is_bygone(question: Question, atom: Atom) -> bool:
    """The atom only says what was given up, and the question asks neither for that thing nor for the past."""
    text = atom.content
    if len(text) > 200 or question.is_about_the_past or not _GIVEN_UP.search(text) or _STILL_SO.search(text):
        return False
    return set(question.terms).isdisjoint(terms(text)[:1])
