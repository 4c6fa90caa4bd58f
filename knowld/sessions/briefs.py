"""Work set aside: parked under a key, or also handed to its project's next session."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from knowld import clock
from knowld.atoms import Label, Labels, Text
from knowld.errors import NotFound
from knowld.sessions import roster
from knowld.store.atoms import refuse_secret
from knowld.store.database import Database

_KEY_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is read as another
_KEPT_DAYS = 30  # after it was picked up; until then it is kept for good
_LISTED = 50
_PICK_UP = "UPDATE briefs SET awaits_session = 0, picked_up_at = ? WHERE"


class Work(msgspec.Struct, rename="camel", omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    goal: Text | None = None
    next_action: Text | None = None
    blocker: Text | None = None
    completed: Labels = []
    artifact_refs: Labels = []
    verification_status: Literal["verified", "unverified"] | None = None

    def parts(self) -> dict[str, str]:
        """Each part that was given, as text, by its name on the wire."""
        values = ((field.encode_name, getattr(self, field.name)) for field in msgspec.structs.fields(Work))
        return {
            name: "; ".join(value) if isinstance(value, list) else value for name, value in values if value
        }


class Brief(Work, kw_only=True):
    key: Label
    kind: Literal["handoff", "park"]
    project: str | None
    created_at: str


_decode = msgspec.json.Decoder(Brief).decode


@contextmanager
def _durably(home: Path) -> Iterator[Database]:
    """One transaction that is on disk when it ends, unlike the file's other writes."""
    database = roster.of(home).database
    with database:
        database.execute("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        try:
            with database.transaction():
                yield database
        finally:
            database.execute("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF")


def new_key() -> str:
    return "".join(secrets.choice(_KEY_LETTERS) for _ in range(8))


def screen(work: Work) -> None:
    for name, text in work.parts().items():
        refuse_secret(name, text)


def save(home: Path, brief: Brief, store_id: str, author: str) -> list[str]:
    """Returns the keys of handoffs that this one displaces. They stay parked."""
    is_handoff = brief.kind == "handoff"
    with _durably(home) as database:
        database.execute("DELETE FROM briefs WHERE picked_up_at < ?", (clock.ago(days=_KEPT_DAYS),))
        displaced = database.column(
            "UPDATE briefs SET awaits_session = 0 WHERE ? AND store_id = ? AND awaits_session RETURNING key",
            (is_handoff, store_id),
        )
        database.execute(
            "INSERT INTO briefs VALUES (?, ?, ?, ?, NULL, ?)",
            (brief.key, store_id, author, is_handoff, msgspec.json.encode(brief)),
        )
    return displaced


def pick_up(home: Path, key: str) -> Brief:
    with _durably(home) as database:
        body = database.value(f"{_PICK_UP} key = ? RETURNING body", (clock.now(), key.strip().lower()))
    if body is None:
        raise NotFound("nothing is parked under that key; resume without a key lists what is")
    return _decode(body)


def waiting(home: Path, store_id: str | None) -> list[Brief]:
    """What nobody has picked up, newest first: in one project, or in all."""
    with _durably(home) as database:
        bodies = database.column(
            """SELECT body FROM briefs WHERE picked_up_at IS NULL AND store_id = coalesce(?, store_id)
            ORDER BY rowid DESC LIMIT ?""",
            (store_id, _LISTED),
        )
    return list(map(_decode, bodies))


def take_handoff(home: Path, store_id: str, session_id: str) -> Brief | None:
    """Of two sessions that start at once, one gets it."""
    body = roster.of(home).database.value(
        f"{_PICK_UP} store_id = ? AND awaits_session AND author != ? RETURNING body",
        (clock.now(), store_id, session_id),
    )
    return _decode(body) if body else None
