"""The format on the remote: one JSON file for each atom, and one for each retracted id."""

import hashlib
import re
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from knowld import clock
from knowld.atoms import (
    Atom,
    Category,
    Confidence,
    ConflictScope,
    Label,
    Labels,
    Provenance,
    Reply,
    Status,
    Text,
    Texts,
)
from knowld.errors import Refused
from knowld.store.atoms import cited_file, screen
from knowld.team.mirror import MAX_FILE
from knowld.truth.drafts import require_text

VERSION = 1
FORMAT_FILE = "FORMAT"
FORMAT = b"knowld team memory %d\n" % VERSION
_ID = "[0-9a-z][0-9a-z_-]{3,63}"
PATH = re.compile(rf"(?P<folder>atoms|retracted)/(?=(..))..(?=/\2)/(?P<id>{_ID})\.json")
_MAX_LABEL = 500

Id = Annotated[str, Meta(pattern=rf"\A{_ID}\Z")]
_Shape = TypeVar("_Shape", "Record", "Retraction")

# What travels, in the parts that two people can change independently. The other fields are this machine's.
WORDING = ("title", "content", "reasoning", "alternatives", "steps", "provenance")
DETAILS = (
    *("category", "tags", "affected_paths", "source", "source_commit", "confidence"),
    *("conflict_key", "conflict_scope", "conflict_exclusive"),
)
STANDING = ("status", "superseded_by_id")
PARTS = (WORDING, DETAILS, STANDING)


class Record(Reply, kw_only=True):
    id: Id
    category: Category
    title: Text
    content: Text
    author: Label
    created_at: str
    valid_from: str
    status: Status = "active"
    superseded_by_id: Id | None = None
    reasoning: Text | None = None
    alternatives: Texts = []
    steps: Texts = []
    tags: Labels = []
    affected_paths: Labels = []
    source: Label | None = None
    source_commit: Label | None = None
    confidence: Confidence = 1.0
    provenance: Provenance | None = None
    conflict_key: Label | None = None
    conflict_scope: ConflictScope | None = None
    conflict_exclusive: bool = False
    disputes: dict[Id, Literal["contested", "outdates", "outdatedBy"]] = {}


class Retraction(Reply):
    id: Id
    reason: Label
    by: Label
    at: str


def path_of(folder: str, atom_id: str) -> str:
    """In 256 folders, so that a commit rewrites only small trees."""
    return f"{folder}/{atom_id[:2]}/{atom_id}.json"


def fields(atom: Atom | Record, *parts: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(atom, name) for part in parts for name in part}


def digest(atom: Atom) -> bytes:
    """Eight bytes for each of the parts."""
    encoded = (msgspec.json.encode([getattr(atom, name) for name in part], order="sorted") for part in PARTS)
    return b"".join(hashlib.blake2b(part, digest_size=8).digest() for part in encoded)


def differing(one: bytes, other: bytes | None) -> set[tuple[str, ...]]:
    spans = {part: slice(8 * number, 8 * number + 8) for number, part in enumerate(PARTS)}
    return {part for part, span in spans.items() if one[span] != (other or b"")[span]}


def encode(record: Record | Retraction) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=2) + b"\n"


def decode(content: bytes, shape: type[_Shape], atom_id: str) -> _Shape:
    if not content:
        raise Refused(f"it is empty or over {MAX_FILE >> 20} MB")
    try:
        decoded = msgspec.json.decode(content, type=shape)
    except msgspec.ValidationError as error:  # whose own words may quote a value
        place = re.search(r"(?:at `\$\.|required field `)(\w+)[^`]*`$", str(error))
        raise Refused(f"{place[1] if place else 'its shape'} is missing or wrong") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Refused("it is not JSON") from None
    if decoded.id != atom_id:
        raise Refused("id differs from the file's name")
    return decoded


def to_record(atom: Atom, author: str) -> Record:
    return Record(author=author, **fields(atom, ("id", "created_at", "valid_from"), *PARTS))


def to_atom(record: Record) -> Atom:
    """Standing is earned on each machine. A clock that runs ahead can't keep an atom the newest for ever."""
    now = clock.now()
    return Atom(
        id=record.id,
        author=record.author,
        created_at=min(clock.parse(record.created_at, "createdAt"), now),
        valid_from=min(clock.parse(record.valid_from, "validFrom"), now),
        tier_since=now,
        updated_at=now,
        **fields(record, *PARTS),
    )


def objection(atom: Atom, *, in_project: bool) -> str | None:
    """Why this atom may not travel, in either direction."""
    try:
        require_text("title", atom.title)
        require_text("content", atom.content)
        screen(atom)
    except Refused as error:
        return re.split(r", so |; ", str(error))[0]
    labels = {"title": atom.title, "source": atom.source, "conflictKey": atom.conflict_key}
    if long := [name for name, text in labels.items() if len(text or "") > _MAX_LABEL]:
        return f"{long[0]} is over {_MAX_LABEL} characters"
    files = map(cited_file, atom.affected_paths)
    if in_project and any(re.search(r"^/|^~/|(^|/)\.\.(/|$)|\0", file) for file in files):
        return "it cites a path outside the project"
    if not all(re.fullmatch(_ID, one) for one in (atom.id, atom.superseded_by_id or atom.id)):
        return "its id cannot be a file's name"
    return f"it is over {MAX_FILE >> 20} MB" if len(msgspec.json.encode(atom)) > MAX_FILE * 0.95 else None


def check_version(content: bytes) -> bool:
    """Whether the format file is ours. A newer one stops everything, as we might misread or damage it."""
    found = re.match(rb"knowld team memory (\d{1,9})", content)
    if found and int(found[1]) > VERSION:
        raise Refused(
            f"the remote has format {int(found[1])}, and this knowld reads {VERSION}; upgrade knowld"
        )
    return bool(found)
