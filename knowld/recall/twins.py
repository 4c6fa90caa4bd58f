"""Rivals that only a question shows: rows that repeat it in the same words, then answer differently."""

from itertools import combinations

from knowld.atoms import Atom
from knowld.recall.mentions import Terms, unexplained
from knowld.recall.question import Hit, Question
from knowld.recall.rivals import may_override
from knowld.recall.scoring import standing
from knowld.words import common_ends, terms, tokens

_ROWS = 5
_AS_GOOD = 0.75  # of the best row's score
_MAX_TEXT = 300
_MAX_VALUE = 8  # words
_COPULAS = frozenset(("is", "are", "was", "were"))


def newest_first(question: Question, hits: list[Hit]) -> tuple[list[Hit], list[tuple[Atom, Atom]]]:
    """The rows with twins swapped, and the (older, newer) twins that can't both hold.

    Putting the newer first costs nothing if both are true, but calling one outdated needs the judge's word.
    """
    hits, suspected, asked = list(hits), [], Terms(question.topic)
    close = [hit for hit in hits[:_ROWS] if hit.score >= _AS_GOOD * hits[0].score]
    for pair in combinations((hit for hit in close if not (hit.weak or hit.outdated_by or hit.contested)), 2):
        older, newer = sorted(pair, key=lambda hit: hit.atom.valid_from)
        old, new = older.atom, newer.atom
        frame = _frame(old.content, new.content)
        alike = frame is not None or (old.text != old.content and _frame(old.title, new.title) is not None)
        if not alike or old.valid_from == new.valid_from:
            continue
        left_open = unexplained(asked, old)
        if left_open != unexplained(asked, new) or 2 * len(left_open) > len(asked):
            continue  # the question picks one of them, or is about something else
        if left_open and asked.issuperset(terms(" ".join(frame or ()))):
            continue  # they share only a subject, and one of them may be the open part in other words
        if (
            hits.index(newer) > hits.index(older)
            and may_override(new, old)
            and standing(new) >= standing(old)
        ):
            hits.remove(newer)
            hits.insert(hits.index(older), newer)
        if frame is not None and question.disagree:
            verdict = question.disagree(old, new)
            # Where the judge can't tell, "X is A" and "X is B" are rivals if the question spells out X.
            is_value = bool(frame) and frame[-1] in _COPULAS and len(asked) > 2 and not left_open
            if verdict or (verdict is None and is_value):
                suspected.append((old, new))
    return hits, suspected


def _frame(one: str, other: str) -> list[str] | None:
    """If the texts differ in just one short stretch: the words before it."""
    if max(len(one), len(other)) > _MAX_TEXT or (one[:6] != other[:6] and one[-6:] != other[-6:]):
        return None
    left, right = tokens(one), tokens(other)
    start, end = common_ends(left, right)
    values = [words[start : len(words) - end] for words in (left, right)]
    is_short = all(len(value) <= _MAX_VALUE and _COPULAS.isdisjoint(value) for value in values)
    return left[:start] if is_short and start + end >= 2 else None
