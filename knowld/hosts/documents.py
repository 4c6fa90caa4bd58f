"""Open a host's config file for edits that keep the user's comments and layout."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from difflib import SequenceMatcher
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Protocol

from knowld.errors import Unusable
from knowld.hosts.jsonc import JsonDocument
from knowld.hosts.plan import Keys

BOM = "\ufeff"


class Document(Protocol):
    @property
    def data(self) -> Any: ...

    @property
    def text(self) -> str: ...

    def put(self, keys: Keys, value: object) -> None:
        """Set a member of a container that exists. An index just past a list's end appends."""

    def remove(self, keys: Keys) -> None: ...


class _TreeDocument:
    """A format whose library keeps comments on an editable tree."""

    data: Any

    def put(self, keys: Keys, value: object) -> None:
        parent = reduce(getitem, keys[:-1], self.data)
        if isinstance(parent, list) and keys[-1] == len(parent):
            parent.append(value)
        else:
            parent[keys[-1]] = value

    def remove(self, keys: Keys) -> None:
        del reduce(getitem, keys[:-1], self.data)[keys[-1]]


class _TomlDocument(_TreeDocument):
    def __init__(self, text: str) -> None:
        import tomlkit

        self.data = tomlkit.parse(text)

    def put(self, keys: Keys, value: object) -> None:
        import tomlkit

        before = self.text
        super().put(keys, value)
        # Among dotted keys, a new [table] would take in the user's keys that follow it.
        if isinstance(value, dict) and tomlkit.parse(self.text).unwrap() != self.data.unwrap():
            self.data, inline = tomlkit.parse(before), tomlkit.inline_table()
            inline.update(value)
            super().put(keys, inline)

    @property
    def text(self) -> str:
        return str(self.data.as_string())


class _YamlDocument(_TreeDocument):
    def __init__(self, text: str) -> None:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError
        from ruamel.yaml.util import load_yaml_guess_indent

        self._yaml = YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 1 << 20
        try:
            self.data, indent, offset = load_yaml_guess_indent(text, yaml=self._yaml)
        except YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from None
        if offset is not None:
            self._yaml.indent(mapping=offset or 2, sequence=indent, offset=offset)
        self._original, self._only_comments = text.splitlines(keepends=True), ""
        if self.data is None:
            self.data, self._only_comments = {}, text.rstrip("\n") + "\n" if text.strip() else ""
        self._restyled = self._changes()

    @property
    def text(self) -> str:
        """The library restyles some lines just by loading them, so only its other changes are applied."""
        lines = list(self._original)
        for start, end, new in reversed([each for each in self._changes() if each not in self._restyled]):
            lines[start:end] = new
        with suppress(ValueError):
            if _YamlDocument("".join(lines)).data == self.data:
                return "".join(lines)
        return self._dump()

    def _changes(self) -> list[tuple[int, int, list[str]]]:
        lines = self._dump().splitlines(keepends=True)
        steps = SequenceMatcher(None, self._original, lines).get_opcodes()
        return [(start, end, lines[first:last]) for how, start, end, first, last in steps if how != "equal"]

    def _dump(self) -> str:
        written = io.StringIO()
        if self.data:
            self._yaml.dump(self.data, written)
        return self._only_comments + written.getvalue()


def read_text(path: Path) -> str | None:
    """The file with its byte order mark and line ends as they are, or None if it is absent."""
    if not os.path.lexists(path):
        return None
    try:
        if not path.is_file():  # a cloned repository's link could lead to a device, or to a new file anywhere
            raise Unusable(f"{path} is neither a file nor a link to one, and was left alone; remove it")
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise Unusable(f"{path} is not UTF-8 and was left alone; save it as UTF-8 and try again") from None
    except OSError as error:
        raise Unusable(f"{path} can't be read ({error.strerror}); fix that and try again") from None


def _uses_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")


def parse(path: Path, text: str) -> Document:
    plain = text.removeprefix(BOM)
    plain = plain.replace("\r\n", "\n") if _uses_crlf(text) else plain
    formats: dict[str, Callable[[str], Document]]
    formats = {".toml": _TomlDocument, ".yaml": _YamlDocument, ".yml": _YamlDocument}
    try:
        document = formats.get(path.suffix, JsonDocument)(plain)
        if not isinstance(document.data, dict):
            raise ValueError("its top level is not a set of keys")
    except (ValueError, RecursionError) as error:
        raise Unusable(f"{path} can't be parsed and was left alone ({error}); fix it and try again") from None
    return document


def render(document: Document, like: str) -> str:
    """The document's text, with the byte order mark and line ends of the text it came from."""
    text = document.text.replace("\n", "\r\n") if _uses_crlf(like) else document.text
    return BOM + text if like.startswith(BOM) else text


def read_settings(path: Path) -> dict[str, Any]:
    """For a look at a host's settings: a file that is absent or broken has none."""
    try:
        return dict(parse(path, read_text(path) or "").data)
    except Unusable:
        return {}
