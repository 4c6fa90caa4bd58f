"""A Markdown file as headed passages, each of which can be read alone."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from knowld.atoms import MAX_TEXT
from knowld.errors import Refused

MAX_BYTES = 2 << 20
_MAX_LINE = 100_000
_SHORT_ITEM = 32  # bytes; a list of such items is an enumeration, and means little in pieces
_MAX_LEAD = 400
_BOLD = 7  # the level of a bold line that serves as a heading
_ILLUSTRATIONS = ("fence", "code_block", "table")
_blocks = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", "reference"])
_inline = MarkdownIt("commonmark")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)\n((?:(?>[\w-]+ ?[:=]|[ \t#-]).*\n|\n)*?)(?:\1|\.\.\.)\n")
_FIELD = re.compile(r"^ *([\w-]+) ?[:=](.*(?:\n[ \t]*- .*)*)", re.MULTILINE)
# HTML that only hides, wraps or heads text. Left to the parser, it would swallow the Markdown inside it.
_MARKUP = re.compile(
    r"^ *(?:<!--.*?(?:-->|\Z)|<h(?P<level>[1-6])[^<>]*>(?P<text>[^\n]*?)</h\d>$"
    r"|(?:<details[^<>]*> *)?<summary>(?P<summary>[^\n]*?):?</summary>$"
    r"|(?:</?[A-Za-z][\w-]*(?: [^<>\n]*)?/?>)++$)",
    re.MULTILINE | re.DOTALL,
)
_BOLD_LINE = re.compile(r"(\*\*|__)((?:(?!\1).){1,80})(?<![.!?。！])\1[:：]?")
_STRESSED_RULE = re.compile(r"(?i)\b(?:never|always|must|do not|don['’]t) (?!do\b)\S+ \S.*[^:：]$")
_MARKER = re.compile(r" *(?:[-+*]|\d+[.)]) {0,4}")
_REFERS_BACK = re.compile(
    r"(?:This will|That|These|It|They|But|[Oo]r|and|Otherwise|[Tt]hen|For example|Examples?)\b|\[[^\]\n]+\]: "
)
_TYPED_BULLET = re.compile(r"^( *)(?:[•●◦▪] ?|・)", re.MULTILINE)


@dataclass
class Section:
    headings: list[str]  # outermost first
    line: int = 0
    blocks: list[SyntaxTreeNode] = field(default_factory=list)


@dataclass
class Passage:
    text: str
    line: int
    steps: list[str] = field(default_factory=list)


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = _read(path)
        self.fields: dict[str, str] = {}
        if front := _FRONT_MATTER.match(text):
            for name, value in _FIELD.findall(front[2]):
                self.fields.setdefault(name.lower(), re.sub(r"\n[ \t]*- ", ", ", value).strip(" ,\"'"))
            text = "\n" * front[0].count("\n") + text[front.end() :]
        text = _without_markup(text)
        self._lines = text.split("\n")
        self.sections = self._sections(SyntaxTreeNode(_blocks.parse(text)).children)

    def text(self, *blocks: SyntaxTreeNode) -> str:
        """The blocks as they were written."""
        spans = ((block, "\n".join(self._lines[slice(*block.map)])) for block in blocks if block.map)
        return "\n\n".join(
            (text if block.type == "code_block" else dedent(text)).strip("\n") for block, text in spans
        )

    def item(self, node: SyntaxTreeNode) -> str:
        """A list item without its marker."""
        first, _, rest = self.text(node).partition("\n")
        width = marker.end() if (marker := _MARKER.match(first)) else 0
        return f"{first[width:]}\n{dedent(rest)}".strip()

    def passages(self, section: Section) -> list[Passage]:
        found: list[Passage] = []
        for block in section.blocks:
            text, last = self.text(block), found[-1] if found else None
            fits = last is not None and len(last.text) + len(text) < MAX_TEXT - 1_000
            leads = last is not None and last.text.rstrip("*_").endswith((":", "：")) and fits
            if last and fits and 0 < len(last.steps) == int(block.attrs.get("start", 1)) - 1 < 50:
                last.text += f"\n\n{text}"  # a numbered list goes on after a code block
                last.steps += map(self.item, block.children[:50])
            elif block.type.endswith("_list"):
                found += self._list(block, found.pop() if leads else None)
            elif last and fits and (leads or block.type in _ILLUSTRATIONS or _REFERS_BACK.match(text)):
                last.text += f"\n\n{text}"
            else:
                found.append(Passage(text, _line(block)))
        return found

    def _list(self, block: SyntaxTreeNode, lead: Passage | None) -> Iterator[Passage]:
        items = [self.item(child) for child in block.children]
        opening = f"{lead.text}\n" if lead else ""
        ordered = block.type == "ordered_list" and len(items) <= 100
        terse = lead and sum(len(item.encode()) for item in items) < _SHORT_ITEM * len(items)
        if (ordered or terse or len(opening) > _MAX_LEAD) and sum(map(len, items)) < MAX_TEXT / 2:
            yield Passage(
                opening + self.text(block), lead.line if lead else _line(block), items if ordered else []
            )
            return
        if lead and len(opening) > _MAX_LEAD:
            yield lead
            opening = ""
        for child, item in zip(block.children, items, strict=True):
            yield Passage(opening + item, _line(child))

    def _sections(self, blocks: list[SyntaxTreeNode]) -> list[Section]:
        sections, trail = [Section([])], dict[int, str]()
        for position, block in enumerate(blocks):
            level, name = 0, ""
            if block.type == "heading":
                level, name = int(block.tag[1]), block.children[0].content
            elif block.type == "paragraph" and (bold := _BOLD_LINE.fullmatch(block.children[0].content)):
                following = blocks[position + 1 : position + 2]
                # A rule in bold is a statement, and so is anything with nothing under it.
                if following and following[0].type != "heading" and not _STRESSED_RULE.search(bold[2]):
                    level, name = _BOLD, bold[0].replace(bold[1], "")
            if level:
                trail = {at: text for at, text in trail.items() if at < level} | {level: plain(name)}
                sections.append(Section(_headings(trail), _line(block)))
            elif block.type != "hr":
                if block.type == "paragraph" and _labels_a_list(trail.get(_BOLD, ""), sections[-1]):
                    del trail[_BOLD]
                    sections.append(Section(_headings(trail), _line(block)))
                sections[-1].blocks.append(block)
        return sections


def _headings(trail: dict[int, str]) -> list[str]:
    return [name for text in trail.values() if (name := text.rstrip(":："))]


def _labels_a_list(bold: str, section: Section) -> bool:
    """Unlike a heading, "**Do not use:**" says nothing of the text after its list."""
    return bold.endswith((":", "：")) and bool(section.blocks) and section.blocks[0].type.endswith("_list")


def plain(text: str) -> str:
    """The start of some inline Markdown as one line of words."""
    tokens = _inline.parseInline(text[:600])[0].children or []
    kept = (
        " " if token.type.endswith("break") else token.content for token in tokens if token.type != "image"
    )
    return " ".join("".join(kept).split())


def _line(block: SyntaxTreeNode) -> int:
    return block.map[0] + 1 if block.map else 0


def _read(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise Refused(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a Markdown file; split it")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refused(f"{path} is not UTF-8 text (see byte {error.start}); save it as UTF-8") from None
    if "\0" in text:
        raise Refused(f"{path} is not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    lines = unicodedata.normalize("NFC", text).replace("\xa0", " ").split("\n")
    if max(map(len, lines)) > _MAX_LINE:
        raise Refused(f"{path} has a line of over {_MAX_LINE:,} characters, which is not prose; remove it")
    return "\n".join(line.rstrip() for line in lines) + "\n"


def _without_markup(text: str) -> str:
    """Code is left alone, and so are line numbers."""
    spans = [token.map for token in _blocks.parse(text) if token.type == "fence" and token.map]
    lines, pieces, done = text.split("\n"), [], 0

    def rewrite(match: re.Match[str]) -> str:
        if match["level"]:
            return f"{'#' * int(match['level'])} {match['text']}"
        return (
            re.sub("</?[a-z]+>", "", match["summary"]) + ":"
            if match["summary"]
            else "\n" * match[0].count("\n")
        )

    for start, end in [*spans, [len(lines), len(lines)]]:
        if start > done:
            pieces.append(_TYPED_BULLET.sub(r"\1- ", _MARKUP.sub(rewrite, "\n".join(lines[done:start]))))
        pieces += lines[start:end]
        done = end
    return "\n".join(pieces)
