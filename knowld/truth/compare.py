"""Weigh one clause against another, on subject, qualifier and value. Doubt is never a correction."""

from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from knowld.truth import words
from knowld.truth.claims import VERBS, Clause, Family, Word, keys


class Verdict(IntEnum):
    UNRELATED = 0
    RELATED = 1  # on one topic, with no sign of disagreement
    COMPATIBLE = 2  # alike, but both can hold
    RIVAL = 3  # may give one thing another value
    CORRECTION = 4


UNRELATED, RELATED, COMPATIBLE, RIVAL, CORRECTION = Verdict


class Difference(NamedTuple):
    """What one clause says that the other does not."""

    subject: list[Word]  # changes what or when it is about
    plain: list[Word]
    values: list[Word]


def is_setting(word: Word) -> bool:
    return word.verb in ("be", "change") and word.zone == "predicate" and word.preposition in ("", "to")


def compare(old: Clause, new: Clause, given_up: frozenset[str]) -> Verdict:
    names_old = bool(given_up) and given_up <= old.keys and not old.negated and not given_up & new.keys
    shared = old.keys & new.keys
    if not names_old and (not shared or len(shared) * 3 < min(len(old.keys), len(new.keys))):
        return UNRELATED
    verdict = _weigh(old, new, given_up if names_old else frozenset())
    if verdict < RIVAL:
        return verdict
    if (new.tokens - old.tokens) & words.ADDITIONS:
        return COMPATIBLE
    if new.tokens & words.HEDGES - old.tokens or (new.past and not old.past and not new.announces):
        return RELATED
    doubtful = new.tokens & words.HEDGES or (new.past and not new.announces)
    doubtful = doubtful or (old.past and not old.announces) or (given_up and not names_old)
    binding = [not clause.tokens.isdisjoint(("must", "should")) for clause in (old, new)]
    return RIVAL if doubtful or (binding[0] != binding[1] and not new.announces) else verdict


def _weigh(old: Clause, new: Clause, given_up: frozenset[str]) -> Verdict:
    gone, come = _differences(old, new)
    if _roles_swapped(old, new):
        return COMPATIBLE
    if old.negated != new.negated:
        return _weigh_denial(old, new, gone, come)
    if given_up and not new.negated:
        return _weigh_replacement(old, new, gone, come, given_up)
    if gone.subject and come.subject:
        return _weigh_subjects(old, new, gone, come)
    if not (gone.plain or gone.values) or not (come.plain or come.values):
        return RELATED
    extra = gone.subject + come.subject
    if any(w.kind or w.qualifies or w.zone == "condition" for w in extra):
        return COMPATIBLE
    if not gone.values or not come.values:
        return RELATED if extra else _weigh_wording(old, new, gone, come)
    verdict = _weigh_values(old, new, gone.values, come.values)
    command = _family(gone.values, come.values) and all(
        w.follows and w.preposition == side.values[0].preposition for side in (gone, come) for w in side.plain
    )
    if command and not extra:  # "npm ci", "ruff format"
        return verdict
    if gone.plain and come.plain:
        alike = len(old.keys & new.keys) >= max(2, len(gone.plain), len(come.plain))
        same_verb = gone.values[0].verb == come.values[0].verb and gone.values[0].kind == "name"
        rivals = (
            verdict >= RIVAL and alike and (same_verb or new.announces or _family(gone.values, come.values))
        )
        return RIVAL if rivals else RELATED
    if len(extra + gone.plain + come.plain) > len(old.keys & new.keys) + 1:
        return min(verdict, RELATED)
    if extra or gone.plain or (come.plain and not new.announces):
        return min(verdict, RIVAL)
    return verdict


def _differences(old: Clause, new: Clause) -> tuple[Difference, Difference]:
    before, after = old.words, new.words
    start = 0
    while start < min(len(before), len(after)) and before[start].key == after[start].key:
        start += 1
    sides = [
        [w for w in mine[start:] if w.key not in others and (w.kind or w.key not in keys(words.LIGHT_VERBS))]
        for mine, others in (
            (before, {w.key for w in after[start:]}),
            (after, {w.key for w in before[start:]}),
        )
    ]
    implied = {key for f in _family(*sides) for key in f.described_by}
    if all(any(not w.kind and w.key in VERBS for w in side) for side in sides):
        implied -= {w.key for w in sides[0] + sides[1] if not w.follows or w.zone == "subject"}
    results = []
    for side in sides:
        difference = Difference([], [], [])
        for word in side:
            if word.key in implied and not word.kind:
                continue
            if word.zone != "predicate" or (word.qualifies and not is_setting(word)):
                difference.subject.append(word)
            else:
                (difference.values if word.kind else difference.plain).append(word)
        results.append(difference)
    return results[0], results[1]


def _family(gone: list[Word], come: list[Word]) -> set[Family]:
    return {
        family
        for a in gone
        if a.families
        for b in come
        if a.text.partition(" ")[0] != b.text.partition(" ")[0]
        for family in a.families & b.families
    }


