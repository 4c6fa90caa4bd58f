"""Architecture decision records, in Nygard's form or MADR's. Each is one decision."""

import os
import re
from contextlib import suppress
from urllib.parse import unquote

from knowld import clock
from knowld.atoms import MAX_TEXT, Status, shorten
from knowld.errors import Refused
from knowld.projects import Project
from knowld.transfer.instructions import Claim, cited_paths
from knowld.transfer.markdown import Document, Section
from knowld.transfer.sources import ADR_FOLDERS

_NUMBER = re.compile(r"(?:adr[-_ ]?)?0*(\d{1,9})\b|(?:adr[-_ ]?)?0*(\d{1,9})_", re.IGNORECASE)
_PARTS = {
    "status": r"status|statut|estado|state|статус|ステータス|状態|状态",
    "options": r"(?:considered )?(?:options|alternatives)(?: considered)?",
    "reasons": r"[ck]ontext.*|контекст|background|problem.*|.*drivers|rationale|背景|コンテキスト",
    "decision": r"(?:the )?d[eé]cisi[oó]ns?(?: outcome)?|decisão|entscheidung|решение|決定.*|决[定策].*",
    "rest": r"pros and cons.*|links|references",
}
_LABEL = re.compile(
    r"^[-*+|> ]*+(?:(?:status|date)[* ]*[:：|]|super[sc]ede(?:d[ _-]?by|s)\b"
    r"|.{0,30}\bthis (?:adr|decision|record) (?:is|was|has been) (?:now )?(?:super[sc]eded|deprecated)).*",
    re.IGNORECASE | re.MULTILINE,
)
_TABLE = re.compile(r"^\|(.*\bstatus\b.*)\n\|[-:| ]+\n\|(.*)(?!.*\n\|)", re.IGNORECASE | re.MULTILINE)
_UNCHOSEN = re.compile(r"~~[^~\n]*~~|^[-*] \[ \].*", re.MULTILINE)  # struck out, or a box left empty
_CLAUSE_START = r"(?:^|[^\w ]|\d|\b(?:later|now|then|since|but|and|is|been)|(?=superseded by)) *"
_WHOLLY = r"(?<!partially )(?<!partly )"
_REPLACED = _WHOLLY + r"(?:super[sc]e+ded|replaced)[ _-]?by|ersetzt durch|remplacée? par|reemplazad[oa] por"
_REPLACES = _WHOLLY + r"(?:super[sc]edes|replaces)"
_BLANK = r"[*: |]*(?:n/a|none|null|-?[ |]*$(?!\n*[-*\[]))"  # a template's field that was never filled in
_STATUSES: dict[Status, str] = {
    "superseded": rf"{_WHOLLY}super[sc]e+ded(?![ _-]?by)|(?:{_REPLACED})(?!{_BLANK})",
    "rejected": r"rejected|declined|withdrawn|abandoned|abgelehnt|rejetée?|却下"
    r"|not (?:accepted|approved|adopted)(?! yet)",
    "deprecated": r"deprecated|obsolete|veraltet|廃止|非推奨",
}
_ACCEPTED = r"(?<!not )(?<!not yet )(?<!be )\b(?:accepted|approved)"
_UNDECIDED = (
    r"\b(?:proposed|draft|pending|deferred|postponed|on hold|(?:in|under) (?:review|discussion)|yet)\b"
)
_FLAGS = re.IGNORECASE | re.MULTILINE


