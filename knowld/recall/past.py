"""Searching what was believed at an earlier time."""

from knowld.recall.index import Filter, Index
from knowld.recall.ranking import Hit, Question, rank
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
        atoms = store.by_keys(key for key in reworded if allowed[key]).values()
        earlier = [then for atom in atoms if (then := history.as_it_was(store, atom, moment))]
    hits = rank(index, question, wanted._replace(status=None, keys=list(believed - reworded)), limit)
    for hit in hits:
        hit.atom = history.as_it_was(store, hit.atom, moment) or hit.atom
    asked = set(question.terms)
    overlaps = [(len(asked.intersection(terms(atom.text))) / max(len(asked), 1), atom) for atom in earlier]
    embedder = index.embedder
    for overlap, atom in sorted(overlaps, key=lambda pair: -pair[0])[:_REWORDED_CANDIDATES]:
        cosine = (
            float(embedder.opening(atom.text)[0] @ question.vector(embedder)) if embedder else 0.6 * overlap
        )
        if (score := cosine + 0.5 * overlap) > 0:
            hits.append(Hit(atom, score, weak=score < 0.35))
    return sorted(hits, key=lambda hit: -hit.score)[:limit]
