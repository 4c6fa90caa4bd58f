"""A query as ranking reads it, and the rows that it finds."""

import re
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import pairwise

from knowld.atoms import Atom
from knowld.recall.arrays import Floats
from knowld.recall.embedder import Embedder
from knowld.words import identifiers, terms

_MAX_TERMS = 200
# Words of asking, which an answer need not repeat.
ASKING = frozenset(
    terms("""use now current currently many much kind type get need please tell know want way just like ok
    supposed normally usually here again thing something also really name""")
)
_ABOUT_THE_PAST = re.compile(
    r"\b(?:was|were|why not|did(?:n't| not)?|before|previous|earlier|original|former|old|legacy|histor|reject"
    r"|replac|retir|remov|migrat|tried|considered|alternative)",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<= )[A-Z]\w+(?: [A-Z]\w+)+")
_NOT_LATIN = re.compile("[\u0370-\u1dff\u3040-\ud7af]")

Disagree = Callable[[Atom, Atom], bool | None]  # older, newer; None when the texts alone don't say


class Question:
    """Read once and embedded once for each model, however many layers are asked."""

    def __init__(self, text: str, disagree: Disagree | None = None, filler: frozenset[str] = ASKING) -> None:
        self.text = text
        self.disagree = disagree
        self.wants_weak_rows = self.may_chain = True
        self.terms = list(dict.fromkeys(terms(text)))[:_MAX_TERMS]
        self.topic = [term for term in self.terms if term not in filler] or self.terms
        self.pairs = [f" {one} {other} " for one, other in pairwise(self.topic)]
        self.identifiers = identifiers(text).intersection(self.terms)
        self.names = _NAME.findall(text)[:5]
        self.is_about_the_past = bool(_ABOUT_THE_PAST.search(text))
        self.is_latin = text.isascii() or len(_NOT_LATIN.findall(text)) * 6 < len(text)
        self._vectors: dict[str, Future[Floats]] = {}

    def start_embedding(self, embedder: Embedder) -> None:
        if embedder.fingerprint not in self._vectors:
            self._vectors[embedder.fingerprint] = embedder.start_opening(self.text)[0]

    def vector(self, embedder: Embedder) -> Floats:
        self.start_embedding(embedder)
        return self._vectors[embedder.fingerprint].result()


@dataclass(slots=True)
class Hit:
    atom: Atom
    score: float
    weak: bool = False
    via: str | None = None
    outdated_by: str | None = None
    contested: bool = False
    confidence: float = 0.0  # log odds that it answers the question
