"""Edit JSON, with or without comments and trailing commas, by splicing its text: the rest stays as it was."""

import json
import re
from typing import Any

import msgspec

from knowld.hosts.plan import Keys

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_SPACE = re.compile(r"\s*")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder()


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of the pattern's group, so that every offset still holds."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)


def is_strict(text: str) -> bool:
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text)) == text


class _Member(msgspec.Struct):
    key: str | int
    start: int  # of its key, in an object
    value: int
    end: int


class JsonDocument:
    def __init__(self, text: str) -> None:
        if not _blank(_COMMENT, text).strip():
            text += "\n{}\n" if text.strip() else "{}\n"
        self._load(text)

    def _load(self, text: str) -> None:
        self.text = text
        self._code = _blank(_COMMENT, text)
        self._strict = _blank(_TRAILING_COMMA, self._code)
        self.data: Any = json.loads(self._strict)

    def put(self, keys: Keys, value: object) -> None:
        opening, members, closing = self._container(keys[:-1])
        if old := next((member for member in reversed(members) if member.key == keys[-1]), None):
            self._splice((old.value, old.end, self._render(value, self._margin(old.start))))
            return
        label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        end = len(self.text[:closing].rstrip())  # after any comment that follows the last member
        outer = self._margin(opening)
        if not members:
            margin = outer + self._step()
            tail = "" if "\n" in self.text[end:closing] else f"\n{outer}"
            self._splice((end, end, f"\n{margin}{label}{self._render(value, margin)}{tail}"))
            return
        last = members[-1]
        if "\n" in self.text[opening:closing]:
            margin = self._margin(last.start)
            added = f"\n{margin}{label}{self._render(value, margin)}"
        else:
            added = f" {label}{json.dumps(value, ensure_ascii=False)}"
        if "," in self._code[last.end : closing]:
            self._splice((end, end, f"{added},"))
        else:
            self._splice((last.end, last.end, ","), (end, end, added))

    def remove(self, keys: Keys) -> None:
        opening, members, closing = self._container(keys[:-1])
        index = max(index for index, member in enumerate(members) if member.key == keys[-1])
        member = members[index]
        start = len(self.text[: member.start].rstrip())
        after = self._skip(member.end, self._code)
        if self._code[start - 1] == " " and "\n" not in self.text[member.end : after + 1]:
            rest = self.text[after + 1 : closing] if after < closing else "}"
            if not rest.lstrip(" \t").startswith("\n"):
                start = member.start  # or the rest of this line would join the comment above
        cuts = [(start, member.end, "")]
        if after < closing:
            cuts.append((after, after + 1, ""))
        elif index:
            comma = self._skip(members[index - 1].end, self._code)
            cuts.insert(0, (comma, comma + 1, ""))
        if (
            len(members) == 1
            and not (self.text[opening + 1 : start] + self.text[member.end : closing]).strip()
        ):
            cuts = [(opening + 1, closing, "")]
        self._splice(*cuts)

    def _container(self, keys: Keys) -> tuple[int, list[_Member], int]:
        """Where the object or list opens, its members, and where it closes."""
        opening = self._skip(0, self._strict)
        for key in keys:
            opening = {member.key: member.value for member in self._members(opening)[0]}[key]
        return opening, *self._members(opening)

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        strict, members = self._strict, list[_Member]()
        at = self._skip(opening + 1, strict)
        while strict[at] not in "]}":
            key, value = len(members), at
            if strict[opening] == "{":
                key, value = _DECODER.raw_decode(strict, at)
                value = self._skip(strict.index(":", value) + 1, strict)
            members.append(_Member(key, at, value, _DECODER.raw_decode(strict, value)[1]))
            at = self._skip(members[-1].end, strict)
            if strict[at] == ",":
                at = self._skip(at + 1, strict)
        return members, at

    @staticmethod
    def _skip(at: int, text: str) -> int:
        space = _SPACE.match(text, at)
        return space.end() if space else at

    def _margin(self, at: int) -> str:
        indent = _INDENT.match(self.text, self.text.rfind("\n", 0, at) + 1)
        return indent[0] if indent else ""

    def _step(self) -> str:
        first = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return first[1] if first else "  "

    def _render(self, value: object, margin: str) -> str:
        return json.dumps(value, indent=self._step(), ensure_ascii=False).replace("\n", f"\n{margin}")

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in reversed(edits):
            text = text[:start] + new + text[end:]
        self._load(text)
