"""How surely a file's change touches what a session saw of it."""

import zlib
from typing import Literal, NamedTuple

from knowld.atoms import Reply
from knowld.code.files import Snapshot
from knowld.code.symbols import Outline, Symbol

Tier = Literal["certain", "likely", "possible"]
_MAX_CHANGES = 200


class View(NamedTuple):
    """Some lines of one version of a file, as a read tool showed them."""

    digest: str
    first_line: int
    last_line: int
    bytes_before: int = 0
    bytes_after: int = 0
    size: int = 0
    checksum: int | None = None

    @staticmethod
    def of(version: Snapshot, first_line: int, last_line: int) -> "View":
        if version.data is None:
            return View(version.digest, first_line, last_line)
        lines = version.data.splitlines(keepends=True)
        before, text = sum(map(len, lines[: first_line - 1])), b"".join(lines[first_line - 1 : last_line])
        after = len(version.data) - before - len(text)
        return View(version.digest, first_line, last_line, before, after, len(text), zlib.crc32(text))

    def survives_in(self, data: bytes) -> bool:
        """Whether these lines are still there, with changes only above them or only below."""
        starts = (self.bytes_before, len(data) - self.bytes_after - self.size)
        return any(zlib.crc32(data[start : start + self.size]) == self.checksum for start in starts)


class Shown(NamedTuple):
    """The names of the symbols that a session saw."""

    signatures: set[str]
    bodies: set[str]
    parts: set[str]

    def add(self, outline: Outline, view: View) -> None:
        lines = range(view.first_line, view.last_line + 1)
        for symbol in outline.symbols:
            if symbol.first_line <= view.last_line and symbol.last_line >= view.first_line:
                self.parts.add(symbol.name)
            if symbol.signature_line in lines:
                self.signatures.add(symbol.name)
                if symbol.last_line in lines:
                    self.bodies.add(symbol.name)


class SymbolChange(Reply):
    symbol: str
    change: Literal["signature", "removed", "body"]
    old_signature: str = ""
    new_signature: str = ""
    line: int = 0


def compare(
    before: Outline | None, after: Outline | None, shown: Shown, *, whole_file: bool, lines_survive: bool
) -> tuple[Tier, list[SymbolChange]]:
    """For a file whose content differs. `whole_file` says that a read counted for all of it."""
    if before is None or after is None:
        return "possible" if lines_survive and not whole_file else "certain", []
    if before.text_hash == after.text_hash:
        return "possible", []  # only its layout differs
    old, new = _by_name(before), _by_name(after)
    changes = [
        change
        for name in old
        if name in shown.parts and (name in new or after.complete)
        if (change := _change(old[name], new.get(name, []), signature_shown=name in shown.signatures))
    ]
    certain = whole_file or any(c.change != "body" or c.symbol in shown.bodies for c in changes)
    # A class changes with any member, so only the member is news.
    owners = {name.rpartition(".")[0] for name in old}
    changes = [change for change in changes if change.change != "body" or change.symbol not in owners]
    changes.sort(key=lambda change: change.change == "body")
    unsure: Tier = (
        "likely" if changes or not (lines_survive or (shown.parts and after.complete)) else "possible"
    )
    return "certain" if certain else unsure, changes[:_MAX_CHANGES]


def _by_name(outline: Outline) -> dict[str, list[Symbol]]:
    overloads: dict[str, list[Symbol]] = {}
    for symbol in outline.symbols:
        overloads.setdefault(symbol.name, []).append(symbol)
    return overloads


def _change(old: list[Symbol], new: list[Symbol], *, signature_shown: bool) -> SymbolChange | None:
    name = old[0].name
    if not new:
        return (
            SymbolChange(name, "removed", old[0].signature) if signature_shown else SymbolChange(name, "body")
        )
    old_hashes, new_hashes = ({symbol.signature_hash for symbol in side} for side in (old, new))
    if signature_shown and (lost := [symbol for symbol in old if symbol.signature_hash not in new_hashes]):
        now = next((symbol for symbol in new if symbol.signature_hash not in old_hashes), new[0])
        return SymbolChange(name, "signature", lost[0].signature, now.signature, now.signature_line)
    if {symbol.body_hash for symbol in old} <= {symbol.body_hash for symbol in new}:
        return None
    return SymbolChange(name, "body", line=new[0].signature_line)
