"""Weigh one clause against another, on subject, qualifier and value. Doubt is never a correction."""

from knowld.truth import words
from knowld.truth.claims import Clause
from knowld.truth.contrast import (
    COMPATIBLE,
    CORRECTION,
    RELATED,
    RIVAL,
    UNRELATED,
    Contrast,
    Verdict,
    families,
)
from knowld.truth.lexicon import VERBS, Word, is_scattered, keys
from knowld.truth.values import weigh_values, weigh_wording

_LISTING = ("and", "or", ",")
_MEANS = ("with", "by", "through", "via", "using", "in", "on")


def compare(old: Clause, new: Clause, given_up: frozenset[str]) -> Verdict:
    """`given_up` is the value that the new text says no longer holds, in this clause or another."""
    names_old = bool(given_up) and given_up <= old.keys and not old.negated and not given_up & new.keys
    shared = old.keys & new.keys
    if not names_old and (not shared or len(shared) * 3 < min(len(old.keys), len(new.keys))):
        return UNRELATED
    verdict = _weigh(Contrast(old, new), given_up if names_old else frozenset())
    if verdict < RIVAL:
        return verdict
    if (new.tokens - old.tokens) & words.ADDITIONS:
        return COMPATIBLE
    if not new.announces and _set_apart(old.tokens, new.tokens):
        return RELATED
    hedges = new.tokens & words.HEDGES
    if hedges - old.tokens or (new.is_history and not old.past):
        return RELATED
    rule_against_fact = old.binding != new.binding and not new.announces
    reverts_unknowingly = old.given_up & new.keys and not new.announces
    other_reason = old.reason and new.reason not in ("", old.reason) and not new.announces
    another_instance = (given_up or old.indefinite or other_reason) and not names_old
    pending = (new.tokens - old.tokens) & words.PENDING
    tentative = hedges or pending or old.tokens & words.HEDGES or old.is_history or new.is_history
    return RIVAL if tentative or rule_against_fact or reverts_unknowingly or another_instance else verdict


def _set_apart(old: frozenset[str], new: frozenset[str]) -> bool:
    return any(line & (old - new) and line & (new - old) for line in words.OPPOSITES)


def _weigh(pair: Contrast, given_up: frozenset[str]) -> Verdict:
    gone, come = pair.gone, pair.come
    if _roles_swapped(pair):
        return COMPATIBLE
    if pair.old.negated != pair.new.negated:
        return _weigh_denial(pair)
    if given_up and not pair.new.negated:
        return _weigh_replacement(pair, given_up)
    if gone.subject and come.subject:
        return _weigh_subjects(pair)
    if not gone.predicate or not come.predicate:
        return RELATED  # one only says more than the other
    narrowing = gone.subject + come.subject
    if any(w.kind or w.qualifies or w.zone == "condition" for w in narrowing):
        return COMPATIBLE
    if gone.values and come.values:
        return _allow_for_other_words(pair, weigh_values(pair), narrowing)
    return RELATED if narrowing else weigh_wording(pair)


def _allow_for_other_words(pair: Contrast, verdict: Verdict, narrowing: list[Word]) -> Verdict:
    """The more that differs beside the value, the less sure it is that both speak of one thing."""
    gone, come, shared = pair.gone, pair.come, len(pair.shared)
    attached = all(
        w.follows and w.preposition == side.values[0].preposition for side in (gone, come) for w in side.plain
    )
    if pair.families and attached and not narrowing:  # npm ci, ruff format
        return verdict
    if gone.plain and come.plain:
        long_names = attached and gone.values[0].kind == "name" and gone.values[0].verb == come.values[0].verb
        alike = shared >= max(2, len(gone.plain), len(come.plain))
        return min(
            verdict, RIVAL if alike and (long_names or pair.new.announces or pair.families) else RELATED
        )
    if len(narrowing + gone.plain + come.plain) > shared + 1:
        return min(verdict, RELATED)
    if narrowing or gone.plain or any(w.preposition == "of" or not pair.new.announces for w in come.plain):
        return min(verdict, RIVAL)
    return verdict


