"""The lifecycle engine: what to note and what to tell at each event of a session."""

from knowld import clock
from knowld.recall.library import Library
from knowld.recall.scope import Scope
from knowld.sessions import arrivals, changes, health, recall, roster, start
from knowld.sessions.cards import Message
from knowld.sessions.events import Answer, Event
from knowld.sessions.impact import recall_gap, tracker
from knowld.sessions.roster import Roster
from knowld.sessions.state import Session

WRITING_TOOLS = ("knowl_store", "knowl_update")


def handle(library: Library, event: Event) -> Answer:
    scope = Scope(library, event.cwd, event.session)
    sessions = roster.of(library.home)
    session = sessions.get(event.host, event.session[:200], event.agent[:200])
    with session.lock:
        _follow(scope, sessions, session, event)
        impact = tracker.handle(scope, event)
        session.open(impact.read + impact.written)
        if impact.written:
            session.edit(impact.written)
        message = Message(scope, session)
        message.say("impact", impact.card)
        if event.can_tell and not impact.refusal:
            _tell(message, event)
        # After file recall, whose deliveries count as retrievals.
        recall_gap.note(scope, impact.read + impact.written, subagent=bool(event.agent))
        answer = Answer(message.send(), impact.refusal)
        session.dirty = True
        if answer.context or event.tool is None:  # the rest can wait for the next tidying
            sessions.save(session)
    return answer


def _follow(scope: Scope, sessions: Roster, session: Session, event: Event) -> None:
    folder = str(scope.project.worktree if scope.project else scope.cwd)
    if folder != session.folder and (scope.project or not session.folder):
        session.folder, session.edited, session.unrecalled = folder, [], []
    if event.fork and not session.fork and not session.checkpoint_at:
        session.fork = True
        if event.agent:
            session.inherit(sessions.get(session.host, session.id))
    if event.kind == "before_compact" or event.compacted:
        session.checkpoint_at = clock.now()
        session.lose_context()
    elif event.kind == "start" and session.ended and not event.resumed:
        session.lose_context()
    session.ended = event.kind in ("end", "subagent_stop")
    session.working = event.kind not in ("start", "stop", "end", "subagent_stop")
    session.turns += event.kind == "stop"
    session.tool_calls += event.kind == "after_tool"


def _tell(message: Message, event: Event) -> None:
    """Most urgent first, since each card gets the room that those before it left."""
    scope, session, tool = message.scope, message.session, event.tool
    if event.kind == "before_compact":
        return  # a card given now would be summarised away
    wrote = event.kind == "after_tool" and tool is not None and tool.memory_tool in WRITING_TOOLS
    changes.tell(message, just_wrote=wrote)
    if not session.agent:
        arrivals.tell(message)
    if event.prompt:
        recall.for_prompt(message, event.prompt)
    if session.unrecalled:
        recall.for_files(message, session.unrecalled)
        session.unrecalled = []
    briefed_at = session.briefed.get(session.folder, "")
    if not session.fork and (not briefed_at or event.resumed):
        start.brief(message, since=briefed_at)
    elif event.kind == "prompt":
        message.say("notice", health.of(scope.home).take_notice(event.host))
