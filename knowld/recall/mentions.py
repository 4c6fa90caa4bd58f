"""The things that an atom names, through which it links to other atoms."""

import re
from functools import lru_cache
from typing import NamedTuple

from knowld.atoms import Atom
from knowld.words import expand, tokens

_MAX_TEXT = 600  # characters of an atom that are read
_CLAUSE_END = re.compile(r"[,;:()\n] ?|(?<=\w\w)\. ")

Terms = frozenset[str]


class Mention(NamedTuple):
    terms: Terms
    is_name: bool  # capitalised, in backticks, or an identifier
    opens: bool  # nothing else comes before it, so it is probably the subject


class _Reading(NamedTuple):
    runs: list[tuple[bool, list[str]]]  # whether it is a name, and one term for each of its words
    terms: Terms


def mentions(atom: Atom, asked: Terms) -> list[Mention]:
    """What the atom names and the question doesn't."""
    found: dict[Terms, Mention] = {}
    for is_name, words in _read(atom.text[:_MAX_TEXT]).runs:
        if new := Terms(words) - asked:
            named = Terms(words) if is_name else new
            found.setdefault(named, Mention(named, is_name, not found))
    return list(found.values())


def held(atom: Atom) -> Terms:
    return _read(atom.text[:_MAX_TEXT]).terms


def unexplained(asked: Terms, atom: Atom) -> Terms:
    """The stemmer keeps "owner" apart from "own", so the start of a term counts as the term."""
    has = held(atom)
    return Terms(term for term in asked - has if has.isdisjoint(_starts(term)))


@lru_cache(maxsize=256)
def _starts(term: str) -> list[str]:
    return [term[:-cut] for cut in range(1, min(5, len(term) - 2))]


@lru_cache(maxsize=512)
def _read(text: str) -> _Reading:
    """Runs of neighbouring words, parted at stop words and where a name begins or ends."""
    runs: list[tuple[bool, list[str]]] = []
    everything: list[str] = []
    for clause in _CLAUSE_END.split(text):
        kind = None
        for word in tokens(clause):
            found = expand(word)
            is_name = not (word.islower() and word.isalpha()) or f"`{word}`" in clause
            if found and is_name != kind:
                runs.append((is_name, []))
            if found:
                runs[-1][1].append(found[0])
                everything += found
                kind = is_name
            elif not (kind and word == "of"):  # Bank of England
                kind = None
    return _Reading(runs, Terms(everything))
