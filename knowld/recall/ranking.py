"""Ranking one store's atoms for a question."""

from functools import partial
from operator import attrgetter

from knowld.atoms import Atom
from knowld.recall import chains, rivals, twins
from knowld.recall.index import Filter, Index
from knowld.recall.question import Hit, Question
from knowld.recall.scoring import Crowd, Match, Search, is_bygone, reader_of, standing, word_order
from knowld.store import disputes

__all__ = ["Hit", "Question", "rank"]

_CANDIDATES = 20
_SPARE = 6  # rows read beyond the limit, since standing and rivalry can still lift them
_READ_CLOSELY = 4  # rows whose word order counts, of those near the best or with every word
_NEAR = 0.15
_HOPELESS = -3.0  # confidence from which no closer look makes an answer
_BYGONE = 0.55
_FAR_BEHIND = 0.72  # of the best score


def rank(index: Index, question: Question, wanted: Filter, limit: int) -> list[Hit]:
    embedder = reader_of(index, question)
    with index.current():
        search = Search(index, embedder, question, index.allowed(wanted))
        matches = search.matches(max(_CANDIDATES, limit + _SPARE))
        crowd = search.crowd(matches.values())
        if not question.wants_weak_rows and all(m.confidence(crowd) < _HOPELESS for m in matches.values()):
            return []
        scored = sorted(((match.score(), key) for key, match in matches.items()), reverse=True)
        scored = scored[: limit + _SPARE]
        atoms = index.store.by_keys(key for _, key in scored)
        close = [key for score, key in scored if score > scored[0][0] - _NEAR or matches[key].coverage > 0.9]
        close = close[:_READ_CLOSELY]
        hits = [to_hit(question, atoms[key], matches[key], crowd, key in close) for _, key in scored]
        hits = in_order(hits)
        if wanted.status == "active":
            hits = _settle(search, hits, wanted)
            hits = (
                chains.extend(search, hits, wanted.shared_only) if limit > 1 and question.may_chain else hits
            )
    return hits[:limit]


def to_hit(question: Question, atom: Atom, match: Match, crowd: Crowd, closely: bool = True) -> Hit:
    if closely and match.coverage and not match.is_one_word:
        match = match._replace(order=word_order(question, atom))
    score, confidence = match.score() * standing(atom), match.confidence(crowd)
    if is_bygone(question, atom):
        score, confidence = score * _BYGONE, confidence - 3
    return Hit(atom, score, confidence < 0, confidence=confidence)


def in_order(hits: list[Hit]) -> list[Hit]:
    hits.sort(key=attrgetter("score"), reverse=True)
    for hit in hits:
        hit.weak |= hit.score < _FAR_BEHIND * hits[0].score
    return sorted(hits, key=attrgetter("weak"))


def _settle(search: Search, hits: list[Hit], wanted: Filter) -> list[Hit]:
    """Stored disputes first, then the rivals that only this question shows."""
    arrange = partial(rivals.arrange, search.index.store, shared_only=wanted.shared_only)
    hits, suspected = twins.newest_first(search.question, arrange(hits + _vouched_rivals(search, hits)))
    return arrange(hits, suspected=suspected) if suspected else hits


def _vouched_rivals(search: Search, hits: list[Hit]) -> list[Hit]:
    """A guess is never shown above its stated or observed rival, even one that matches the question badly."""
    store, shown = search.index.store, {hit.atom.id for hit in hits}
    guesses = [hit.atom.id for hit in hits if hit.atom.provenance == "inferred"]
    if not guesses:
        return []
    absent = {
        one for found in disputes.involving(store, guesses) if found.is_open for one in found[:2]
    } - shown
    keys = [key for key in map(store.key_of, absent) if key and search.allowed[key]]
    return [Hit(atom, 0, weak=True) for atom in store.by_keys(keys).values() if rivals.is_vouched_for(atom)]