def _roles_swapped(pair: Contrast) -> bool:
    """From A to B against from B to A, or A calls B against B calls A."""
    places = {w.key: w for w in pair.new.words}
    twins = [(w, places[w.key]) for w in pair.old.words if w.key in places and w.key not in VERBS]
    moves = {(a.zone, b.zone) for a, b in twins} | {(a.preposition, b.preposition) for a, b in twins}
    if not pair.new.announces and moves & {("from", "to"), ("to", "from")}:
        return True
    return any({(x, y), (y, x)} <= moves for x, y in (("subject", "predicate"), ("from", "to")))


def _weigh_denial(pair: Contrast) -> Verdict:
    """One says yes and the other no. A denial that adds words of its own is an exception to the rule."""
    gone, new = pair.gone, pair.new
    if pair.come.subject or pair.come.predicate:
        return COMPATIBLE if gone.subject or gone.predicate else RELATED
    if not gone.predicate and (not gone.subject or "nobody" in new.tokens):
        return CORRECTION
    if any(w.zone != "predicate" for w in gone.subject) or len(new.keys) < 2:
        return RELATED
    only_detail = not gone.subject and all(w.preposition for w in gone.predicate)  # blocked on legal review
    ended = new.announces and new.negated and pair.old.tokens.isdisjoint(_LISTING)
    return CORRECTION if ended and only_detail else RIVAL


def _weigh_replacement(pair: Contrast, given_up: frozenset[str]) -> Verdict:
    """The new clause names the old one's value as given up. Is it given up for the same thing?"""
    gone, come = pair.gone, pair.come
    value = next(w for w in pair.old.words if w.key in given_up)
    implied = given_up.union(*(family.described_by for family in value.families))
    left, narrower = (
        [w for w in side if w.key not in implied and not w.is_verb]
        for side in (gone.subject + gone.plain, come.subject)
    )
    other_subject = any(w.zone != "predicate" for w in left)
    if other_subject and narrower:
        return COMPATIBLE
    leeway = 2 if value.families else 0 if value.kind else -1
    amount = value.kind not in ("", "name")  # many things are 18, or 30 seconds
    if not pair.topic and (amount or len(left + narrower) > leeway):
        return RELATED
    if amount and all(any(w.kind == "name" for w in side.values) for side in (gone, come)):
        return RIVAL
    one_of_several = not pair.old.tokens.isdisjoint(_LISTING) and (left or len(gone.values) > len(given_up))
    # What the newer adds beside the successor may be another job that the old value was given up for.
    added = [w for w in pair.new.words if w.key not in pair.old.keys | implied and not w.is_verb]
    if left and (is_scattered(added) or value.verb in keys(words.MANY_VERBS)):
        return RIVAL
    is_used = value.kind == "name" and value.preposition in _MEANS  # loads images with Glide
    covered = is_used and bool(pair.topic) and bool(come.values) and value is pair.old.words[-1]
    says_more = other_subject or one_of_several or (not covered and any(not w.follows for w in left))
    no_successor = not pair.new.words or (value.zone == "subject" and not come.values + come.subject)
    return RIVAL if says_more or narrower or no_successor else CORRECTION


def _weigh_subjects(pair: Contrast) -> Verdict:
    """Different subjects are different claims, unless what follows is a role that only one can hold."""
    old, gone, come = pair.old, pair.gone.subject, pair.come.subject
    if pair.gone.predicate or pair.come.predicate or any(w.qualifies for w in gone + come):
        return COMPATIBLE
    if (
        all(w.kind == gone[0].kind in ("time", "size", "share", "money") for w in gone + come)
        and not old.past
    ):
        return RIVAL  # files over 10 MB are refused; files over 50 MB are refused
    rest = [w for w in old.words if w.zone != "subject"]
    wholly_different = old.subject == gone and pair.new.subject == come
    if len(rest) < 2 or not wholly_different or old.negated or old.tokens & {"a", "an", "its", "their"}:
        return COMPATIBLE
    first, roles = rest[0], keys(words.ROLES)
    if first.key in roles or (first.verb == "be" and any(w.key in roles and not w.preposition for w in rest)):
        return CORRECTION
    if families(gone, come) and (first.key in keys(words.AGENT_VERBS) or first.verb == "be"):
        return CORRECTION if pair.new.announces else COMPATIBLE if rest[1].preposition else RIVAL
    return COMPATIBLE
