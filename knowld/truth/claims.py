"""Read a text as clauses of words, each marked with its place in the claim and the kind of value it is."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import Stemmer

from knowld.truth import words

Zone = Literal["subject", "predicate", "condition"]
MAX_CLAUSE = 400

_HAN = "\u3040-\u309f\u3400-\u9fff\u0e00-\u0e7f"  # written without spaces, so read a character at a time
_LETTER = rf"[^\s!-/:-@\[-`{{-~\u2010-\u206f«»¿¡।\u3000-\u30ff\uac00-\ud7af{_HAN}]"
_UNSPACED_WORDS = sorted(
    (w for s in vars(words).values() if isinstance(s, frozenset | dict) for w in s if w[0] >= "\u3040"),
    key=lambda word: (-len(word), word),
)
_TOKEN = re.compile(
    r"`[^`\n]+`"
    r"|\d+(?:[.,:]\d+)*(?=-[a-z]{3}|(?!fa)[a-zA-Z]{1,3}\b)"  # the number of 14-day or 200ms
    rf"|[$#/.~_-]{{0,2}}{_LETTER}+(?:(?:[-_./:@+]{{1,3}}|,(?=\d)){_LETTER}+)*[+#]*"
    rf"|[:=%?,—]|{'|'.join(_UNSPACED_WORDS)}"
    rf"|[\u30a0-\u30ff]+|[\uac00-\ud7af]+?(?=[는은을를]?\b)|[{_HAN}]"
)
_SENTENCE_END = re.compile(
    r"(?<=[^\s.]{2}[.!?])(?<!\b[A-Z][a-z]\.)(?<!\.[A-Z]\.)"  # not after J., St. or F.C.
    r"\s+(?![a-z]+ (?!is|are))|[;。\n]|(?<=[a-z]): (?=run |use |see )"
)
_REASON = re.compile(
    r",? (?:because|since|so that|so|due to|to (?:avoid|reduce|prevent|save|cut)"
    r"|after the|as of(?! today)) .*"
)
_PHRASES = {
    "no longer": "now not",
    "n't": " not",
    "n’t": " not",
    "can't": "cannot",
    "in progress": "in-progress",
    "up to": "limit",
    "at most": "limit",
    "at least": "minimum",
    "or later": "minimum",
    "or newer": "minimum",
    "time out": "timeout",
    "times out": "timeout",
    "from now on": "now",
    "going forward": "now",
    "as of today": "now",
    "used to be": "was",
    "plan to": "might",
    "plans to": "might",
    "on call": "on-call",
    "is responsible for": "owns",
    "is in charge of": "owns",
    "need to": "must",
    "needs to": "must",
    "have to": "must",
    "has to": "must",
    "as well": "also",
    "больше не": "теперь не",
    "nicht mehr": "jetzt nicht",
    "ya no": "ahora no",
    "不再": "现在不",
}
_PHRASE = re.compile("|".join(rf"{p}\b" if p.isascii() else p for p in _PHRASES), re.IGNORECASE)
_CHANGED = "|".join(sorted(words.CHANGE_VERBS))
_OLD = r"(?P<old>(?:the )?[^\s,()]+(?: (?!to |for |in |on |as |and |with |now |last )[^\s,()]+){0,2})"
# Ways to name the value that no longer holds, each with what is left of the sentence without it.
_GIVING_UP = [
    (re.compile(pattern, re.IGNORECASE), rest)
    for pattern, rest in (
        (rf"(\b(?:{_CHANGED})\b.{{0,60}}?) from {_OLD}(?= to )", r"\1"),
        (rf"\b(?:replaced|swapped) {_OLD} (?:with|by|for)\b", "switched to"),
        (rf"^{_OLD} (?:was|were|is|has been|have been) (?:replaced|superseded) (?:with|by)\b", "switched to"),
        (rf"^{_OLD} (?:was|were|is|has been|have been) (?:removed|dropped|retired|gone)$", ""),
        (rf"^(?:we )?(?:have )?(?:moved|migrated|switched) (?:off|away from) {_OLD}$", ""),
        (rf"^(?:we )?(?:have )?(?:dropped|removed|retired|cancell?ed|stopped using|now not use) {_OLD}$", ""),
        (r"已?从(?P<old>[^从]{1,30}?)(?=迁移到|切换到)", ""),
        (r"^(\S+(?: \S+)?) (?:replaces|replaced|has replaced|supersedes) " + _OLD, r"switched to \1"),
        (rf",? \(?(?:instead of|rather than|replacing|up from|down from|вместо|statt) {_OLD}\)?", ""),
        (rf"(?:, | \(|^)(?:(?:now )?not|(?:it )?was|previously|formerly) {_OLD}(?:\)|$)", ""),
    )
]  # fmt: skip
_GIVING_UP_CUE = re.compile(
    r"from|repl|swap|supers|remov|drop|retir|gone|off|stop|inst|rath|not|was|ly |cancel|从|вместо|statt"
)
_NEW_CLAUSE = ("that", "which", "and", "when", "if", "before", "after", "until")
_ARTICLES = ("the", "a", "an")
_PERFECT = re.compile(rf"\bha(?:s|ve) (?=(?:been )?(?:{_CHANGED})\b)")
_NOUN = re.compile(r"(?:ion|ment|er|or|ency|encie|age)s?$")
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
    Family(frozenset(members.split()), frozenset(map(key_of, about.split())), line in words.LOOSE_FAMILIES)
    for line in words.FAMILIES + words.LOOSE_FAMILIES
    for about, members in [line.split(":")]
]
_QUALIFIERS = {word: str(n) for n, line in enumerate(words.QUALIFIERS) for word in line.split()}
_VERB_FORMS = words.ONE_VERBS | words.KIND_VERBS | words.MANY_VERBS
VERBS = keys(_VERB_FORMS)
_GRAMMAR = words.FILLER | words.COPULAS | words.PREPOSITIONS | words.CONDITIONS | words.NEGATIONS | words.NOW
_GRAMMAR |= words.ADDITIONS | words.CHANGE_VERBS | {",", "?", "must", "should", "may", "can"}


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

    @property
    def frame(self) -> tuple[str, str]:
        return self.verb, self.preposition

    @property
    def is_setting(self) -> bool:
        """It is what the subject is, or has been changed to."""
        return self.verb in ("be", "change") and self.zone == "predicate" and self.preposition in ("", "to")


@dataclass(slots=True)
class Clause:
    words: list[Word]
    tokens: frozenset[str]
    given_up: frozenset[str]  # keys of the value that it says no longer holds
    past: bool
    indefinite: bool  # about some thing of a kind, and not the one thing
    keys: frozenset[str] = field(init=False)
    negated: bool = field(init=False)
    announces: bool = field(init=False)  # says that something has changed

    def __post_init__(self) -> None:
        self.keys = frozenset(word.key for word in self.words)
        self.negated = not self.tokens.isdisjoint(words.NEGATIONS)
        changed = any("to" in self.tokens or not verb.isascii() for verb in self.tokens & words.CHANGE_VERBS)
        self.announces = bool(self.given_up or self.tokens & words.NOW or changed)

    @property
    def is_history(self) -> bool:
        return self.past and not self.announces

    @property
    def binding(self) -> bool:
        return "must" in self.tokens or "should" in self.tokens

    @property
    def subject(self) -> list[Word]:
        return [word for word in self.words if word.zone == "subject"]


def sentences(text: str) -> list[str]:
    parts = _SENTENCE_END.split(unicodedata.normalize("NFKC", text))
    return [sentence for part in parts if (sentence := " ".join(part.split()).strip(".!*- "))]


@lru_cache(maxsize=2048)
def read(sentence: str) -> Clause:
    text = _PHRASE.sub(lambda found: _PHRASES.get(found[0].lower(), found[0]), _REASON.sub("", sentence))
    given_up: frozenset[str] = frozenset()
    if _GIVING_UP_CUE.search(text.lower()):
        for pattern, rest in _GIVING_UP:
            if found := pattern.search(text):
                given_up |= {word.key for word in _place(_TOKEN.findall(found["old"]))[0]}
                text = pattern.sub(rest, text, count=1)
    tokens = _TOKEN.findall(_PERFECT.sub("", text))
    if len(tokens) > 1 and tokens[0].lower() in words.LEAD_INS and tokens[1] in ":,—":
        tokens = [*tokens[2:], "now"]
    # "Port: 80" gives a value, but "Gotcha: Postgres runs in Docker" only labels a sentence.
    tokens = [t for at, t in enumerate(tokens) if t not in ":—" or not _is_sentence(tokens[at + 1 :])]
    placed, past = _place(tokens)
    indefinite = (
        bool(tokens)
        and tokens[0].lower() in words.INDEFINITE
        and not {"limit", "minimum", "must"} & {*tokens}
    )
    return Clause(placed, frozenset(map(str.lower, tokens)), given_up, past, indefinite)


@lru_cache(maxsize=8192)
def _look_up(token: str) -> tuple[str, str, str, frozenset[Family], str]:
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
def _is_verb(text: str) -> bool:
    return key_of(text) in VERBS and (text.removesuffix("s") in _VERB_FORMS or not _NOUN.search(text))


def _is_sentence(tokens: list[str]) -> bool:
    return len(tokens) > 4 or any(t in words.COPULAS or _is_verb(t) for t in tokens[1:-1])


def _find_verb(lower: list[str]) -> int:
    """Where the subject ends. Many verbs are nouns too, so the surest signs are tried first."""
    for at, token in enumerate(lower):
        if token in words.COPULAS or token in words.AUXILIARIES or token in words.CHANGE_VERBS:
            return at
        if token in _NEW_CLAUSE and any(map(_is_verb, lower[1:at])):
            break
    for at, token in enumerate(lower):
        if _is_verb(token) and (
            lower[at - 1] not in _ARTICLES if at else key_of(token) in keys(words.USE_VERBS)
        ):
            return at
        if at and (token in words.PREPOSITIONS and _is_verb(lower[0])):  # an instruction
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


def _place(tokens: list[str]) -> tuple[list[Word], bool]:
    """The words that carry meaning, and whether they tell of the past."""
    lower = [token.lower() for token in tokens]
    verb_at = _find_verb(lower)
    placed: list[Word] = []
    verb = preposition = follows = condition = ""
    for at, token in enumerate(tokens):
        text = lower[at]
        if text in words.UNITS and _add_unit(placed, text, lower[max(0, at - 2) : at], follows):
            continue
        # A phrase such as "for uploads" ends at the next verb or preposition; "when ..." runs to a comma.
        outlasting = condition if condition in ("when", "whenever", "if", "unless") and text != "," else ""
        if text in _GRAMMAR and not (at and len(token) < 3 and token.isascii() and token.isupper()):
            if text in words.TOPIC_MARKS:
                verb, preposition = next((key_of(t) for t in lower[at:] if _is_verb(t)), "be"), ""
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
        word = Word(*_look_up(text if at == 0 and token.istitle() and token.isalpha() else token))
        word.verb, word.preposition, word.follows = verb, preposition, follows
        if word.kind == "number" and (follows in keys(words.LABELS) or text[0] == "v") and verb != "be":
            word.qualifies = follows if text[0] != "v" else "version" if at < verb_at else ""
        elif at > verb_at and follows and placed[-1].kind:
            word.qualifies = "" if placed[-1].families else word.qualifies  # the "ci" of "npm ci"
        elif not word.kind and _is_verb(text):
            noun = preposition or (lower[at - 1] in _ARTICLES and verb != "be")
            if at in (0, verb_at) or (at > verb_at and not noun):
                verb, preposition, condition = word.key, "", outlasting
        word.zone = "condition" if condition else "predicate" if at >= verb_at else "subject"
        placed.append(word)
        follows = word.key
    acted = verb_at < len(lower) and lower[verb_at].endswith("ed") and lower[verb_at] != "need"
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
