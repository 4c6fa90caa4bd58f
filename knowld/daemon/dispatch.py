"""From a request to whatever answers it. This runs on a worker thread."""

from collections.abc import Callable
from contextlib import nullcontext

import msgspec

from knowld import courtesy, operations
from knowld.daemon import log
from knowld.daemon.frames import Frame, Reply
from knowld.errors import KnowlError
from knowld.hosts.hooks import run_command_hook
from knowld.mcp import protocol
from knowld.recall.library import Library
from knowld.recall.scope import Scope
from knowld.sessions import calls


def answer(library: Library, frame: Frame, send: Callable[[Reply], None]) -> Reply:
    """The one error boundary of a request: whatever goes wrong, only this request fails."""
    try:
        with nullcontext() if frame.kind == "call" else courtesy.urgent():
            return _route(library, frame, send)
    except KnowlError as error:
        return Reply.error(error)
    except Exception as error:
        log.failure(frame.kind, error)
        return Reply.error(f"internal error ({type(error).__name__}); {library.home}/knowld.log says where")


def _route(library: Library, frame: Frame, send: Callable[[Reply], None]) -> Reply:
    context, body = frame.context, frame.json()
    if frame.kind == "mcp":
        return Reply(b"0", *protocol.handle(library, body, context))
    if frame.kind == "hook":
        output = run_command_hook(library, context.get("host", ""), context.get("event", ""), body, context)
        return Reply(b"%d" % output.exit_code, output.stdout.encode(), output.stderr.encode())
    if frame.kind == "call":
        actor = context.get("actor") or protocol.calling_session(context, {})
        scope = Scope(library, context.get("cwd", ""), actor)
        scope.progress = lambda *step: send(Reply(b"progress", msgspec.json.encode(step)))
        result = operations.run(scope, context.get("operation", ""), body)
        calls.note_command(scope, context.get("operation", ""))
        return Reply(b"0", result, "\n".join(dict.fromkeys(scope.notices)).encode(errors="replace"))
    return Reply.error(f"unknown kind of request {frame.kind!r}; it must be call, hook or mcp")
