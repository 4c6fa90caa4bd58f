"""Rivals that only a question shows: rows that repeat it in the same words, then answer differently."""

from itertools import combinations

from knowld.atoms import Atom
from knowld.recall.question import Hit, Question
from knowld.recall.rivals import may_override
from knowld.recall.scoring import standing
from knowld.words import terms, tokens

_ROWS = 5
_AS_GOOD = 0.75  # of the better row's score
_MAX_TEXT = 300
_MAX_VALUE = 8  # words
_STARTS_A_VALUE = frozenset(("is", "are", "was", "were"))


def newest_first(question: Question, hits: list[Hit]) -> tuple[list[Hit], list[tuple[Atom, Atom]]]:
    """The rows with twins swapped, and the (older, newer) twins that can't both hold.

    Putting the newer first costs nothing if both are true, but calling one outdated needs the judge's word.
    """
    hits, suspected = list(hits), []
    close = [hit for hit in hits[:_ROWS] if hit.score >= _AS_GOOD * hits[0].score]
    for pair in combinations(close, 2):
        older, newer = sorted(pair, key=lambda hit: hit.atom.valid_from)
        frame = _frame(question, older.atom.content, newer.atom.content)
        if not (frame or _frame(question, older.atom.title, newer.atom.title)):
            continue
        if older.atom.valid_from == newer.atom.valid_from:
            continue
        first, second = (older, newer) if not may_override(newer.atom, older.atom) else (newer, older)
        if hits.index(first) > hits.index(second) and standing(first.atom) >= standing(second.atom):
            hits.remove(first)
            hits.insert(hits.index(second), first)
            first.weak &= second.weak
        if frame and question.disagree and not (older.weak or newer.weak):
            verdict = question.disagree(older.atom, newer.atom)
            if verdict or (verdict is None and frame in _STARTS_A_VALUE):
                suspected.append((older.atom, newer.atom))
    return hits, suspected


def _frame(question: Question, one: str, other: str) -> str:
    """If the texts differ in one place, which the question leaves open: the word before that place."""
    if len(one) > _MAX_TEXT or len(other) > _MAX_TEXT or (one[:6] != other[:6] and one[-6:] != other[-6:]):
        return ""
    left, right = tokens(one), tokens(other)
    start = _in_common(left, right)
    end = _in_common(left[start:][::-1], right[start:][::-1])
    values = [words[start : len(words) - end] for words in (left, right)]
    if any(len(value) > _MAX_VALUE or _STARTS_A_VALUE.intersection(value) for value in values):
        return ""
    asked = set(question.topic)
    shared = asked.intersection(terms(" ".join(left[:start] + left[len(left) - end :])))
    picks_one = (asked - shared) & (set(terms(" ".join(values[0]))) ^ set(terms(" ".join(values[1]))))
    return "" if picks_one or 2 * len(shared) < len(asked) else (left[start - 1] if start else "^")


def _in_common(left: list[str], right: list[str]) -> int:
    return next(
        (at for at, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), min(len(left), len(right))
    )
