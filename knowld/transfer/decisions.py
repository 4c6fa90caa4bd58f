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
    r"^[-*+|> ]*+(?:(?:status|date)[* ]*[:：|]|super[sc]ede(?:d[ -]by|s)\b).*", re.IGNORECASE | re.MULTILINE
)
_WHOLLY = r"(?<!partially )(?<!partly )"
_REPLACED = _WHOLLY + r"(?:super[sc]e+ded|replaced)[ _-]?by|ersetzt durch|remplacée? par|reemplazad[oa] por"
_REPLACES = _WHOLLY + r"(?:super[sc]edes|replaces)"
_BLANK = r"[*: |]*(?:n/a|none|null|-?[ |]*$(?!\n*[-*\[]))"  # a template's field that was never filled in
_STATUSES: dict[Status, str] = {
    "superseded": rf"{_WHOLLY}super[sc]e+ded(?![ _-]?by)|(?:{_REPLACED})(?!{_BLANK})",
    "rejected": r"rejected|declined|withdrawn|abgelehnt|rejetée?|却下",
    "deprecated": r"deprecated|obsolete|veraltet|廃止|非推奨",
}
_FLAGS = re.IGNORECASE | re.MULTILINE


def claim(document: Document, project: Project | None) -> Claim | None:
    """None unless the document is such a record."""
    parts: dict[str, list[Section]] = {name: [] for name in (*_PARTS, "")}
    for section in document.sections:
        named = (
            name
            for heading in section.headings
            for name, cue in _PARTS.items()
            if re.fullmatch(cue, heading, _FLAGS)
        )
        parts[next(named, "")].append(section)
    texts = {name: _text(document, sections) for name, sections in parts.items()}
    preamble = _text(document, document.sections[:2])
    labels = [f"{name}: {value}" for name, value in document.fields.items()] + [preamble]
    labels += [section.headings[-1] for section in document.sections[1:]]  # as in "## Status: Accepted"
    labelled = [match[0].lstrip("-*+|> ") for match in _LABEL.finditer("\n".join(labels))]
    standing = "\n".join([*labelled, texts["status"]])[:4_000]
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
    others = _LABEL.sub("", texts[""]).strip()
    content = "\n\n".join(filter(None, (texts["decision"], others))) or texts["reasons"] or title
    if re.search(r"\b(?:proposed|draft|pending)\b", standing, _FLAGS) and "accepted" not in standing.lower():
        content = f"Proposed, and not yet accepted.\n\n{content}"
    options = [
        block for section in parts["options"][:1] for block in section.blocks if block.type.endswith("_list")
    ]
    words = re.sub(
        r"\[[^\[\]\n]*\]\([^()\n]*\)", "link", standing
    )  # another record's title says nothing of this one
    fields = {
        "title": shorten(title, 200),
        "category": "decision",
        "content": shorten(content, MAX_TEXT),
        "reasoning": shorten(texts["reasons"], MAX_TEXT) or None,
        "alternatives": [shorten(document.item(item), 1_000) for block in options for item in block.children][
            :100
        ],
        "affected_paths": cited_paths(document, project, content),
        "status": next(
            (status for status, cue in _STATUSES.items() if re.search(cue, words, _FLAGS)), "active"
        ),
    }
    if date := re.search(r"date\W*(\d{4}-\d\d-\d\d)", standing, _FLAGS):
        with suppress(Refused):
            fields["valid_from"] = min(clock.parse(f"{date[1]}T00:00", "date"), clock.now())
    return Claim("", 1, fields, _named(document, _REPLACED, standing), _named(document, _REPLACES, standing))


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
    """The sibling files named after the phrase, by link or else by number."""
    found = []
    for rest in re.findall(rf"(?:{phrase})[*: ]*(?:\n+(?=[-*\[]))?(.{{0,400}})", standing, _FLAGS):
        siblings = sorted(
            name for name in os.listdir(document.path.parent) if name.endswith(document.path.suffix)
        )
        linked = [name for name in re.findall(r"[^\s/()<>\[\]#]+", unquote(rest)) if name in siblings]
        if not linked and (number := re.match(r"\D{0,20}(\d{1,9})", rest)):
            linked = [name for name in siblings if _number(name) == int(number[1])][:1]
        found += linked
    return [name for name in found if name != document.path.name]
