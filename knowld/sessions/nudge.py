"""After substantial work with nothing stored, ask once for what was learned."""

from knowld.recall.scope import Scope
from knowld.sessions.state import Session

WRITING_TOOLS = ("knowl_store", "knowl_update")
_TURNS = 3
_TOOL_CALLS = 12  # with an edit among them
_READS = 5  # of memory, where no hook shows the rest of the work
_TEXT = (
    "knowl: this session has done substantial work and stored nothing. If it settled a decision, or found a "
    "constraint or a lasting fact, save each with knowl_store. If it did not, store nothing and carry on."
)


def weigh(scope: Scope, session: Session) -> None:
    """Call it when a turn ends or, for a host without hooks, after a tool call."""
    if session.nudge or session.stored or session.agent:
        return
    worked = session.turns >= _TURNS or (session.edited and session.tool_calls >= _TOOL_CALLS)
    if (worked or (not session.host and session.tool_calls >= _READS)) and (
        mode := scope.config["capture.nudge"]
    ) != "off":
        session.nudge = "due" if mode == "enforce" else "withheld"


def take(session: Session) -> str:
    if session.nudge != "due" or session.stored:
        return ""
    session.nudge = "asked"
    return _TEXT
