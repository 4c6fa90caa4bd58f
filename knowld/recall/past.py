"""Searching what was believed at an earlier time."""

import numpy as np

from knowld.atoms import Atom
from knowld.recall.arrays import numbers
from knowld.recall.calibration import scale_of
from knowld.recall.index import Filter, Index
from knowld.recall.ranking import Hit, Question, in_order, rank, to_hit
from knowld.recall.scoring import Crowd, Match, reader_of, term_weights
from knowld.store import history
from knowld.words import terms

_REWORDED_CANDIDATES = 30


def rank_as_of(moment: str, index: Index, question: Question, wanted: Filter, limit: int) -> list[Hit]:
    """The indexes know only today's wording, so the atoms reworded since then are scored one by one."""
    store, status, reworded = index.store, wanted.status or "active", list[int]()
    with index.current():
        allowed = index.allowed(wanted._replace(status=None))
        unaltered = index.allowed(Filter(status))
        for status_then, restated, listed in history.changed_after(store, moment):
            keys = numbers(listed)
            unaltered[keys] = status_then == status and not restated
            # A linked repository shares what an atom says now, and never an earlier wording.
            if status_then == status and restated and not wanted.shared_only:
                reworded = keys[allowed[keys]].tolist()
        atoms = store.by_keys(reworded).values()
        earlier = [then for atom in atoms if (then := history.as_it_was(store, atom, moment))]
    hits = rank(index, question, wanted._replace(status=None, keys=np.flatnonzero(unaltered)), limit)
    for hit in hits:
        hit.atom = history.as_it_was(store, hit.atom, moment) or hit.atom
    return in_order(hits + _score_earlier(index, question, earlier))[:limit]


def _score_earlier(index: Index, question: Question, atoms: list[Atom]) -> list[Hit]:
    with index.current():
        weights = term_weights(index, question)
    matches = []
    for atom in atoms:
        held = set(terms(atom.text))
        exactness = len(held & question.identifiers) / max(len(question.identifiers), 1)
        matches.append((Match(None, sum(weights[term] for term in held & weights.keys()), exactness), atom))
    embedder, hits = reader_of(index, question), []
    for match, atom in sorted(matches, key=lambda pair: -pair[0].coverage)[:_REWORDED_CANDIDATES]:
        if embedder:
            cosine = float(embedder.opening(atom.text)[0] @ question.vector(embedder))
            match = match._replace(meaning=scale_of(embedder)(cosine))
        if match.score() > 0:
            hits.append(to_hit(question, atom, match, Crowd()))
    return hits
