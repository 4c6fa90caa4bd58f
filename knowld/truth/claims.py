"""Read a text as clauses: their words, whether they deny or announce something, and what they give up."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

from knowld.atoms import Atom
from knowld.truth import words
from knowld.truth.grammar import is_sentence, place
from knowld.truth.lexicon import Word, keys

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
    r"|\b[a-z]++://(?!\S)"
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
    r"|after the|as of(?! today| this)) .*"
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
    "as of this sprint": "now",
    "as of this week": "now",
    "is down to": "was reduced to",
    "are down to": "were reduced to",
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
    "is limited to": "limit is",
    "are limited to": "limit is",
    "once a": "every",
    "once per": "every",
    "these days": "now",
    "is off": "is disabled",
    "is on in": "is enabled in",
    "is on by": "is enabled by",
    "is on for": "is enabled for",
    "across the": "in the",
    "throughout the": "in the",
    "turned on": "enabled",
    "turned off": "disabled",
    "switched on": "enabled",
    "switched off": "disabled",
    "niet meer": "now not",
    "works with": "supports",
    "work with": "support",
    "listens to": "consumes",
    "больше не": "теперь не",
    "nicht mehr": "jetzt nicht",
    "ya no": "ahora no",
    "不再": "现在不",
}
_PHRASE = re.compile("|".join(rf"{p}\b" if p.isascii() else p for p in _PHRASES), re.IGNORECASE)
_CHANGED = "|".join(sorted(words.CHANGE_VERBS))
_OLD = r"(?P<old>(?:the )?[^\s,()]+(?: (?!to |for |in |on |as |and |with |now |last )[^\s,()]+){0,2})"
_REPLACES = "(?:has )?(?:replace[sd]|supersedes)"
_INSTEAD = "(?:instead of|in place of|rather than|replacing|up from|down from|вместо|statt)"
# Ways to name the value that no longer holds, each with what is left of the sentence without it.
_GIVING_UP = [
    (re.compile(pattern, re.IGNORECASE), rest)
    for pattern, rest in (
        (rf"(\b(?:{_CHANGED})\b.{{0,60}}?) from {_OLD}(?= to )", r"\1"),
        (rf"^(?!we |i )(\S+(?: \S+)??) {_REPLACES} (?!by |with )(?>{_OLD})(?! with )", r"switched to \1"),
        (rf"^(?:we )?dropped {_OLD} and (?:now )?use\b", "switched to"),
        (rf"\b(?:replaced|swapped) {_OLD} (?:with|by|for)\b", "switched to"),
        (rf"^{_OLD} (?:was|were|is|has been|have been) (?:replaced|superseded) (?:with|by)\b", "switched to"),
        (rf"^{_OLD} (?:was|were|is|has been|have been) (?:removed|dropped|retired|gone)$", ""),
        (rf"^(?:we )?(?:have )?(?:moved|migrated|switched) (?:off|away from) {_OLD}$", ""),
        (rf"^(?:we )?(?:have )?(?:dropped|removed|retired|cancell?ed|stopped using|now not use) {_OLD}$", ""),
        (rf"\b(?:перешли со?|(?:migr|cambi|pas|mud)amos de) {_OLD} (?:на|a|para)\b", "switched to"),
        (r"已?从(?P<old>[^从]{1,30}?)(?=迁移到|切换到)", ""),
        (rf",? \(?{_INSTEAD} {_OLD}\)?", ""),
        (rf"(?:, | \(|^)(?:(?:now )?not|(?:it )?was|previously|formerly) {_OLD}(?:\)|$)", ""),
    )
]  # fmt: skip
_GIVING_UP_CUE = re.compile(
    r"from|repl|swap|supers|remov|drop|retir|gone|off|stop|inst|place|rath|not|was|ly |cancel"
    r"|从|вместо|перешли|statt|amos de"
)
_PERFECT = re.compile(rf"\bha(?:s|ve) (?=(?:been )?(?:{_CHANGED})\b)")


@dataclass(slots=True)
class Clause:
    words: list[Word]
    tokens: frozenset[str]
    given_up: frozenset[str]  # keys of the value that it says no longer holds
    past: bool
    indefinite: bool  # about some thing of a kind, and not the one thing
    reason: str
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
    def is_one_of_several(self) -> bool:
        """To record at 30 fps may leave room for 60, but to record at up to 30 does not."""
        offers = not self.tokens.isdisjoint(words.CHOICES) or {"one", "of"} <= self.tokens
        bounded = self.negated or not self.keys.isdisjoint(keys(words.BOUNDS))
        return offers and not bounded

    @property
    def binding(self) -> bool:
        return "must" in self.tokens or "should" in self.tokens

    @property
    def subject(self) -> list[Word]:
        return [word for word in self.words if word.zone == "subject"]


def sentences(text: str) -> list[str]:
    parts = _SENTENCE_END.split(unicodedata.normalize("NFKC", text))
    return [sentence for part in parts if (sentence := " ".join(part.split()).strip(".!*- "))]


def own_title(atom: Atom) -> str:
    return "" if atom.text == atom.content else atom.title[:MAX_CLAUSE]


def split(text: str) -> list[str]:
    return _TOKEN.findall(text)


@lru_cache(maxsize=512)
def read(sentence: str) -> Clause:
    claim = _REASON.sub("", sentence)
    text = _PHRASE.sub(lambda found: _PHRASES.get(found[0].lower(), found[0]), claim)
    given_up: frozenset[str] = frozenset()
    if _GIVING_UP_CUE.search(text.lower()):
        for pattern, rest in _GIVING_UP:
            if found := pattern.search(text):
                given_up |= {word.key for word in place(split(found["old"]))[0]}
                text = pattern.sub(rest, text, count=1)
    tokens = split(_PERFECT.sub("", text))
    if len(tokens) > 1 and tokens[0].lower() in words.LEAD_INS and tokens[1] in ":,—":
        tokens = [*tokens[2:], "now"]
    # "Port: 80" gives a value, but "Gotcha: Postgres runs in Docker" only labels a sentence.
    tokens = [t for at, t in enumerate(tokens) if t not in ":—" or not is_sentence(tokens[at + 1 :])]
    placed, past = place(tokens)
    indefinite = (
        bool(tokens)
        and tokens[0].lower() in words.INDEFINITE
        and not {"limit", "minimum", "must"} & {*tokens}
    )
    return Clause(
        placed, frozenset(map(str.lower, tokens)), given_up, past, indefinite, sentence[len(claim) :]
    )