def claim(document: Document, project: Project | None) -> Claim | None:
    """None unless the document is such a record."""
    parts: dict[str, list[Section]] = {name: [] for name in (*_PARTS, "")}
    for section in document.sections:
        named = (
            name
            for heading in section.headings
            for name, cue in _PARTS.items()
            if re.fullmatch(cue, re.sub(r"^[\W\d]+", "", heading), _FLAGS)
        )
        parts[next(named, "")].append(section)
    texts = {name: _text(document, sections) for name, sections in parts.items()}
    preamble = _TABLE.sub(_as_labels, _text(document, document.sections[:2]))
    labels = [f"{name}: {value}" for name, value in document.fields.items()] + [preamble]
    # A heading can be a label too: "## Status: Accepted".
    labels += [name for section in document.sections for name in section.headings[-1:]]
    labelled = [match[0].lstrip("-*+|> ") for match in _LABEL.finditer("\n".join(labels))]
    standing = _UNCHOSEN.sub("", "\n".join([*labelled, texts["status"]])[:4_000])
    has_status = bool(texts["status"]) or any("status" in line.lower() for line in labelled)
    numbered, filed = (
        _number(document.path.name) is not None,
        document.path.parent.name.lower() in ADR_FOLDERS,
    )
    shaped = bool(parts["decision"] and parts["reasons"])
    if numbered + filed + has_status + shaped < 2:
        return None
    heading = next(
        (section.headings[0] for section in document.sections if section.headings), document.path.stem
    )
    if any(re.fullmatch(cue, heading, _FLAGS) for cue in _PARTS.values()):
        heading = document.fields.get("title", document.path.stem)
    title = re.sub(r"^(?:ADR[- ]?\d+\W*|\d+(?:[.:]| -) +)", "", heading, flags=_FLAGS) or heading
    others = _LABEL.sub("", _TABLE.sub(_as_labels, texts[""])).strip()
    content = "\n\n".join(filter(None, (texts["decision"], others))) or texts["reasons"] or title
    if re.search(_UNDECIDED, standing, _FLAGS) and not re.search(_ACCEPTED, standing, _FLAGS):
        content = f"Proposed, and not yet accepted.\n\n{content}"
    options = [
        block for section in parts["options"][:1] for block in section.blocks if block.type.endswith("_list")
    ]
    fields = {
        "title": shorten(title, 200),
        "category": "decision",
        "content": shorten(content, MAX_TEXT),
        "reasoning": shorten(texts["reasons"], MAX_TEXT) or None,
        "alternatives": [shorten(document.item(item), 1_000) for block in options for item in block.children][
            :100
        ],
        "affected_paths": cited_paths(document, project, content),
        "status": _status(standing),
    }
    if date := re.search(r"date\W*(\d{4}-\d\d-\d\d)", standing, _FLAGS):
        with suppress(Refused):
            fields["valid_from"] = min(clock.parse(f"{date[1]}T00:00", "date"), clock.now())
    return Claim("", 1, fields, _named(document, _REPLACED, standing), _named(document, _REPLACES, standing))


def _as_labels(table: re.Match[str]) -> str:
    """A table with a column for each field, as a line for each."""
    cells = zip(table[1].split("|"), table[2].split("|"), strict=False)
    return "\n".join(f"{name.strip()}: {value.strip()}" for name, value in cells if name.strip())


def _status(standing: str) -> Status:
    """Another record's title says nothing of this one, and nor does "Accepted; option B was rejected"."""
    words = re.sub(r"\[[^\[\]\n]*\]\([^()\n]*\)", "link", standing)
    where = _CLAUSE_START if re.search(_ACCEPTED, words, _FLAGS) else ""
    found = (status for status, cue in _STATUSES.items() if re.search(f"{where}(?:{cue})", words, _FLAGS))
    return next(found, "active")


def _text(document: Document, sections: list[Section]) -> str:
    """The first section's text, then the others' under their headings."""
    filled = [section for section in sections if section.blocks]
    return "\n\n".join(
        (f"{section.headings[-1]}:\n" if section is not sections[0] and section.headings[1:] else "")
        + document.text(*section.blocks)
        for section in filled
    )


def _number(name: str) -> int | None:
    return int(match[1] or match[2]) if (match := _NUMBER.match(name)) else None


def _named(document: Document, phrase: str, standing: str) -> list[str]:
    """The files named after the phrase, by link or else by number, from this record's folder."""
    found, folder = [], document.path.parent
    for rest in re.findall(rf"(?:{phrase})[*: ]*(?:\n+(?=[-*\[]))?(.{{0,400}})", standing, _FLAGS):
        siblings = sorted(name for name in os.listdir(folder) if name.endswith(document.path.suffix))
        links = [unquote(link) for link in re.findall(r"[^\s()<>\[\]#,\"']+", rest)]
        links = [name if (name := link.rpartition("/")[2]) in siblings else link for link in links]
        linked = [
            link for link in links if link.endswith(document.path.suffix) and os.path.isfile(folder / link)
        ]
        if not linked and (
            listed := re.match(r"\D{0,20}\d+(?:(?:,? and|,| &) (?:adr\W?|#)?\d+\b(?!-))*", rest, _FLAGS)
        ):
            numbered = {_number(name): name for name in reversed(siblings)}
            linked = [numbered[n] for n in map(int, re.findall(r"\d+", listed[0])) if n in numbered]
        found += linked
    return [name for name in found if name != document.path.name]
