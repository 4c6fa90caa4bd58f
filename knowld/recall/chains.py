"""Questions that need several atoms, each naming something that the next one is about."""

import math
import re
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from knowld.atoms import Atom
from knowld.recall import rivals
from knowld.recall.arrays import Floats, best
from knowld.recall.calibration import scale_of
from knowld.recall.mentions import Mention, Terms, held, mentions, unexplained
from knowld.recall.question import Hit
from knowld.recall.scoring import Search, holding, relative_rarity
from knowld.words import terms, tokens

_MAX_HOPS = 4
_MAX_STEPS = 6  # atoms whose links are followed, for one question
_MAX_ROWS = 7
_LEADS = 4  # mentions of one atom that are looked up
_LINKED = 8  # atoms read at each step
_NO_FOOTHOLD = -3.0  # confidence
_WORTH_FOLLOWING, _WORTH_SHOWING, _LIKELY = 0.06, 0.02, 0.2  # chances that a chain is right
# Signs of a thing that is described rather than named: "the service that ...", "the importer's ...".
_RELATIVE = re.compile(r"\w,? (?:that|which|where|who|whom|whose|whatever|whoever|behind|responsible)\b")
_DEFINITE = re.compile(r"\b(?:the|our) |\w['’]s \w|(?<=s|r) of ")


class Chain(NamedTuple):
    hits: tuple[Hit, ...]
    chance: float
    open: Terms  # the question's terms that none of its atoms holds
    spent: Terms  # the terms that link it


def extend(search: Search, hits: list[Hit], shared_only: bool) -> list[Hit]:
    """The rows, with the chains that start from the best of them. The first row stays first."""
    topic = Terms(search.question.topic)
    if len(topic) < 3 or all(hit.confidence < _NO_FOOTHOLD for hit in hits):
        return hits
    if not (left := unexplained(topic, hits[0].atom)):
        return hits
    walk = _Walk(search, shared_only, len(left))
    chains = walk.run(walk.seeds(hits, topic))
    likely = [hit for chain in chains if chain.chance >= _LIKELY for hit in chain.hits]
    possible = [hit for chain in chains if walk.is_nested for hit in chain.hits]
    rows: dict[str, Hit] = {}
    for hit in (hits[0], *likely, *(hit for hit in hits if not hit.weak), *possible, *hits):
        rows.setdefault(hit.atom.id, hit)
    for hit in likely:
        row = rows[hit.atom.id]
        row.weak, row.via = False, row.via or hit.via
    return list(rows.values())


