"""What two clauses share, what only one of them says, and the verdicts that this can lead to."""

from enum import IntEnum
from typing import NamedTuple

from knowld.truth import words
from knowld.truth.claims import Clause
from knowld.truth.lexicon import VERBS, Family, Word, keys


class Verdict(IntEnum):
    UNRELATED = 0
    RELATED = 1  # on one topic, with no sign of disagreement
    COMPATIBLE = 2  # alike, but both can hold
    RIVAL = 3  # may give one thing another value
    CORRECTION = 4


UNRELATED, RELATED, COMPATIBLE, RIVAL, CORRECTION = Verdict


class Difference(NamedTuple):
    subject: list[Word]  # these change what or when it is about
    predicate: list[Word]
    values: list[Word]  # the predicate's names and quantities
    plain: list[Word]  # and its other words


class Contrast:
    def __init__(self, old: Clause, new: Clause) -> None:
        self.old, self.new = old, new
        self.shared = old.keys & new.keys
        self.topic = self.shared - keys(words.LIGHT_VERBS)
        gone, come = _unshared(old.words, new.words)
        implied = {key for family in families(gone, come) for key in family.described_by}
        if new.tokens & words.CHANGE_VERBS:  # "moved to" stands for "lives in" as well as for "runs on"
            implied |= keys(words.ONE_VERBS)
        elif all(any(not w.kind and w.key in VERBS for w in side) for side in (gone, come)):
            implied -= {
                w.key for w in gone + come if not w.follows or w.zone == "subject"
            }  # linted, formatted
        self.gone, self.come = (_sort([w for w in s if w.kind or w.key not in implied]) for s in (gone, come))
        self.families = families(self.gone.values, self.come.values)


def families(gone: list[Word], come: list[Word]) -> set[Family]:
    """Those of which the two sides name different members."""
    return {
        family
        for a in gone
        if a.families
        for b in come
        if a.text.partition(" ")[0] != b.text.partition(" ")[0]
        for family in a.families & b.families
    }


def _unshared(before: list[Word], after: list[Word]) -> tuple[list[Word], list[Word]]:
    # A common opening is skipped first, so that a value may repeat a word of its subject.
    start = next((at for at, (a, b) in enumerate(zip(before, after, strict=False)) if a.key != b.key), 0)
    light = keys(words.LIGHT_VERBS)

    def lacking(mine: list[Word], others: list[Word]) -> list[Word]:
        known = {w.key for w in others[start:]}
        return [w for w in mine[start:] if w.key not in known and (w.key not in light or not w.is_verb)]

    return lacking(before, after), lacking(after, before)


def _sort(unshared: list[Word]) -> Difference:
    difference = Difference([], [], [], [])
    for word in unshared:
        if word.zone != "predicate" or (word.qualifies and not word.is_setting):
            difference.subject.append(word)
        else:
            difference.predicate.append(word)
            (difference.values if word.kind else difference.plain).append(word)
    return difference
