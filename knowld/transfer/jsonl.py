"""Checksummed JSON lines, ours and Knowl's: a header, records, and a manifest with the SHA-256 of those."""

import codecs
import hashlib
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from knowld import courtesy
from knowld.errors import Refused
from knowld.store.transfer import Record
from knowld.transfer import knowl
from knowld.transfer.merge import Progress, Report

FORMAT = "knowld-jsonl"
_VERSIONS = {FORMAT: 1, "knowl-jsonl": 3}
_MAX_LINE = 32 << 20
_AGAIN = "nothing was changed; export it again"


class _Line(msgspec.Struct):
    type: str
    format: str = ""
    version: Any = None
    sha256: str = ""


def encode(records: Iterable[Record], namespace: str) -> Iterator[bytes]:
    header = {"type": "header", "format": FORMAT, "version": _VERSIONS[FORMAT], "namespace": namespace}
    digest = hashlib.sha256()
    for record in chain([header], records):
        line = msgspec.json.encode(record) + b"\n"
        digest.update(line)
        yield line
    yield msgspec.json.encode({"type": "manifest", "sha256": digest.hexdigest()}) + b"\n"


def read(path: Path, report: Report, progress: Progress) -> Iterator[Record]:
    """The checksum comes last, so act on no record until this has ended."""
    lines = _verified(path, progress)
    if _parse(path, *next(lines), _Line).format == FORMAT:
        yield from (_parse(path, number, line, Record) for number, line in lines)
    else:
        yield from knowl.from_export((_parse(path, *line, dict[str, Any]) for line in lines), report)


def _verified(path: Path, progress: Progress) -> Iterator[tuple[int, bytes]]:
    digest, manifest, started = hashlib.sha256(), None, False
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        for number, raw in enumerate(iter(lambda: file.readline(_MAX_LINE), b""), 1):
            if len(raw) == _MAX_LINE:
                raise Refused(f"{path} line {number} is over the limit of {_MAX_LINE >> 20} MB; {_AGAIN}")
            courtesy.give_way()
            if number % 1_000 == 0:
                progress("Reading", file.tell(), size)
            if not (line := raw.removeprefix(codecs.BOM_UTF8).strip()):
                continue
            if manifest is not None:
                raise Refused(f"{path} goes on after its checksum, at line {number}; {_AGAIN}")
            fields = _parse(path, number, line, _Line)
            if not started:
                _check_header(path, fields)
            started = True
            if fields.type == "manifest":
                manifest = fields.sha256
            else:
                digest.update(line + b"\n")
                yield number, line
    if manifest is None:
        raise Refused(f"{path} is truncated: it does not end with its checksum; {_AGAIN}")
    if manifest != digest.hexdigest():
        raise Refused(f"{path} does not match its checksum, so it was altered or damaged; {_AGAIN}")


def _check_header(path: Path, header: _Line) -> None:
    if header.type != "header" or header.format not in _VERSIONS:
        raise Refused(f"{path} does not start with the header of a knowld or Knowl export; name such a file")
    if header.version not in range(1, _VERSIONS[header.format] + 1):
        raise Refused(
            f"{path} is {header.format} version {header.version!r:.20}, and this knowld reads the numbers "
            f"1 to {_VERSIONS[header.format]}; upgrade knowld"
        )


def _parse(path: Path, number: int, line: bytes, shape: Any) -> Any:
    try:
        return msgspec.json.decode(line, type=shape)
    except (ValueError, RecursionError) as error:
        if isinstance(error, UnicodeError) or b"\0" in line:
            raise Refused(f"{path} line {number} is not UTF-8 text; save it as UTF-8") from None
        cause = str(error)[:120]
        raise Refused(
            f"{path} line {number} is not a record of an export, or is truncated ({cause}); {_AGAIN}"
        ) from None