class _Walk:
    """A plain question only follows a name to an atom with words that it lacks, which costs little."""

    def __init__(self, search: Search, shared_only: bool, open_terms: int) -> None:
        self._search, self._index, self._shared_only = search, search.index, shared_only
        self._asked = Terms(search.question.terms)
        self._rarity = partial(relative_rarity, search.index)
        relative = bool(_RELATIVE.search(search.question.text))
        self._depth = min(len(_DEFINITE.findall(search.question.text)), 3) + relative
        self.is_nested = relative or self._depth + min(open_terms, 3) >= 4
        self._rests: dict[Terms, Floats] = {}

    def seeds(self, hits: list[Hit], topic: Terms) -> list[Chain]:
        """A chain starts at the one thing that the question names, so its rarest words count most."""
        current = [
            hit for hit in hits[: 12 if self.is_nested else 1] if not (hit.outdated_by or _is_overruled(hit))
        ]
        weights = [
            math.exp(5 * hit.score + 2.5 * sum(self._rarity(term) ** 3 for term in topic & held(hit.atom)))
            for hit in current
        ]
        return [
            Chain((hit,), weight / sum(weights), left, Terms())
            for hit, weight in zip(current, weights, strict=True)
            if (left := unexplained(topic, hit.atom)) != topic
        ]

    def run(self, waiting: list[Chain]) -> list[Chain]:
        """Lengthens the likeliest chain each time. Returns those with a hop, likeliest first."""
        found: dict[str, Chain] = {}
        for _ in range(_MAX_STEPS):
            waiting = [
                c for c in waiting if c.chance >= _WORTH_FOLLOWING and c.open and len(c.hits) <= _MAX_HOPS
            ]
            if not waiting:
                break
            waiting.sort(key=attrgetter("chance"))
            for chain in self._lengthen(waiting.pop()):
                known = found.get(chain.hits[-1].atom.id)
                if chain.chance >= (known.chance if known else _WORTH_SHOWING):
                    found[chain.hits[-1].atom.id] = chain
                    waiting.append(chain)
        return sorted(found.values(), key=attrgetter("chance"), reverse=True)[:_MAX_ROWS]

    def _lengthen(self, chain: Chain) -> list[Chain]:
        last = chain.hits[-1].atom
        named = mentions(last, self._asked)
        leads = self._linked(chain, named)
        taken = {hit.atom.id for hit in chain.hits}
        atoms = self._index.store.by_keys(leads) if leads else {}
        hits = {key: Hit(atom, 0, True, last.id) for key, atom in atoms.items() if atom.id not in taken}
        if not hits:
            return []
        rivals.mark(self._index.store, list(hits.values()), shared_only=self._shared_only)
        hits = {key: hit for key, hit in hits.items() if not _is_overruled(hit)}
        meanings = self._meanings(chain, list(hits))
        closest = max(meanings.values(), default=0)
        restated = _restated([hit.atom for hit in hits.values()])
        # Log odds. The weights are a softmax regression's, fitted to chained and plain questions.
        prior = (
            self._depth - len(chain.hits) + 0.6 * min(len(chain.open), 4) - 1.1 * min(len(named), 4) - 11.6
        )
        odds = {
            key: math.exp(
                prior
                + self._link(chain, leads[key], hit.atom)
                + 5.9 * meanings.get(key, 0.1)
                - 3.4 * (closest - meanings.get(key, closest))
                - 1.8 * bool(hit.outdated_by)
                - (hit.atom.id in restated)
            )
            for key, hit in hits.items()
        }
        total = 1 + sum(odds.values())  # the 1 stands for the chain ending here
        chains = []
        for key, hit in hits.items():
            chance = chain.chance * odds[key] / total
            hit.score = chain.hits[0].score * chance
            left, spent = unexplained(chain.open, hit.atom), chain.spent | leads[key].terms
            chains.append(Chain((*chain.hits, hit), chance, left, spent))
        return chains

    def _link(self, chain: Chain, lead: Mention, atom: Atom) -> float:
        """High when the atom is about the lead, the lead is rare, and the atom adds what the chain lacks."""
        has = held(atom)
        overlap, opens = max(
            (
                (len(lead.terms & m.terms) / len(lead.terms | m.terms), m.opens)
                for m in mentions(atom, self._asked)
            ),
            default=(0.0, False),
        )
        explains = 1 - len(unexplained(chain.open, atom)) / len(chain.open)
        repeats = not (has - lead.terms).isdisjoint(self._asked - chain.open)
        about = 1.4 * (overlap + (lead.is_name and overlap == 1)) + 2.5 * opens
        adds = 1.9 * (explains > 0) + 1.3 * (explains - repeats)
        return about + adds + 8.8 * max(map(self._rarity, lead.terms & has), default=0)

    def _linked(self, chain: Chain, named: list[Mention]) -> dict[int, Mention]:
        """The atoms that most probably continue the chain, each with the mention that leads to it."""
        search, count = self._search, self._index.keywords.count
        leads = {
            lead: {term: self._rarity(term) for term in shared}
            for lead in named
            if (lead.is_name or self.is_nested)
            and (shared := [term for term in lead.terms - chain.spent if count(term) > 1])
        }
        if not leads:
            return {}
        holds = holding(self._index, dict.fromkeys(chain.open, 1.0))
        # An atom that repeats the rest of the last one says the same of something else, and leads nowhere.
        repeats = holding(self._index, dict.fromkeys(held(chain.hits[-1].atom), 1.0))
        allowed = search.allowed if self.is_nested else search.allowed & (holds > 0)
        found = []
        for lead in sorted(leads, key=lambda lead: -lead.is_name - max(leads[lead].values()))[:_LEADS]:
            has = holding(self._index, dict.fromkeys(leads[lead], 1.0))
            keys = np.flatnonzero((has > (len(leads[lead]) / 2 if lead.is_name else 0)) & allowed)
            promise = 9 + has[keys] / len(leads[lead]) + max(leads[lead].values()) + 0.3 * lead.is_name
            promise += 0.3 * np.minimum(holds[keys], 2) - 0.35 * (repeats[keys] - has[keys])
            promise -= 0.01 * np.minimum(self._index.term_counts[keys], 20)
            chosen = best(promise.astype(np.float32), _LINKED)
            found += [
                (p, key, lead) for p, key in zip(promise[chosen].tolist(), keys[chosen].tolist(), strict=True)
            ]
        return {key: lead for _, key, lead in sorted(found, key=lambda row: row[0])[-_LINKED - 1 :]}

    def _meanings(self, chain: Chain, keys: list[int]) -> dict[int, float]:
        """How close these atoms are to the part of the question that the chain's first atom leaves open."""
        embedder, text = self._search.embedder, self._search.question.text
        if embedder is None or not self.is_nested:
            return {}
        explained = self._asked & held(chain.hits[0].atom)
        if explained not in self._rests:
            rest = " ".join(word for word in tokens(text) if explained.isdisjoint(terms(word)))
            self._rests[explained] = embedder.opening(rest, 32)[0]
        scale = scale_of(embedder)
        cosines = self._index.vectors(embedder).cosines(self._rests[explained], keys)
        return {key: scale(cosine) for key, cosine in cosines.items()}


def _is_overruled(hit: Hit) -> bool:
    return hit.atom.provenance == "inferred" and bool(hit.contested or hit.outdated_by)


def _restated(atoms: list[Atom]) -> set[str]:
    """The ids of those that a later one repeats with another ending."""
    latest: dict[Terms, Atom] = {}
    for atom in sorted(atoms, key=attrgetter("valid_from")):
        named = mentions(atom, Terms())
        frame = held(atom) - named[-1].terms if len(named) > 1 else held(atom)
        if frame not in latest or rivals.may_override(atom, latest[frame]):
            latest[frame] = atom
    return {atom.id for atom in atoms} - {atom.id for atom in latest.values()}
