"""Read a host's payload by declared paths.

A path is dotted keys or list indexes (`toolCall.args`, `workspacePaths.0`), with `|` between alternatives.
"""

import os
import re
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec

from knowld.sessions.events import Read, ToolCall, Write

Payload = dict[str, Any]

_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)", re.MULTILINE)


@cache
def _routes(path: str) -> list[list[str]]:
    return [route.split(".") for route in path.split("|") if route]


def dig(payload: object, path: str) -> Any:
    """The first value that is there. Templates turn a missing field into "", so that counts as absent."""
    for route in _routes(path):
        value = payload
        for key in route:
            if isinstance(value, dict):
                value = value.get(key)
            elif isinstance(value, list) and key.isdigit() and int(key) < len(value):
                value = value[int(key)]
            else:
                value = None
        if value is not None and value != "":
            return value
    return None


def text(payload: object, path: str) -> str:
    value = dig(payload, path)
    return value if isinstance(value, str) else ""


def number(payload: object, path: str) -> int | None:
    """A positive whole number, which a template may have turned into text."""
    digits = str(dig(payload, path))
    return int(digits) or None if digits.isdecimal() and len(digits) < 10 else None


def flag(payload: object, path: str) -> bool:
    return dig(payload, path) not in (None, False, "false")


def table(payload: object, path: str) -> Payload:
    """An object, which some hosts send as JSON text. Free-form text comes back under the key `input`."""
    value = dig(payload, path)
    if isinstance(value, str):
        try:
            return msgspec.json.decode(value, type=dict[str, Any])
        except msgspec.DecodeError:
            return {"input": value}
    return value if isinstance(value, dict) else {}


def rows(payload: object, path: str) -> list[Any]:
    """A list, which a template may have turned into JSON text."""
    value = dig(payload, path)
    if isinstance(value, str):
        with suppress(msgspec.DecodeError):
            value = msgspec.json.decode(value)
    return value if isinstance(value, list) else []


def transcript_start(payload: Payload) -> bytes:
    """Enough of the session's transcript to see how it began; empty if there is none to read."""
    path = text(payload, "transcript_path")
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as transcript:
            return transcript.read(1 << 20)
    return b""


def patch_writes(patch: str) -> list[Write]:
    """The files that a `*** Begin Patch` text touches, each with the lines it adds."""
    parts = _PATCHED_FILE.split(patch)[1:]
    return [
        Write(path, "\n".join(line[1:] for line in body.splitlines() if line.startswith("+")))
        for path, body in zip(parts[::2], parts[1::2], strict=True)
    ]


class Tool(msgspec.Struct, frozen=True, kw_only=True):
    """What one of a host's tools does, as paths into its arguments."""

    reads: str = ""
    first_line: str = ""
    last_line: str = ""
    line_count: str = ""
    writes: str = ""
    new_text: str = ""
    edits: str = ""  # a list of objects, each with a `new_string`
    patch: str = ""
    runs: str = ""
    workdir: str = ""

    def call(self, name: str, arguments: Payload) -> ToolCall:
        call = ToolCall(name=name)
        if path := text(arguments, self.reads):
            first, count = number(arguments, self.first_line) or 1, number(arguments, self.line_count)
            call.reads = [
                Read(path, first, first + count - 1 if count else number(arguments, self.last_line))
            ]
        if path := text(arguments, self.writes):
            edits = "\n".join(text(edit, "new_string") for edit in rows(arguments, self.edits))
            call.writes = [Write(path, text(arguments, self.new_text) or edits)]
        elif patch := text(arguments, self.patch):
            call.writes = patch_writes(patch)
        if command := text(arguments, self.runs):
            call.commands = [command]
        return call
