"""Agent sessions: who is at work, what each was told, and work that one leaves to another."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from knowld import clock
from knowld.atoms import Label, Reply, Request
from knowld.errors import KnowlError, Refused
from knowld.operations import operation
from knowld.recall.scope import Scope
from knowld.sessions import briefs, pausing, roster
from knowld.sessions.briefs import Brief, Work
from knowld.sessions.state import LIVE_SECONDS, CardKind, Session
from knowld.truth.drafts import require_text
from knowld.truth.write import Mention

_MAX_FILES = 20


class Saved(Reply):
    key: str
    kind: str


@operation
def handoff(scope: Scope, request: Work) -> Saved:
    return _set_aside(scope, request, "handoff")


@operation
def park(scope: Scope, request: Work) -> Saved:
    return _set_aside(scope, request, "park")


def _set_aside(scope: Scope, work: Work, kind: Literal["handoff", "park"]) -> Saved:
    fields = {name: getattr(work, name) for name in Work.__struct_fields__}
    fields["goal"] = require_text("goal", work.goal)
    briefs.screen(work)
    project = str(scope.project.worktree) if scope.project else None
    brief = Brief(key=briefs.new_key(), kind=kind, project=project, created_at=clock.now(), **fields)
    for key in briefs.save(scope.home, brief, scope.writable().store.id, scope.session):
        scope.notices.append(f"This replaces a handoff that no session took. That one is parked as {key}.")
    return Saved(brief.key, kind)


class ResumeRequest(Request):
    key: Label | None = None  # without one, list what is waiting


@operation
def resume(scope: Scope, request: ResumeRequest) -> Brief | list[Brief]:
    if request.key is not None:
        return briefs.pick_up(scope.home, request.key)
    if scope.project is None:
        return briefs.waiting(scope.home, None)
    own = scope.layer("project")
    return briefs.waiting(scope.home, own.store.id) if own else []


class PauseRequest(Request):
    paused: bool = True


@operation
def pause(scope: Scope, request: PauseRequest) -> dict[str, object]:
    pausing.set_paused(scope, request.paused)
    return {"project": str(scope.require_project().root), "paused": request.paused}


class Member(msgspec.Struct, rename="camel"):
    """A session, together with its subagents."""

    host: str
    session: str
    project: str
    state: Literal["working", "idle", "ended"]
    files: list[str]  # that it edited, latest first
    subagents: int
    started_at: str
    last_seen: str
    checkpoint_at: str | None
    nudge: str | None
    characters: int  # of all that it was told


class FleetRequest(Request):
    repo: Label | None = None  # a project's folder, or its name


@operation
def fleet(scope: Scope, request: FleetRequest) -> list[Member]:
    return [
        member
        for member in map(_member, _families(scope, LIVE_SECONDS))
        if member.state != "ended" and request.repo in (None, member.project, Path(member.project).name)
    ]


class Told(Reply):
    at: str
    kind: CardKind
    characters: int
    atoms: list[Mention]  # as they are now; one that was forgotten has no title
    subagent: str = ""


class Account(Member):
    cards: list[Told]  # the latest, newest first


class ToldRequest(Request):
    limit: Annotated[int, Meta(ge=1, le=200)] = 30


@operation
def told(scope: Scope, request: ToldRequest) -> list[Account]:
    """The last day's sessions, ended ones too, with what each was told and what that cost."""
    return [
        Account(**msgspec.structs.asdict(_member(family)), cards=_cards(scope, family))
        for family in _families(scope, 24 * 3600)[: request.limit]
    ]


class ToolRequest(Work, kw_only=True):
    action: Literal["handoff", "park", "resume", "fleet"]
    key: Label | None = None


@operation
def tool(scope: Scope, request: ToolRequest) -> Saved | Brief | list[Brief] | list[Member]:
    if request.key is not None and request.action != "resume":
        raise Refused(f"key is only for resume; leave it out of {request.action}")
    if request.action == "handoff" or request.action == "park":
        return _set_aside(scope, request, request.action)
    if given := request.parts():
        raise Refused(f"{next(iter(given))} is only for handoff and park; leave it out of {request.action}")
    if request.action == "fleet":
        return fleet(scope, FleetRequest())
    return resume(scope, ResumeRequest(request.key))


def _families(scope: Scope, seconds: float) -> list[list[Session]]:
    """Each session with its subagents, latest first."""
    families: dict[tuple[str, str], list[Session]] = {}
    for session in roster.of(scope.home).since(time.time() - seconds):
        if session.host:
            families.setdefault((session.host, session.id), []).append(session)
    return list(families.values())


def _member(family: list[Session]) -> Member:
    main = next((each for each in family if not each.agent and each.folder), family[0])
    working = any(each.working for each in family)
    return Member(
        host=main.host,
        session=main.id,
        project=main.folder,
        state="ended" if main.ended or not family[0].is_recent else "working" if working else "idle",
        files=list(dict.fromkeys(path for each in family for path in reversed(each.edited)))[:_MAX_FILES],
        subagents=sum(bool(each.agent) and each.is_live for each in family),
        started_at=_stamp(main.started_at),
        last_seen=_stamp(family[0].seen_at),
        checkpoint_at=main.checkpoint_at or None,
        nudge=main.nudge or None,
        characters=sum(each.characters for each in family),
    )


def _cards(scope: Scope, family: list[Session]) -> list[Told]:
    cards = []
    for session in family:
        titles = _titles(Scope(scope.library, session.folder), session)
        for card in reversed(session.deliveries):
            atoms = [titles.get(atom_id) or Mention(atom_id, "") for atom_id in card.atom_ids]
            cards.append(Told(card.at, card.kind, card.characters, atoms, session.agent))
    return sorted(cards, key=lambda card: card.at, reverse=True)


def _titles(scope: Scope, session: Session) -> dict[str, Mention]:
    ids = {atom_id for card in session.deliveries for atom_id in card.atom_ids}
    with suppress(KnowlError):  # its folder may have gone
        atoms = ((layer, layer.store.get(atom_id)) for layer in scope.layers for atom_id in ids)
        return {atom.id: Mention.of(atom) for layer, atom in atoms if atom and layer.shows(atom)}
    return {}


def _stamp(seconds: float) -> str:
    return clock.stamp(datetime.fromtimestamp(seconds, UTC))