def _roles_swapped(old: Clause, new: Clause) -> bool:
    """From A to B against from B to A, or A calls B against B calls A."""
    places = {w.key: w for w in new.words}
    pairs = [(w, places[w.key]) for w in old.words if w.key in places and w.key not in VERBS]
    moves = {(a.zone, b.zone) for a, b in pairs} | {(a.preposition, b.preposition) for a, b in pairs}
    return moves >= {("subject", "predicate"), ("predicate", "subject")} or moves >= {
        ("from", "to"),
        ("to", "from"),
    }


def _weigh_denial(old: Clause, new: Clause, gone: Difference, come: Difference) -> Verdict:
    if come.subject or come.values or come.plain:
        return COMPATIBLE if gone.subject or gone.values or gone.plain else RELATED
    if not (gone.subject or gone.values or gone.plain) or (
        "nobody" in new.tokens and not gone.plain + gone.values
    ):
        return CORRECTION
    if any(w.zone != "predicate" for w in gone.subject) or len(new.keys) < 2:
        return RELATED
    detail = (
        not gone.subject
        and all(w.preposition for w in gone.plain + gone.values)
        and old.tokens.isdisjoint(("and", "or", ","))
    )
    return CORRECTION if new.announces and new.negated and detail else RIVAL


def _weigh_replacement(
    old: Clause, new: Clause, gone: Difference, come: Difference, given_up: frozenset[str]
) -> Verdict:
    """The new clause names the old one's value as given up. Is it given up for the same thing?"""
    value = next(w for w in old.words if w.key in given_up)
    implied = {key for family in value.families for key in family.described_by} | given_up
    left = [w for w in gone.subject + gone.plain if w.key not in implied and w.key not in VERBS]
    narrower = [w for w in come.subject if w.key not in implied and w.key not in VERBS]
    shared = (old.keys & new.keys) - keys(words.LIGHT_VERBS)
    if any(w.zone != "predicate" for w in left) and narrower:
        return COMPATIBLE
    if (
        not shared
        and (left or narrower or not value.kind)
        and not (value.families and len(left + narrower) < 3)
    ):
        return RELATED
    listed = not old.tokens.isdisjoint(("and", "or", ",")) and bool(left or len(gone.values) > len(given_up))
    if not new.words or narrower or listed or any(w.zone != "predicate" or not w.follows for w in left):
        return RIVAL
    return RIVAL if value.zone == "subject" and not come.values and not come.subject else CORRECTION


def _weigh_subjects(old: Clause, new: Clause, gone: Difference, come: Difference) -> Verdict:
    """Different subjects are different claims, unless what follows is a role that only one can hold."""
    rest = [w for w in old.words if w.zone != "subject"]
    if gone.plain or gone.values or come.plain or come.values or len(rest) < 2:
        return COMPATIBLE
    whole = all(
        [w for w in clause.words if w.zone == "subject"] == side.subject
        for clause, side in ((old, gone), (new, come))
    )
    if not whole or any(w.qualifies for w in gone.subject + come.subject) or old.negated:
        return COMPATIBLE
    sole = rest[0].key in keys(words.ROLES) or (
        rest[0].verb == "be" and any(w.key in keys(words.ROLES) and not w.preposition for w in rest)
    )
    if sole and not old.tokens & {"a", "an", "its", "their"}:
        return CORRECTION
    if _family(gone.subject, come.subject) and (rest[0].key in keys(words.ONE_VERBS) or rest[0].verb == "be"):
        return COMPATIBLE if rest[1].preposition and not new.announces else Verdict(RIVAL + new.announces)
    return COMPATIBLE


def _weigh_wording(old: Clause, new: Clause, gone: Difference, come: Difference) -> Verdict:
    """The clauses end differently, in ordinary words."""
    a, b = (
        min(side.plain + side.values, key=clause.words.index) for side, clause in ((gone, old), (come, new))
    )
    if (a.verb, a.preposition) != (b.verb, b.preposition) or (a.key in VERBS and not a.preposition):
        return RELATED
    if old.negated or a.verb in keys(words.MANY_VERBS) or _is_event(old, a):
        return COMPATIBLE
    if is_setting(a):
        described = any(w.text.endswith(("ed", "ing", "ble")) for w in (a, b))
        if described or not _names_setting(old):
            return RIVAL if new.announces and not described else RELATED
        return Verdict(RIVAL + new.announces)
    if new.announces and a.preposition and a.verb in keys(words.ONE_VERBS) and "and" not in old.tokens:
        return CORRECTION
    shared = len(old.keys & new.keys)
    framed = a.preposition and shared >= max(2, len(gone.plain), len(come.plain))
    headed = a.verb in keys(words.USE_VERBS) and old.words[-1].key == new.words[-1].key
    return RIVAL if framed or headed or (new.announces and shared >= max(2, len(gone.plain))) else RELATED


