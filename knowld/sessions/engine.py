"""The lifecycle engine: what to note and what to tell at each event of a session."""

import os

from knowld import clock
from knowld.recall.library import Library
from knowld.recall.scope import Scope
from knowld.sessions import arrivals, changes, health, nudge, pausing, recall, roster, start
from knowld.sessions.cards import Message
from knowld.sessions.events import Answer, Event, ToolCall
from knowld.sessions.impact import recall_gap, tracker
from knowld.sessions.roster import Roster
from knowld.sessions.state import Session, folder_of


def handle(library: Library, event: Event) -> Answer:
    sessions = roster.of(library.home)
    scope = _scope(library, sessions, event)
    if pausing.is_paused(scope):
        return Answer()
    session = sessions.get(event.host, scope.session, event.agent[:200])
    with session.lock:
        _follow(scope, sessions, session, event)
        impact = tracker.handle(scope, event)
        session.open(impact.read + impact.written)
        session.edit(impact.written)
        message = Message(scope, session)
        message.say("impact", impact.card)
        if event.kind == "stop":
            nudge.weigh(scope, session)
        if event.kind == "stop" and event.can_refuse and (request := nudge.take(session)):
            message.say("nudge", request)
            answer = Answer(refusal=message.send())
        else:
            if event.can_tell and not impact.refusal:
                _tell(message, event)
            answer = Answer(message.send(), impact.refusal)
        # After file recall, whose deliveries count as retrievals.
        recall_gap.note(scope, impact.read + impact.written, subagent=bool(event.agent))
        session.dirty = True
        if answer.context or event.tool is None:  # the rest can wait for the next tidying
            sessions.save(session)
    return answer


def _scope(library: Library, sessions: Roster, event: Event) -> Scope:
    """Neither removing the working directory nor running a command in /tmp leaves the project."""
    session_id, cwd = event.session[:200], event.cwd
    while not os.path.isdir(cwd) and cwd != os.path.dirname(cwd):
        cwd = os.path.dirname(cwd)
    scope = Scope(library, cwd, session_id)
    if scope.project is None and (event.tool or cwd != event.cwd):
        session = sessions.find(session_id, event.agent[:200])
        return Scope(
            library, session.folder if session and os.path.isdir(session.folder) else event.cwd, session_id
        )
    return scope


def _follow(scope: Scope, sessions: Roster, session: Session, event: Event) -> None:
    folder = folder_of(scope)
    if folder != session.folder and (scope.project or not session.folder or event.kind == "start"):
        session.folder, session.edited, session.unrecalled = folder, [], []
    if event.fork and not session.fork and not session.checkpoint_at:
        session.fork = True
        session.inherit(sessions.main_of(session))
    if event.kind == "before_compact" or event.compacted:
        session.checkpoint_at = clock.now()
        session.lose_context()
    elif event.cleared or (event.kind == "start" and session.ended and not event.resumed):
        session.checkpoint_at = ""
        session.lose_context()
    session.ended = event.kind in ("end", "subagent_stop")
    session.working = event.kind not in ("start", "stop", "end", "subagent_stop")
    session.turns += event.kind == "stop"
    session.tool_calls += event.kind == "after_tool"
    if event.bridge and not event.agent:
        sessions.leave_clue("bridge", event.bridge, session)
    if event.tool and event.tool.memory_tool:
        _follow_memory_tool(sessions, session, event, event.tool, folder)


def _follow_memory_tool(
    sessions: Roster, session: Session, event: Event, tool: ToolCall, folder: str
) -> None:
    for kind, name in (("call", tool.id), ("tool", f"{folder} {tool.memory_tool}")):
        if event.kind == "before_tool":
            sessions.leave_clue(kind, name, session)
        else:
            sessions.take_clue(kind, name)
    if _just_wrote(event):
        sessions.main_of(session).stored = True


def _just_wrote(event: Event) -> bool:
    tool = event.tool if event.kind == "after_tool" else None
    return tool is not None and tool.memory_tool in nudge.WRITING_TOOLS and not tool.failed


def _tell(message: Message, event: Event) -> None:
    """Most urgent first, since each card gets the room that those before it left."""
    scope, session = message.scope, message.session
    if event.kind == "before_compact":  # this goes into the summary, where a card would be lost
        message.say("checkpoint", start.checkpoint(session))
        return
    tool = event.tool if event.kind == "after_tool" else None
    acted = bool(tool and (tool.memory_tool or any("knowlctl" in line for line in tool.commands)))
    changes.tell(message, just_wrote=_just_wrote(event), just_acted=acted)
    if not session.agent:
        arrivals.tell(message)
    if event.prompt:
        recall.for_prompt(message, event.prompt)
    if session.unrecalled:
        recall.for_files(message, session.unrecalled)
        session.unrecalled = []
    briefed_at = session.briefed.get(session.folder, "")
    if not session.fork and (not briefed_at or event.resumed):
        start.brief(message, since=briefed_at, is_visit=bool(session.briefed) and event.kind != "start")
    elif event.kind == "prompt" and not session.agent:
        message.say("notice", health.of(scope.home).take_notice(event.host))
    message.say("nudge", nudge.take(session))  # where the host could not hold a stop for it
