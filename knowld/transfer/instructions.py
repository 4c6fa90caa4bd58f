"""Instruction files and notes as claims: what each says, its category and the files that it cites."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from knowld.atoms import Category, shorten
from knowld.projects import Project
from knowld.transfer.markdown import Document, Passage, Section, plain
from knowld.transfer.sources import SCOPED_TO_FOLDER

# Each category's cues, in a passage's opening and in its headings. The first that fits wins.
_DECIDED = r"\bwe (?:chose|decided|picked|settled|switched|moved)\b|\bdecided to\b|決定しま|决定"
_BINDING = (
    r"\b(?:never|always|must|do not|don['’]t|avoid|forbidden|required|prefer|only use|use only|should|shall"
    r"|nie(?:mals)?|immer|muss|müssen|jamais|toujours|doit|nunca|siempre|sempre|debe|deve"
    r"|никогда|всегда|нельзя|не используй\w*)\b|^(?:use|keep|ensure|make sure|follow|write|no|only)\b"
    r"|禁止|必ず|しない|ないで|ください|こと。?$|べき|必须|必須|不要|不能|不得|需要|一定|要求|금지|반드시|마세요"
)
_COMMAND = (
    r"^```(?:(?:ba|z)?sh|console)|^(?:run|to \w+.{0,60}\brun)\b|^[^`\n]{1,40}: `[a-z.][^`\n]* [^`\n]*`$"
)
_RULES = r"rules?\b|conventions?|style|guidelines|standards|polic|regeln|règles|規約|注意|规范"
_CUES: list[tuple[Category, str, str]] = [
    ("decision", _DECIDED, r"decision|決定|决策"),
    ("constraint", _BINDING, ""),
    (
        "skill",
        _COMMAND,
        r"command|how to|set ?up|install|quick ?start|workflow|usage|コマンド|手順|命令|步骤",
    ),
    ("architecture", "", r"archite[ck]tur|arquite|архитектур|structure|layout|components?\b|modules?\b"),
    ("architecture", "", r"stack|アーキテクチャ|スタック|構成|構造|架构|结构"),
    ("goal", "", r"\bgoals?\b|roadmap|objective|目標|目标"),
    ("state", r"^\[[ xX]\]", r"\btodo\b|in progress|known (?:issues|bugs)|current (?:state|status)"),
    ("constraint", "", _RULES),
]
_FILE_TITLE = re.compile(
    r"(?i).*\.md\b.*|(?:(?:project|agents?|development|repository) )*(?:guide(?:lines)?|instructions)"
)
_FLAGS = re.IGNORECASE | re.MULTILINE
_PATH = re.compile(
    r"(?<![\w./:@~$<>{}*-])(?:\./)?\.?[\w-]++(?:[./]\.?[\w-]++)++/?(?![*<{(])|(?<=`)[\w.-]++/?(?=`)", re.ASCII
)
_FILE_IN_FOLDER = re.compile(r"\.?[\w-]+/.*\.[a-zA-Z]\w{0,7}")
_INDEX_LINE = re.compile(r"\[[^\]\n]*\]\(([\w.-]+\.md)\)[^\n]*")
_FENCED = re.compile(r"(```\w*).*?(?:```|\Z)", re.DOTALL)
_NESTED_LIST = re.compile(r"\n *(?:[-+*]|\d+[.)]) ")
# Under such a heading, a passage read alone says the opposite of what is meant.
_FORBIDDING = re.compile(
    r"(?i)\b(?:never|don['’]?ts?|do not|must not|not to|not allowed|avoid|forbidden|prohibited|banned"
    r"|disallowed|deprecated|anti-?patterns?|bad|verboten|niemals|interdit\w*|éviter|prohibid\w+|proibid\w+"
    r"|evitar|nunca|запрещ\w+|нельзя|никогда)\b|禁止|不要|금지"
)
_SENTENCE_WORDS = 5
_BOILERPLATE = re.compile(r"This file provides guidance to [^\n]* code in this repository\.")
INCLUDE = re.compile(r"@([\w./~-]+\.md)")


@dataclass
class Claim:
    """The fields of an atom to be. The same `identity` from the same source is the same atom."""

    identity: str
    line: int
    fields: dict[str, Any]
    replaced_by: list[str] = field(default_factory=list)  # the names of sibling files
    replaces: list[str] = field(default_factory=list)


def claims(document: Document, project: Project | None) -> Iterator[Claim]:
    fields = document.fields
    if "name" in fields and fields.get("type") in ("user", "feedback", "project", "reference"):
        # One of Claude Code's memories, which is a single claim with its reasons.
        text = document.text(*(block for section in document.sections for block in section.blocks))
        passage, title = (
            Passage(text or fields.get("description", ""), 1),
            fields.get("description") or fields["name"],
        )
        category = "constraint" if fields["type"] == "feedback" else _category(passage, "")
        yield _claim(document, project, passage, shorten(title, 200), category, "")
        return
    is_rule = ".mdc" in document.path.suffixes or "rules" in document.path.parts[-3:]
    reach = _reach(document, project, is_rule)
    for section, following in zip(document.sections, [*document.sections[1:], Section([])], strict=True):
        headings, passages = section.headings, document.passages(section)
        if headings and not passages and following.headings[: len(headings)] != headings:
            headings, passages = headings[:-1], _as_statement(section)
        headings = [heading for heading in headings if not _FILE_TITLE.fullmatch(heading)]
        headings = headings or [fields.get("description", "") if is_rule else ""]
        context = " › ".join(shorten(heading, 80) for heading in headings[-3:])
        forbidding = _FORBIDDING.search(headings[-1])
        for passage in passages:
            if _says_nothing(document, passage):
                continue
            opening = shorten(_opening(passage.text), 70)
            category = _category(
                passage, " ".join(headings[1:] or headings), "constraint" if is_rule else "fact"
            )
            if forbidding and not re.match(r"(?i)\W*(?:never|no|do not|don['’]t|avoid)\b", passage.text):
                category, passage.text = "constraint", f"{headings[-1]}:\n{passage.text}"
            passage.text += f"\n\nApplies to: {reach}" if reach else ""
            yield _claim(
                document, project, passage, ": ".join(filter(None, (context, opening))), category, context
            )


def _as_statement(section: Section) -> list[Passage]:
    """A heading with nothing under it is a rule by itself, or else a section that was never filled in."""
    heading = section.headings[-1]
    is_rule = re.search(_BINDING, heading, _FLAGS) and len(heading.encode()) > 12
    return [Passage(heading, section.line)] if is_rule or len(heading.split()) >= _SENTENCE_WORDS else []


def _reach(document: Document, project: Project | None, is_rule: bool) -> str:
    """The files that the instructions are limited to, by front matter or by lying in a subfolder."""
    names = ("globs", "paths", "applyto") if is_rule else ("applyto",)
    if globs := next(filter(None, map(document.fields.get, names)), None):
        return re.sub(r"[\[\]\"']", "", globs)
    if project is None or document.path.name not in SCOPED_TO_FOLDER:
        return ""
    folder = project.relative(str(document.path.parent), project.worktree) or "."
    return "" if folder.startswith(".") else f"{folder}/"


def cited_paths(document: Document, project: Project | None, text: str) -> list[str]:
    """Those that exist, from the project's top or the file's folder, and any plain path of a file."""
    if project is None:
        return []
    found, prose = [], _FENCED.sub("", text)  # code is full of paths that are only examples
    for name in dict.fromkeys(_PATH.findall(text)):
        bases = [
            base for base in (document.path.parent, project.worktree) if os.path.lexists(f"{base}/{name}")
        ]
        if bases or (_FILE_IN_FOLDER.fullmatch(name) and name in prose):
            found.append(project.relative(name, bases[-1] if bases else project.worktree))
    return [path for path in dict.fromkeys(found) if path and path != "." and len(path) < 500][:50]


def _claim(
    document: Document,
    project: Project | None,
    passage: Passage,
    title: str,
    category: Category,
    section: str,
) -> Claim:
    paths, steps = cited_paths(document, project, passage.text), passage.steps if category == "skill" else []
    fields = {
        "title": title,
        "content": passage.text,
        "category": category,
        "affected_paths": paths,
        "steps": steps,
    }
    words = passage.text if "```" in passage.text else " ".join(passage.text.split())  # wrapping is no change
    return Claim(f"{section}\0{words}", passage.line, fields)


def _opening(text: str) -> str:
    """A code block's first line says more than its fence."""
    lines = [
        line.lstrip(">") for line in text[:600].split("\n") if not line.startswith(("```", "~~~", "> [!"))
    ]
    first = "\n".join(lines).strip().partition("\n\n")[0]
    return plain(_NESTED_LIST.split(first)[0]).rstrip(":：")


def _says_nothing(document: Document, passage: Passage) -> bool:
    """An include, a line of a memory folder's index, an entry in a table of contents, or mere decoration."""
    entry = document.path.name == "MEMORY.md" and _INDEX_LINE.fullmatch(passage.text)
    return bool(
        (entry and (document.path.parent / entry[1]).is_file())
        or _BOILERPLATE.fullmatch(passage.text)
        or all(map(INCLUDE.fullmatch, passage.text.split()))
        or not re.search(
            r"\w", re.sub(r"\[[^\[\]\n]*\]\(#[^()\n]*\)|^ *\d+\.", "", passage.text, flags=_FLAGS)
        )
    )


def _category(passage: Passage, headings: str, otherwise: Category = "fact") -> Category:
    if passage.steps[1:] and not re.search(_RULES, headings, _FLAGS):
        return "skill"
    prose = _FENCED.sub(r"\1", passage.text)[:2_000].replace("**", "")
    for text in (_NESTED_LIST.split(prose)[0], prose):  # an item's own words count before its sub-items'
        for category, in_text, in_heading in _CUES:
            if any(
                cue and re.search(cue, words, _FLAGS)
                for cue, words in ((in_text, text), (in_heading, headings))
            ):
                return category
    return otherwise
