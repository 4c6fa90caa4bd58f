"""Searching what was believed at an earlier time."""

from knowld.atoms import Atom
from knowld.recall.calibration import scale_of
from knowld.recall.index import Filter, Index
from knowld.recall.ranking import Hit, Question, in_order, rank, to_hit
from knowld.recall.scoring import Crowd, Match, reader_of, term_weights
from knowld.store import history
from knowld.words import terms

_REWORDED_CANDIDATES = 30


def rank_as_of(moment: str, index: Index, question: Question, wanted: Filter, limit: int) -> list[Hit]:
    """The indexes know only today's wording, so the atoms reworded since then are scored one by one."""
    store = index.store
    with store:
        believed = set(history.keys_with_status_at(store, wanted.status or "active", moment))
        reworded = believed.intersection(history.keys_restated_after(store, moment))
        with index.current():
            allowed = index.allowed(wanted._replace(status=None))
        # A linked repository shares what an atom says now, and never an earlier wording.
        atoms = store.by_keys(key for key in reworded if allowed[key] and not wanted.shared_only).values()
        earlier = [then for atom in atoms if (then := history.as_it_was(store, atom, moment))]
    hits = rank(index, question, wanted._replace(status=None, keys=list(believed - reworded)), limit)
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
