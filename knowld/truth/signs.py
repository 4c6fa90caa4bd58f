"""What two atoms show by their shape alone, in any language, where the grammar can't be sure."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from knowld.atoms import Atom
from knowld.truth import words
from knowld.truth.claims import MAX_CLAUSE, read, sentences, split
from knowld.truth.contrast import CORRECTION, RELATED, RIVAL, Verdict
from knowld.words import common_ends, identifiers, terms

_MAX_VALUE = 3  # words
_SHORT = 300  # characters
_ENDS_A_HEAD = (
    words.PREPOSITIONS | words.CONDITIONS | words.COPULAS | {"of", "de", "des", "du", "do", "della"}
)
# Whole words only: trying every way to cut up a long word would take hours.
_THING = r"(?<![^\s,;:()])((?:(?!(?:to|from|for|in|on|with|and|as|by|after|that|out) )[^\s,;:()]++ ?+){1,4})"
_GONE = "removed|dropped|deleted|retired|abandoned|scrapped|discontinued|decommissioned|uninstalled|revoked"
_GONE += "|lifted|reverted|cancell?ed|replaced|superseded|renamed|shut down|ripped out"
# Each names something that is over.
_ENDINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:{_GONE}|swapped|displaced|instead of|rather than|(?:moved|migrated) (?:away from|off)"
        rf"|(?:took|taken) over from|dejamos de usar|nicht mehr|больше не) {_THING}",
        rf"{_THING}(?:(?:was|were|ha(?:s|ve) been) (?:{_GONE})|(?:is|are) gone|wurde (?:abgeschaltet|ersetzt)"
        r"|est (?:abandonnée?|remplacée?))\b",
    )
]
_RENAMED = re.compile(r"(?:(?:we )?renamed (\S+)|(\S+) (?:was|has been) renamed) to [^\s,]+(?:,|$)", re.I)


class Swap(NamedTuple):
    """Two texts that are the same but for a few words in one place."""

    before: list[str]
    old: list[str]
    new: list[str]
    after: list[str]


def _swap(old: str, new: str) -> Swap | None:
    if max(len(old), len(new)) > MAX_CLAUSE:
        return None
    left, right = split(old.lower()), split(new.lower())
    start, end = common_ends(left, right)
    values = [side[start : len(side) - end] for side in (left, right)]
    if not start + end or not all(0 < len(value) <= _MAX_VALUE for value in values):
        return None
    return Swap(left[:start], values[0], values[1], left[len(left) - end :])


def _name_two_things(old: Atom, new: Atom) -> bool:
    """As "Rev A address" and "Rev B address", where neither text says which it is."""
    titles = _swap(old.title, new.title)
    if titles is None or not (titles.after or titles.before[-1] in words.CONDITIONS | {"the", "in", "of"}):
        return False
    said = {*split(f"{old.content[:MAX_CLAUSE]} {new.content[:MAX_CLAUSE]}".lower())}
    differing = {*titles.old, *titles.new}
    tells_of_change = any(word in words.AGES or word.endswith("ed") for word in differing)
    return not (tells_of_change or said.issuperset(titles.old) or said.issuperset(titles.new))


def by_titles(verdict: Verdict, old: Atom, new: Atom) -> Verdict:
    """Titles can say that two like sentences are about two things, or about one with room for one value."""
    if verdict >= RIVAL and _name_two_things(old, new) and not read(new.text[:MAX_CLAUSE]).announces:
        return RELATED
    values = _swap(old.content, new.content) if verdict != CORRECTION else None
    if values is None or not {"when", "if", "unless"}.isdisjoint(values.before):
        return verdict
    clauses = (read(old.content), read(new.content))
    changed = [w for c in clauses for w in c.words if w.text in values.old + values.new]
    kinds = {word.kind for word in changed}
    is_amount = len(changed) == 2 and len(kinds) == 1 and kinds.isdisjoint(("", "name"))
    if not _name_one_value(old, new, values, is_amount and not any(w.qualifies for w in changed)):
        return verdict
    if any(clause.is_one_of_several for clause in clauses):
        return verdict
    if verdict != RIVAL:
        return RIVAL if verdict == RELATED or is_amount else verdict
    doubtful = any(c.past or c.negated or c.announces or c.tokens & words.TENTATIVE for c in clauses)
    if is_amount:  # "has a 2 KB stack", but "has a step at 14 pt"
        doubtful |= changed[0].verb in ("has", "have") and changed[0].preposition not in ("", "of")
        doubtful |= kinds == {"number"} and not changed[0].verb  # it may only say which port
    else:  # what a verb acts on is one of many
        doubtful |= (
            not changed
            or (len(changed) > 2 and "" in kinds)
            or not (changed[0].preposition or changed[0].is_setting)
        )
    return RIVAL if doubtful else CORRECTION


def _name_one_value(old: Atom, new: Atom, values: Swap, is_amount: bool) -> bool:
    """As "Deploy target" and "Default branch is main" do, and for an amount "Longer timeout"."""
    topic, other = (split(atom.title[:MAX_CLAUSE].lower()) for atom in (old, new))
    if is_amount and ({*other} - {*topic}) & (words.RESIZED | words.CHANGE_VERBS):
        return True
    if topic != other:
        titles = _swap(old.title, new.title)
        if not titles or titles.after or (titles.old, titles.new) != (values.old, values.new):
            return False
        topic = titles.before
    phrase = list(takewhile(lambda word: word not in _ENDS_A_HEAD, topic))
    if len(topic) < 2 or not phrase or phrase[0].endswith("ed"):  # "Library", "Supported version"
        return False
    return phrase[-1] in words.SETTING_WORDS - words.ONE_OF_MANY or (
        is_amount and phrase[-1] in words.MEASURES
    )


@lru_cache(maxsize=128)  # a write's sentences are asked about once for each neighbour
def _ended(sentence: str) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(terms(thing)) for ending in _ENDINGS for thing in ending.findall(sentence))


def ends_it(old: Atom, new: Atom) -> bool:
    """The newer says that something which the older names is over, and is on the same matter."""
    if max(len(old.content), len(new.content)) > _SHORT:
        return False
    before = sentences(old.content)
    for sentence in (s for s in sentences(new.content) if s not in before):
        if (renamed := _RENAMED.match(sentence)) and (names := identifiers(renamed[1] or renamed[2])):
            return names <= identifiers(old.text) and "renamed" not in old.content.lower()
        if (ended := _ended(sentence)) and not read(sentence).tokens & words.TENTATIVE:
            said = set(terms(old.text))
            shared = said.intersection(terms(new.text))
            named = any(thing and thing <= said and shared - thing for thing in ended)
            if named and 3 * len(shared) >= len(said) and not any(e.search(old.content) for e in _ENDINGS):
                return True
    return False
