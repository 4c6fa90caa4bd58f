"""Text as search terms: the same for atoms and queries, in any script."""

import re
import unicodedata
from functools import lru_cache
from itertools import takewhile
from operator import eq

import Stemmer

JOINERS = "._/-:+#@"  # what holds an identifier or a path together
_MAX_TERM = 200
# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han and (for its particles) Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
)
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"  # \w lacks the vowel signs of Indic scripts
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_LETTER}++(?:[./\-:@]{{1,2}}{_LETTER}++)*(?:\+\+|#)?")
_PLAIN_TOKEN = re.compile(r"\w++(?:[./\-:@]{1,2}\w++)*(?:\+\+|#)?", re.ASCII)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_BOUNDARY = re.compile(r"[._/\-:@]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_IDENTIFIER = re.compile(r"_|[a-z][A-Z][a-z]|[A-Za-z]{2}[./:@]+\w|[A-Za-z]-?\d|\d[.:]\d+[.:]\d").search
_SEGMENT = re.compile("[/:@]+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_UNDECOMPOSED = str.maketrans("øđłıØĐŁ", "odliODL")
_ENGLISH, _RUSSIAN = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("russian", 0)

STOP_WORDS = frozenset(
    """a about an and any are as at be been being but by can could did do does for from had has have he her
    him his how i if in into is it its me my of on or our s she should so t than that the their them then
    there these they this those to us was we were what when where which who whom whose why will with would
    you your""".split()  # noqa: SIM905
)


def terms(text: str) -> list[str]:
    """Stems, with an identifier both whole and in parts, and unspaced scripts by character and pair."""
    return [term for token in tokens(text) for term in expand(token)]


def tokens(text: str) -> list[str]:
    """The words as they are written, less their accents."""
    if text.isascii():
        return _PLAIN_TOKEN.findall(text)
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).translate(_UNDECOMPOSED)
    return _TOKEN.findall(unicodedata.normalize("NFC", bare))


def expand(token: str) -> tuple[str, ...]:
    """One word's terms: the whole, then its parts. None for a stop word."""
    return (_remembered if len(token) < 40 else _expand)(token)


def identifiers(text: str) -> set[str]:
    """The terms that only an exact match satisfies: `retry_count`, `getUser`, `app.py`, `E1101`, `PAY-42`."""
    found = [token for token in tokens(text) if len(token) > 3 and _IDENTIFIER(token) and token != "and/or"]
    return {_stem(name) for token in found for name in (token.casefold()[:_MAX_TERM], *_inner_names(token))}


def common_ends(left: list[str], right: list[str]) -> tuple[int, int]:
    """How many words two texts share at their start, and then at their end."""
    start = sum(takewhile(bool, map(eq, left, right)))
    return start, sum(takewhile(bool, map(eq, reversed(left[start:]), reversed(right[start:]))))


def _expand(token: str) -> tuple[str, ...]:
    if _IS_UNSPACED(token):
        return (*token, *(token[at : at + 2] for at in range(len(token) - 1)))
    whole = token.casefold()[:_MAX_TERM]
    parts = [part.casefold()[:_MAX_TERM] for part in _BOUNDARY.split(token) if part]
    if parts == [whole]:
        # "US" and "IT" are names, though "us" and "it" are not.
        return () if whole in STOP_WORDS and not (len(token) > 1 and token.isupper()) else (_stem(whole),)
    inner = [_stem(name) for name in _inner_names(token) if name != whole]
    return (_stem(whole), *inner, *(_stem(part) for part in parts if part not in STOP_WORDS))


def _inner_names(token: str) -> list[str]:
    """`app.py` in `src/app.py:88`, and `user_id` in `orders.user_id`."""
    segments = _SEGMENT.split(token)
    names = dict.fromkeys([*segments, *(name for segment in segments for name in segment.split("."))])
    return [name.casefold()[:_MAX_TERM] for name in names if _IDENTIFIER(name)]


_remembered = lru_cache(maxsize=8_192)(_expand)


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    return str((_RUSSIAN if "а" <= word[0] <= "я" else _ENGLISH).stemWord(word))
