"""Give each word of a clause its place: subject, predicate or condition, and the verb that governs it."""

import re

from knowld.truth import words
from knowld.truth.lexicon import Word, is_verb, key_of, keys, look_up

_NEW_CLAUSE = ("that", "which", "and", "when", "if", "before", "after", "until")
_ALSO_NAMES = ("est", "mit")  # in capitals, like any word of two letters
_ARTICLES = ("the", "a", "an")
_BEFORE_NOUN = (*_ARTICLES, "for", "of", "our")
_BEFORE_PARTICIPLE = words.COPULAS | words.FILLER | words.NEGATIONS | words.NOW | {"has", "have", ","}
_GRAMMAR = words.FILLER | words.COPULAS | words.PREPOSITIONS | words.CONDITIONS | words.NEGATIONS | words.NOW
_GRAMMAR |= words.ADDITIONS | words.CHANGE_VERBS | {",", "?", "must", "should", "may", "can"}


def is_sentence(tokens: list[str]) -> bool:
    return len(tokens) > 4 or any(t in words.COPULAS or is_verb(t) for t in tokens[1:-1])


def _find_verb(lower: list[str]) -> int:
    """Where the subject ends. Many verbs are nouns too, so the surest signs are tried first."""
    for at, token in enumerate(lower):
        if token in words.COPULAS or token in words.AUXILIARIES or token in words.CHANGE_VERBS:
            return at
        if token in _NEW_CLAUSE and any(map(is_verb, lower[1:at])):
            break
    if lower[1:2] in (["back"], ["out"], ["up"], ["down"]) and lower[0].endswith("ed"):
        return 0
    for at, token in enumerate(lower):
        if at and lower[at - 1].isdigit() and token.endswith("ed"):  # after 5 failed logins
            continue
        if is_verb(token) and (
            lower[at - 1] not in _BEFORE_NOUN if at else key_of(token) in keys(words.USE_VERBS)
        ):
            return at
        if at and (token in words.PREPOSITIONS and is_verb(lower[0])):  # an instruction
            return at
        if at == 1 and token in _ARTICLES and lower[0].endswith("ed"):
            return 0
    if lower and lower[0].endswith("ed"):
        return 0
    for at, token in enumerate(lower[1:], 1):
        if token in words.PREPOSITIONS or token in words.PAST or token.endswith("ed"):
            return at
    inflected = (at for at, token in enumerate(lower[1:-1], 1) if token.isalpha() and token.endswith("s"))
    return next(inflected, len(lower) // 2)


def place(tokens: list[str]) -> tuple[list[Word], bool]:
    """The words that carry meaning, and whether they tell of the past."""
    lower = [token.lower() for token in tokens]
    verb_at = _find_verb(lower)
    opens_with_subject = 0 < verb_at < len(lower) and lower[verb_at] not in words.PREPOSITIONS
    placed: list[Word] = []
    verb = preposition = follows = condition = ""
    for at, token in enumerate(tokens):
        text = lower[at]
        if text in words.UNITS and _add_unit(placed, text, lower[max(0, at - 2) : at], follows):
            continue
        # A phrase such as "for uploads" ends at the next verb or preposition; "when ..." runs to a comma.
        outlasting = condition if condition in ("when", "whenever", "if", "unless") and text != "," else ""
        acronym = at and (len(token) < 3 or text in _ALSO_NAMES) and token.isascii() and token.isupper()
        if text in _GRAMMAR and not acronym:
            if text in words.TOPIC_MARKS:
                verb, preposition = next((key_of(t) for t in lower[at:] if is_verb(t)), "be"), ""
            elif text in words.COPULAS or text in words.CHANGE_VERBS:
                verb, preposition, condition = "be" if text in words.COPULAS else "change", "", outlasting
            elif text in words.PREPOSITIONS or text in words.CONDITIONS:
                preposition, condition = text, outlasting or (text if text in words.CONDITIONS else "")
            elif text == "of":
                preposition = text
            elif text == ",":
                condition = ""
            follows = ""
            continue
        word = Word(*look_up(text if at == 0 and token.istitle() and token.isalpha() else token))
        word.verb, word.preposition, word.follows = verb, preposition, follows
        if word.kind == "number" and (follows in keys(words.LABELS) or text[0] == "v") and verb != "be":
            word.qualifies = follows if text[0] != "v" else "version" if at < verb_at else ""
        elif at > verb_at and follows and placed[-1].kind:
            word.qualifies = "" if placed[-1].families else word.qualifies  # the "ci" of "npm ci"
        elif not word.kind and is_verb(text):
            noun = preposition or (lower[at - 1] in _ARTICLES and verb != "be")
            if at in (0, verb_at) or (at > verb_at and not noun):
                verb, preposition, condition = word.key, "", outlasting
        in_subject = at < verb_at and opens_with_subject
        in_phrase = at != verb_at and (word.preposition not in ("", "to") or lower[at - 1] in _BEFORE_NOUN)
        word.is_noun = (in_subject or in_phrase) and not text.endswith("ed")
        word.zone = "condition" if condition else "predicate" if at >= verb_at else "subject"
        placed.append(word)
        follows = word.key
    acted = verb_at < len(lower) and lower[verb_at].endswith("ed") and lower[verb_at] != "need"
    # With a noun that is also a verb before it: "the test run passed the check".
    acted |= any(
        word.endswith("ed") and after in _ARTICLES and before not in _BEFORE_PARTICIPLE and word != "need"
        for before, word, after in zip(lower, lower[1:], lower[2:], strict=False)
    )
    return placed, acted or not words.PAST.isdisjoint(lower)


def _add_unit(placed: list[Word], unit: str, before: list[str], follows: str) -> bool:
    """Fold a unit into its number, so that 60 minutes and 1 hour are one value."""
    kind, size = words.UNITS[unit]
    if kind == "time" and before[-1:] == ["every"]:
        placed.append(Word(f"{size:g} period", unit, "period", frozenset(), "", "predicate"))
        return True
    if not follows or placed[-1].kind not in ("number", "clock"):
        return False
    number = placed[-1]
    number.kind, number.qualifies = "period" if before[0] == "every" else kind, ""
    amount = (
        f"{float(number.key) * size:g}"
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", number.key)
        else number.key + unit
    )
    number.key = f"{amount} {number.kind}"
    if number.zone == "condition" and number.preposition == "for":
        number.zone = "predicate"
    return True
