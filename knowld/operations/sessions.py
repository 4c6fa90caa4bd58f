"""Agent sessions: who is at work, and what each was told."""

import time
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from knowld import clock
from knowld.atoms import Label, Request
from knowld.operations import operation
from knowld.recall.scope import Scope
from knowld.sessions import roster
from knowld.sessions.state import LIVE_SECONDS, Session


class Member(msgspec.Struct, rename="camel"):
    host: str
    session: str
    project: str
    state: str
    files: list[str]
    subagents: int
    started_at: str
    last_seen: str
    characters: int  # of all that it and its subagents were told


class FleetRequest(Request):
    repo: Label | None = None


@operation
def fleet(scope: Scope, request: FleetRequest) -> list[Member]:
    families: dict[tuple[str, str], list[Session]] = {}
    for session in roster.of(scope.home).since(time.time() - LIVE_SECONDS):
        if session.host:
            families.setdefault((session.host, session.id), []).append(session)
    return [
        member
        for member in map(_member, families.values())
        if member.state != "ended" and request.repo in (None, member.project, Path(member.project).name)
    ]


def _member(family: list[Session]) -> Member:
    """A session with its subagents, latest first."""
    main = next((each for each in family if not each.agent), family[0])
    working = any(each.working for each in family)
    return Member(
        host=main.host,
        session=main.id,
        project=main.folder,
        state="ended" if main.ended else "working" if working else "idle",
        files=list(dict.fromkeys(path for each in family for path in reversed(each.edited)))[:20],
        subagents=sum(each is not main and each.is_live for each in family),
        started_at=_stamp(main.started_at),
        last_seen=_stamp(family[0].seen_at),
        characters=sum(each.characters for each in family),
    )


def _stamp(seconds: float) -> str:
    return clock.stamp(datetime.fromtimestamp(seconds, UTC))