def _weigh_values(old: Clause, new: Clause, gone: list[Word], come: list[Word]) -> Verdict:
    a, b = gone[0], come[0]
    if _is_event(old, a) and not new.announces:
        return COMPATIBLE
    if a.kind != "name" and old.past and new.past and not new.announces:
        return RELATED  # two measurements
    if "there" in old.tokens and a.preposition and not new.announces:
        return RELATED
    if a.kind != b.kind:
        return (
            RIVAL
            if _family(gone, come) or (a.verb, a.preposition) == (b.verb, b.preposition) != ("", "")
            else RELATED
        )
    verdict = _weigh_names(old, new, gone, come) if a.kind == "name" else _weigh_amounts(old, new, a, b)
    if a.families and all(w.follows for w in gone[1:] + come[1:]):  # a tool and its version or arguments
        return verdict
    several = any(w.follows != before.key for side in (gone, come) for before, w in pairwise(side))
    if not several or (new.announces and len(gone) <= len(come)):
        return verdict
    placed = all(
        side[-1].kind == "name" and side[-1].preposition in ("in", "on", "at") for side in (gone, come)
    )
    return RELATED if placed and gone[-1].preposition != a.preposition else min(verdict, RIVAL)


def _weigh_amounts(old: Clause, new: Clause, a: Word, b: Word) -> Verdict:
    loose = {"", "to", "of"}
    if a.preposition != b.preposition and (
        b.preposition == "by" or not loose & {a.preposition, b.preposition}
    ):
        return RIVAL if a.kind != "period" else CORRECTION
    if a.kind != "number":
        return RIVAL if old.negated and a.kind == "clock" else CORRECTION
    before = next((w for w in old.words if w.key == a.follows), None)
    counts = any(w.follows == a.key and not w.kind for w in old.words) and not (before and before.kind)
    if a.verb in keys(words.MANY_VERBS) and a.verb not in keys(words.NEED_VERBS) and "limit" not in old.keys:
        if not counts or a.verb in ("return", "respond"):
            return RIVAL if new.announces and any(w.zone == "condition" for w in old.words) else COMPATIBLE
    elif old.negated and not counts:
        return COMPATIBLE
    versions = (
        before is not None and before.kind == "name" and (a.verb in VERBS or a.verb in ("be", "change"))
    )
    sure = counts or versions or is_setting(a) or a.follows in keys(words.ATTRIBUTES) or new.announces
    return CORRECTION if sure or (not a.follows and a.preposition in ("at", "to")) else RIVAL


def _weigh_names(old: Clause, new: Clause, gone: list[Word], come: list[Word]) -> Verdict:
    a, b = gone[0], come[0]
    verb = a.verb or next((w.key for w in old.words if w.key in VERBS and not w.kind), "")
    many = keys(words.MANY_VERBS)
    if (
        (old.tokens & {"can", "may"} and not new.given_up)
        or old.negated
        or verb in many
        or b.verb in many
        or (verb in keys(words.USE_VERBS) and a.preposition in ("by", "in"))
    ):
        return COMPATIBLE
    families = _family(gone, come)
    unlike = not families and any(w.families for w in gone) and any(w.families for w in come)
    crossed = a.preposition != b.preposition and "from" in (a.preposition, b.preposition)
    if crossed or ("change" in (verb, b.verb) and not (a if verb == "change" else b).preposition):
        return RELATED
    if is_setting(a) and is_setting(b):
        return CORRECTION if families or _names_setting(old) else RELATED if unlike else RIVAL
    topic = (old.keys & new.keys) - keys(words.LIGHT_VERBS)
    loose = any(family.loose for family in families)
    single = verb in keys(words.PLACE_VERBS) or (verb in keys(words.ONE_VERBS) and not unlike and not loose)
    if single and a.preposition == b.preposition and a.preposition not in ("", "of"):
        return CORRECTION
    if (
        not families
        and not new.announces
        and (not topic or (a.verb, a.preposition) != (b.verb, b.preposition))
    ):
        return RELATED
    if unlike:
        return RIVAL if verb in keys(words.ONE_VERBS) or old.tokens & {"for", "as"} else COMPATIBLE
    governed = all(w.preposition or w.verb in ("be", "") or w.verb in keys(words.USE_VERBS) for w in (a, b))
    known = verb in VERBS or verb in ("be", "change")
    if governed and topic and families and (new.announces or (known and not loose)):
        return CORRECTION
    if not (governed or families or new.announces):
        return RELATED
    purposed = verb in keys(words.USE_VERBS) and old.tokens & {"for", "as"}
    return CORRECTION if new.announces and topic and (purposed or (known and b.preposition)) else RIVAL


def _is_event(clause: Clause, value: Word) -> bool:
    happened = clause.past and not clause.announces and clause.tokens.isdisjoint(("was", "were"))
    return happened and value.verb not in keys(words.ONE_VERBS)


def _names_setting(clause: Clause) -> bool:
    """Its subject is one property of something: "the log level", "the capital of France"."""
    subject = [w for w in clause.words if w.zone == "subject"]
    if not subject or clause.tokens & {"a", "an"}:
        return False
    owned = (
        "the" in clause.tokens and any(w.preposition == "of" for w in subject) and "are" not in clause.tokens
    )
    return owned or any(w.key in keys(words.ATTRIBUTES) for w in subject)
