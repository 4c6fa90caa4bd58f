"""Work set aside: parked under a key, or also handed to its project's next session."""

import secrets
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from knowld import clock
from knowld.atoms import Label, Labels, Text
from knowld.errors import NotFound
from knowld.sessions.roster import sessions_file
from knowld.store.atoms import refuse_secret
from knowld.store.database import Database

_KEY_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is read as another
_KEPT_DAYS = 30  # after it was picked up; until then it is kept for good
_LISTED = 50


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


@cache
def _file(home: Path) -> Database:
    return sessions_file(home, durable=True)


def _database(home: Path) -> Database:
    database = _file(home)
    database.create()
    return database


def new_key() -> str:
    return "".join(secrets.choice(_KEY_LETTERS) for _ in range(8))


def screen(work: Work) -> None:
    for name, text in work.parts().items():
        refuse_secret(name, text)


def save(home: Path, brief: Brief, store_id: str, author: str) -> list[str]:
    """Returns the keys of handoffs that this one displaces. They stay parked."""
    database, is_handoff = _database(home), brief.kind == "handoff"
    with database.transaction():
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
    body = _database(home).value(
        "UPDATE briefs SET awaits_session = 0, picked_up_at = ? WHERE key = ? RETURNING body",
        (clock.now(), key.strip().lower()),
    )
    if body is None:
        raise NotFound("nothing is parked under that key; resume without a key lists what is")
    return _decode(body)


def waiting(home: Path, store_id: str | None) -> list[Brief]:
    """What nobody has picked up, newest first: in one project, or in all."""
    bodies = _database(home).column(
        """SELECT body FROM briefs WHERE picked_up_at IS NULL AND store_id = coalesce(?, store_id)
        ORDER BY rowid DESC LIMIT ?""",
        (store_id, _LISTED),
    )
    return list(map(_decode, bodies))


def take_handoff(home: Path, store_id: str, session_id: str) -> Brief | None:
    """Of two sessions that start at once, one gets it."""
    database = _database(home)
    with database:
        sql = "SELECT key FROM briefs WHERE store_id = ? AND awaits_session AND author != ?"
        key = database.value(sql, (store_id, session_id))
        return pick_up(home, key) if key else None
