"""An agent's own calls to memory: whose they are, what they gave it, and what their replies must add."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from knowld.errors import Refused
from knowld.recall.scope import Scope
from knowld.sessions import changes, nudge, pausing, roster
from knowld.sessions.cards import Message
from knowld.sessions.roster import Roster
from knowld.sessions.state import UNNAMED, Session, folder_of


@contextmanager
def tool_call(scope: Scope, tool: str, context: Mapping[str, str], meta: Mapping[str, Any]) -> Iterator[None]:
    """Around an MCP tool. Cards that no hook has delivered follow its reply as notices."""
    if pausing.is_disabled(context):
        raise Refused("memory is off for this run, since KNOWL_DISABLED is set; carry on without it")
    if pausing.is_paused(scope):
        raise Refused("memory is paused in this project; carry on without it until `knowlctl pause --off`")
    sessions = roster.of(scope.home)
    session, is_sure = _caller(scope, sessions, tool, context.get("bridge", ""), meta)
    scope.session = session.id
    yield
    with session.lock:
        message = Message(scope, session)
        changes.tell(message)
        _note(scope, sessions, session, tool in nudge.WRITING_TOOLS, in_context=is_sure)
        if not session.host:
            session.tool_calls += 1
            nudge.weigh(scope, session)
        message.say("nudge", nudge.take(session))
        if text := message.send():
            scope.notices.append(text)
            sessions.save(session)


def note_command(scope: Scope, operation: str) -> None:
    """After a `knowlctl` command in an agent's shell, which may be a subagent's, or be piped away."""
    sessions = roster.of(scope.home)
    if scope.session and scope.given and (session := sessions.find(scope.session)):
        with session.lock:
            _note(scope, sessions, session, operation == "knowledge.store", in_context=False)


def _note(scope: Scope, sessions: Roster, session: Session, wrote: bool, *, in_context: bool) -> None:
    for layer, atom in scope.given:
        session.learn(layer, atom, in_context=in_context)
    if wrote:
        sessions.main_of(session).stored = True
    session.dirty = True


def _caller(
    scope: Scope, sessions: Roster, tool: str, bridge: str, meta: Mapping[str, Any]
) -> tuple[Session, bool]:
    """The session behind a call, and whether that is certain. Few hosts say, but hooks leave clues."""
    announced = sessions.take_clue("tool", f"{folder_of(scope)} {tool}")
    if session := sessions.take_clue("call", str(meta.get("claudecode/toolUseId") or meta.get("callId"))):
        return session, True
    thread = str(meta.get("threadId") or scope.session)[:200]
    named = sessions.find(scope.session, "" if thread == scope.session else thread) if scope.session else None
    if named and not named.ended:  # after /clear, Claude Code's servers still name the session that ended
        return named, True
    if session := sessions.clue("bridge", bridge) or announced:
        return session, False
    return sessions.get("", scope.session or UNNAMED + bridge), True
