"""An amount that a text says was raised or cut. Is it the one that an older atom gives, in other words?"""

import re

from knowld.atoms import Atom
from knowld.truth import words
from knowld.truth.claims import MAX_CLAUSE, Clause, own_title, read, sentences
from knowld.truth.contrast import CORRECTION, RELATED, RIVAL, Verdict
from knowld.truth.lexicon import Word, keys

_UP, _DOWN = "raised|increased|bumped|extended", "lowered|reduced|decreased|shortened|cut|down"
_RESIZED = re.compile(
    rf"\b(?:(?P<up>{_UP})|{_DOWN})\b.*?\bto (?=[$€£]?\d|(?:{'|'.join(words.NUMBERS)})\b)", re.I
)
# These say that there is an amount, and not of what.
_GENERAL = words.LIGHT_VERBS | {"has", "have", "give", "take", "size", "count", "rate", "version"}
_BOUNDS = words.BOUNDS | {"threshold", "budget", "quota", "target"}


def weigh(verdict: Verdict, old: Atom, new: Atom) -> Verdict:
    """The verdict stands unless the newer opens with such a change, and the older has one such amount."""
    if max(len(old.content), len(new.content)) > MAX_CLAUSE or not _RESIZED.search(new.content):
        return verdict
    olds, (first, *others) = sentences(old.content), sentences(new.content)
    if not olds or not (found := _RESIZED.search(first)):
        return verdict
    before, after = read(olds[0]), read(first)
    was, now = _amount(before), _amount(after)
    if not (was and now) or was.kind != now.kind or was.key == now.key or after.given_up:
        return verdict
    if any(c.negated or c.tokens & words.TENTATIVE for c in (before, after)) or before.past:
        return verdict
    old_title, new_title = (read(own_title(atom)) for atom in (old, new))
    old_topic, new_topic = (c.keys - {was.key, now.key} - keys(_GENERAL) for c in (before, after))
    only_old, only_new = old_topic - after.keys - new_title.keys, new_topic - before.keys - old_title.keys
    # What it uses, or what it must stay under, is not what it is set to. Nor is a bound on it.
    other_sense = before.binding or (was.verb in keys(words.USE_VERBS) and was.kind != "number")
    if verdict == CORRECTION:
        narrowed = any(w.qualifies or w.key in keys(_BOUNDS) for w in after.words if w.key in only_new)
        return RIVAL if other_sense or narrowed or len(only_new) > 1 else verdict
    if new_topic == only_new:
        return verdict
    if only_old and only_new:
        return RELATED if _parts(old_title, new_title, only_old, only_new) else verdict
    is_all = len(olds) == 1 and not others and not before.is_one_of_several and not before.indefinite
    same_thing = not (only_old or only_new) and len(new_topic | old_topic) > 1
    same_thing &= not _titled_apart(old_title, new_title, before.keys | after.keys)
    sure = is_all and same_thing and not other_sense and _went(was, now, up=bool(found["up"]))
    return CORRECTION if sure else RIVAL


def _amount(clause: Clause) -> Word | None:
    amounts = [word for word in clause.words if word.kind not in ("", "name") and not word.qualifies]
    return amounts[0] if len(amounts) == 1 else None


def _parts(old_title: Clause, new_title: Clause, only_old: frozenset[str], only_new: frozenset[str]) -> bool:
    """Each title repeats what its text alone says: "Connect timeout" and "Read timeout"."""
    return bool(old_title.keys & only_old and new_title.keys & only_new)


def _titled_apart(old_title: Clause, new_title: Clause, said: frozenset[str]) -> bool:
    """As "Orders service" and "Catalog service", or any name that the texts leave out."""
    differing = (old_title.keys ^ new_title.keys) - said
    olds, news = ([w for w in title.words if w.key in differing] for title in (old_title, new_title))
    return bool(olds and news) or any(w.kind or w.qualifies for w in olds + news)


def _went(was: Word, now: Word, up: bool) -> bool:
    try:
        before, after = (float(word.key.split()[0].lstrip("$€£")) for word in (was, now))
    except ValueError:  # a version with several parts, or a time of day
        return True
    return was.kind == "period" or "." in was.text + now.text or (after > before) == up
