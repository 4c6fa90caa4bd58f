"""One word: its key, the kind of value it is, and what can stand in for it."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import Stemmer

from knowld.truth import kinds, words

Zone = Literal["subject", "predicate", "condition"]
_NOUN = re.compile(r"(?:ion|ment|er|or|ency|encie|age|nes)s?$")
_TICKET = re.compile(r"#\d+|(?!sha|aes|rsa|iso|utf|gpt)[a-z]{2,6}-\d{2,5}")
_REGION = re.compile(r"[a-z]{2,8}-(?:north|south|east|west|central)[a-z]*-?\d")
_IDENTIFIER = re.compile(r"[\d_./:@+#$~\u30a0-\u30ff]")  # katakana spells foreign names
_NUMBER = re.compile(r"[$€£~]?v?\d[\d.,:/x-]*\+?")
_ENGLISH, _RUSSIAN = Stemmer.Stemmer("english"), Stemmer.Stemmer("russian")


def _stem(word: str) -> str:
    word = words.SYNONYMS.get(word, word)
    stem: str = (_ENGLISH if word.isascii() else _RUSSIAN).stemWord(word) if word.isalpha() else word
    return stem


_SAME = {_stem(w) if w not in words.SYNONYMS else _ENGLISH.stemWord(w): _stem(w) for w in words.SYNONYMS}


def key_of(word: str) -> str:
    stem = _stem(word)
    return _SAME.get(stem, stem)


@cache
def keys(vocabulary: frozenset[str]) -> frozenset[str]:
    return frozenset(map(key_of, vocabulary))


class Family(NamedTuple):
    members: frozenset[str]
    described_by: frozenset[str]
    loose: bool


_FAMILIES = [
    Family(frozenset(members.split()), frozenset(map(key_of, about.split())), line in kinds.LOOSE_FAMILIES)
    for line in kinds.FAMILIES + kinds.LOOSE_FAMILIES
    for about, members in [line.split(":")]
]
_QUALIFIERS = {word: str(n) for n, line in enumerate(kinds.QUALIFIERS) for word in line.split()}
_VERB_FORMS = words.ONE_VERBS | words.KIND_VERBS | words.MANY_VERBS
VERBS = keys(_VERB_FORMS)


@dataclass(slots=True)
class Word:
    key: str
    text: str
    kind: str  # "" for a plain word, "name", or a kind of quantity
    families: frozenset[Family]
    qualifies: str  # what it chooses among, such as environments or shards
    zone: Zone = "subject"
    verb: str = ""  # the verb that governs it: a key, "be" or "change"
    preposition: str = ""
    follows: str = ""  # the key of the word just before it
    is_noun: bool = False  # by its place, whatever else the word can be

    @property
    def frame(self) -> tuple[str, str]:
        return self.verb, self.preposition

    @property
    def is_verb(self) -> bool:
        """As against "the export screen" and "the settings page"."""
        return self.key in VERBS and not (self.kind or self.is_noun)

    @property
    def is_setting(self) -> bool:
        """It is what the subject is, or has been changed to."""
        return self.verb in ("be", "change") and self.zone == "predicate" and self.preposition in ("", "to")


def is_scattered(phrase: list[Word]) -> bool:
    """Other words stand between these."""
    return any(word.follows != before.key for before, word in pairwise(phrase))


@lru_cache(maxsize=8192)
def look_up(token: str) -> tuple[str, str, str, frozenset[Family], str]:
    text = token.lower().strip("`")
    number = words.NUMBERS.get(text, text)
    if _NUMBER.fullmatch(number):
        kind = "clock" if ":" in text else "money" if text[0] in "$€£" else "number"
        return number.replace(",", "").lstrip("v~"), text, kind, frozenset(), ""
    if text in words.PERIODS:
        return f"{words.PERIODS[text]:g} period", text, "period", frozenset(), ""
    if _TICKET.fullmatch(text):
        return text, text, "name", frozenset(), "ticket"
    if _REGION.fullmatch(text):
        return text, text, "name", frozenset([Family(frozenset(), frozenset(["region"]), loose=True)]), ""
    head = words.SYNONYMS.get(first := text.partition(" ")[0], first)
    families = frozenset(f for f in _FAMILIES if head in f.members or head.removesuffix("s") in f.members)
    named = families or token != text or _IDENTIFIER.search(text)
    return key_of(text), text, "name" if named else "", families, _QUALIFIERS.get(head, "")


@lru_cache(maxsize=8192)
def is_verb(text: str) -> bool:
    return key_of(text) in VERBS and (text.removesuffix("s") in _VERB_FORMS or not _NOUN.search(text))
