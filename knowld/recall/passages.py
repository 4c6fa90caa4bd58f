"""The parts of a prompt that are worth asking memory about: its requests, and the errors pasted into it."""

import re
from typing import Literal, NamedTuple

from knowld.recall.question import ASKING
from knowld.words import STOP_WORDS, terms

_EDGE = 6_000  # characters read from each end: people write before and after what they paste
_MAX_SENTENCE = 240
_MAX_ERRORS = 4
CHATTER = ASKING.union(
    terms("""
    hi hey hello morning afternoon thanks thank cheers sorry okay yes yeah yep no nope not hmm um uh oh ugh
    lol btw anyway well great good nice cool fine perfect awesome weird sure maybe probably actually quick
    quickly go going ahead continue proceed look take see think thought idea help try trying tried make let
    lets keep happening done doing got give show explain remind remember forget forgot wonder question ask
    asked said talk bit little lot anything everything nothing someone else all some more one first next
    last then before after today yesterday tomorrow back still already yet up out over off too very only
    even other same ll ve re m d don doesn didn isn can won wrong right mean meant check fix add write work
    working stuff am because while understand handle find tip advice sense touch say guess short answer
    rather
    """)
)
_WH = r"(?:wh(?:at|ich|ere|en|o|y)|how)\b"
_ASKS = re.compile(_WH, re.IGNORECASE)
_SENTENCE_END = re.compile(
    rf"(?i)(?<=[.!?])\s+|(?<=[。？！])|\s[-–—]\s|: (?={_WH})| (?=(?:before|because|since|so that|so) i\b)"
)
_QUESTION = re.compile(
    r"(?i)[?？]|(?:^\W*|, |\b(?:so|but|and) )(?:what|where|why|how)\b"
    rf"|{_WH}(?: \w+){{0,3}} (?:do|does|did|should|can) (?:we|i)\b"
    r"|\b(?:remind me|tell me (?:about|wh|how)|wonder|not sure|question|to (?:know|understand)"
    r"|(?:can't|don't) (?:remember|recall))"
)
_REQUEST = re.compile(
    r"(?i)\b(?:please|let's|(?:i|we)(?: (?:need|want|have to|should|must)|'d (?:like|love)"
    r"|(?:'m| am) (?:about|going) to))\b"
    r"|^\W*(?:\w+,? ){0,2}?(?:add|fix|write|implement|make|create|change|update|run|set|use|deploy|remove"
    r"|build|go|put|move|switch|refactor|commit|bump|install|delete|push|store|send|rename|upgrade|ship)\b"
)
_REFERS_BACK = re.compile(r"\b(?:it|them|that|this|those)\b")
_MACHINE_MADE = re.compile(
    r"^\s*(?:[\[{<>$+|/=@]|\d[\d:./T-]{4}|at \S+ ?\(|File \"|Traceback|[\w.]*(?:[eE]rror|Exception)\S*:"
    r"|(?:npm|E|FAILED|FATAL|ERROR|WARN\w*|INFO|DEBUG) |fatal:|panic:|warning:)|^(?: {4}|\t)|[;{}]$"
)
_ERROR = re.compile(r"(?i)error|exception|fatal|fail|panic|denied|refused|warn|err!|cannot|timed out")
_LOG_NOISE = re.compile(r"\b(?:\d[\d:.,/TZ+-]{6,}|[0-9a-f-]{12,}\b|ERROR|WARN\w*|FATAL|FAILED)|[^\w\s./:-]")

Kind = Literal["question", "request", "remark", "error"]


class Passage(NamedTuple):
    text: str
    kind: Kind
    topic: frozenset[str]


def passages(prompt: str) -> list[Passage]:
    """In the prompt's order. Those with nothing but small talk are left out."""
    if len(prompt) > 2 * _EDGE:
        # Half a line of a log would pass for prose.
        prompt = prompt[:_EDGE].rsplit("\n", 1)[0] + "\n" + prompt[-_EDGE:].split("\n", 1)[-1]
    found: list[Passage] = []
    errors: dict[str, None] = {}
    fenced = False
    for line in prompt.splitlines():
        if line.lstrip().startswith("```"):
            fenced = not fenced
        elif not fenced and _is_prose(line):
            found += [_sentence(text[-_MAX_SENTENCE:]) for text in _SENTENCE_END.split(line) if text]
        elif _ERROR.search(line := line[:_MAX_SENTENCE]):
            errors[" ".join(_LOG_NOISE.sub(" ", line).split())] = None
    # The cause is usually the first error or the last.
    ends = list(errors)
    ends = ends if len(ends) <= _MAX_ERRORS else ends[: _MAX_ERRORS // 2] + ends[-_MAX_ERRORS // 2 :]
    found += [Passage(text, "error", frozenset(terms(text)) - CHATTER) for text in ends]
    return _with_antecedents([passage for passage in found if passage.topic])


def _with_antecedents(found: list[Passage]) -> list[Passage]:
    """A question such as "Can I delete it?" means little without the sentence before it."""
    joined = found[:1]
    for passage in found[1:]:
        before = joined[-1]
        leans = passage.kind == "question" and len(passage.topic) <= 3 and _REFERS_BACK.search(passage.text)
        if leans and before.kind != "question" and len(before.text) + len(passage.text) < _MAX_SENTENCE:
            joined[-1] = Passage(f"{before.text} {passage.text}", "question", before.topic | passage.topic)
        else:
            joined.append(passage)
    return joined


def _is_prose(line: str) -> bool:
    if _MACHINE_MADE.search(line[:80] + line[80:][-1:]):
        return line.rstrip().endswith("?")
    words = line[:400].split()
    plain = sum(word.strip(".,?!:()\"'").replace("'", "").isalpha() for word in words)
    return not line.isascii() or 2 * plain >= len(words) or not STOP_WORDS.isdisjoint(words)


def _sentence(text: str) -> Passage:
    topic = frozenset(terms(text)) - CHATTER
    kind: Kind = "question" if _QUESTION.search(text) else "request" if _REQUEST.search(text) else "remark"
    return Passage(_without_preamble(text), kind, topic)


def _without_preamble(text: str) -> str:
    """From "Anyway, can you remind me how we deploy?" the model should read "how we deploy?"."""
    words, start = text.split(), -9
    for at, word in enumerate(words):
        if _ASKS.match(word):
            start = at
        elif not CHATTER.issuperset(terms(word)):
            return " ".join(words[start if at - start < 7 else at if at > 2 else 0 :])
    return text
