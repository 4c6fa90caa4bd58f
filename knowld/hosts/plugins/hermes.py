"""knowld's plugin and MemoryProvider for Hermes. Written by `knowlctl init`, which replaces any edits.

It runs in Hermes' interpreter on the standard library alone, and never raises: newer Hermes takes an
exception in a hook for a refusal.
"""

import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_HOME = "<the Knowl home>"
_HOOK_SECONDS, _TOOL_SECONDS = 3.0, 60.0
_OWN_TOOLS = {"knowl_query": "query", "knowl_store": "content"}  # with the argument that each needs
_REVIEW = "Review the conversation above"  # Hermes' own background turn, which has the user's session id
_SUMMARY = "[CONTEXT COMPACTION"
_NO_FOLDER = "/"  # in no project, so memory is global
_MAX_SESSIONS = 1000
_MAX_RESULT = 200_000

Fields = dict[str, Any]


class _Session:
    parent = ""  # a subagent's main session
    folder = ""
    named = ""  # the folder that Hermes last named
    provided = False  # the provider serves it
    review = None  # the turn id of its background review
    summary: int | None = None  # a hash of what the last compaction left
    last = ""  # the event last sent

    def __init__(self, session_id: str) -> None:
        self.id = session_id
        self.shells: dict[object, str] = {}  # by tool call: where a running command started


# Hermes imports this file twice, for the hooks and for the provider, and both must know each session.
_shared = vars(sys.modules.setdefault("_knowl_shared", ModuleType("_knowl_shared")))
_sessions: dict[str, _Session] = _shared.setdefault("sessions", {})
_idle: dict[int, list[socket.socket]] = {}  # by process, so that a fork shares no connection


def _over_socket(frame: bytes, deadline: float) -> bytes:
    idle = _idle.setdefault(os.getpid(), [])
    try:
        connection, is_new = idle.pop(), False
    except IndexError:
        connection, is_new = socket.socket(socket.AF_UNIX), True
    try:
        connection.settimeout(deadline - time.monotonic())
        if is_new:
            if os.lstat(f"{_HOME}/run").st_uid != os.geteuid():
                raise PermissionError
            connection.connect(f"{_HOME}/run/knowld.sock")
        connection.sendall(frame)
        with connection.makefile("rb") as reply:
            if not (header := reply.readline().split()):
                raise ConnectionResetError
            out, _ = reply.read(int(header[1])), reply.read(int(header[2]))
    except BaseException:
        connection.close()
        raise
    idle.append(connection)
    return out


def _ask(event: str, payload: Fields, folder: str, seconds: float) -> Fields:
    """Send a hook's payload or, with no event, an MCP request."""
    deadline = time.monotonic() + seconds
    body = json.dumps(payload, ensure_ascii=False, default=str).encode(errors="replace") + b"\n"
    disabled = os.environ.get("KNOWL_DISABLED", "")
    context = os.fsencode(f"cwd={folder}\0host=hermes\0event={event}\0KNOWL_DISABLED={disabled}")
    frame = b"%s 0 %d %d\n%s%s" % (b"hook" if event else b"mcp", len(context), len(body), context, body)
    try:
        out = _over_socket(frame, deadline)
    except TimeoutError:
        raise
    except OSError:  # the launchers start the daemon
        command = [f"{_HOME}/bin/knowl-hook", "hermes", event] if event else [f"{_HOME}/bin/knowl-mcp"]
        left = deadline - time.monotonic()
        out = subprocess.run(command, input=body, capture_output=True, cwd=folder, timeout=left).stdout
    return dict(json.loads(out or b"{}"))


def _mcp(method: str, seconds: float, folder: str = _NO_FOLDER, **params: Any) -> Any:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return _ask("", request, folder, seconds)["result"]


def _hermes(module: str, function: str, *arguments: Any) -> Any:
    """What a function of Hermes returns, or None where this version lacks it."""
    with suppress(Exception):
        return getattr(import_module(module), function)(*arguments)


def _session(session_id: str) -> _Session:
    session = _sessions.get(session_id) or _Session(session_id)
    if session_id:
        session = _sessions.setdefault(session_id, session)
    if len(_sessions) > _MAX_SESSIONS:
        _sessions.pop(next(iter(_sessions)), None)
    return session


def _shell_folder(hook: Fields) -> str:
    """Where relative paths start. It follows the agent's `cd`, and may be in a remote sandbox."""
    folder = _hermes("tools.terminal_tool", "get_session_cwd", hook.get("task_id") or hook.get("session_id"))
    return str(folder) if folder and os.path.isdir(folder) else ""


def _locate(session: _Session, hook: Fields) -> str:
    """Hermes names the session's folder in some calls, and in others the one it was started in."""
    named = str(_hermes("agent.runtime_cwd", "resolve_agent_cwd") or os.getcwd())
    if not session.folder:
        folder = _shell_folder(hook) or named
        session.folder = _NO_FOLDER if hook.get("platform") == "desktop" and folder == os.getcwd() else folder
    elif named not in (session.named, os.getcwd()) and not session.parent:  # the user opened another
        session.folder = named
    session.named = named
    return session.folder


def _send(event: str, hook: Fields) -> Fields:
    session = _session(hook.get("session_id") or hook["parent_session_id"])
    if session.review is not None and session.review == hook.get("turn_id"):
        return {}
    session.last, last = event, session.last
    if (last, event) == ("pre_verify", "on_session_end"):  # one turn's end, told twice
        return {}
    if session.folder == _NO_FOLDER and hook.get("cwd") == os.getcwd():
        hook = hook | {"cwd": ""}
    if session.parent:
        hook = {"child_session_id": session.id, **hook, "parent_session_id": session.parent}
    return _ask(event, hook, session.folder or _locate(session, hook), _HOOK_SECONDS)


def _safely(handler: Callable[[Fields], Any]) -> Callable[..., Any]:
    def call(**hook: Any) -> Any:
        try:
            return handler(hook) or None
        except Exception:
            with suppress(OSError), open(f"{_HOME}/run/dropped", "a") as log:  # the daemon counts these
                log.write("hermes\n")

    return call


def _before_turn(rules: str, hook: Fields) -> Fields:
    session, message = _session(hook["session_id"]), hook.get("user_message")
    opening = (str(each.get("content")) for each in (hook.pop("conversation_history", None) or ())[:10])
    summary = hash(tuple(text for text in opening if _SUMMARY in text))
    if isinstance(message, list):  # text beside images
        message = hook["user_message"] = "\n".join(part.get("text", "") for part in message)
    if str(message).startswith(_REVIEW):
        session.review = hook.get("turn_id")
        return {}
    _locate(session, hook)
    was_compacted, session.summary = session.summary not in (None, summary), summary
    if was_compacted and not session.provided:  # only a provider is told so
        _send("on_session_switch", {"session_id": session.id, "reason": "compression"})
    if session.provided and not _hermes("agent.memory_provider", "is_trivial_prompt", message):
        return {}  # `prefetch` follows
    answer = _send("pre_llm_call", hook)
    if answer and rules and hook.get("is_first_turn") and not session.provided:
        answer["context"] = f"{rules}\n\n{answer['context']}"
    return answer


def _before_tool(hook: Fields) -> Fields:
    folder = "" if "knowl_" in hook["tool_name"] else _shell_folder(hook)  # memory doesn't follow a `cd`
    answer = _send("pre_tool_call", hook | {"cwd": folder})
    if hook["tool_name"] == "terminal" and not answer:  # by its end, the command may have changed directory
        _session(hook["session_id"]).shells[hook.get("tool_call_id")] = folder
    return answer


def _after_tool(hook: Fields) -> str:
    result = hook.get("result")
    if not isinstance(result, str):
        return ""
    folder = _session(hook["session_id"]).shells.pop(hook.get("tool_call_id"), None)
    folder = _shell_folder(hook) if folder is None else folder
    sent = hook | {"cwd": folder, "result": result if len(result) < _MAX_RESULT else ""}
    if not (card := _send("transform_tool_result", sent).get("context")):
        return ""
    try:  # Hermes parses the result to learn whether a write landed
        parsed = json.loads(result)
    except ValueError:
        return f"{result}\n\n{card}"
    fields = parsed if isinstance(parsed, dict) else {"result": parsed}
    return json.dumps(fields | {"knowl": card}, ensure_ascii=False)


def _start_subagent(hook: Fields) -> None:
    parent, child = _session(hook["parent_session_id"]), _session(hook["child_session_id"])
    child.parent, child.folder = parent.parent or parent.id, parent.folder
    _send("subagent_start", hook)


def _run_tool(name: str, arguments: Fields, **hook: Any) -> str:
    try:
        session = _session(hook.get("session_id") or "")
        call: Fields = {
            "name": name,
            "arguments": arguments,
            "_meta": {"sessionId": session.parent or session.id, "threadId": session.id},
        }
        reply = _mcp("tools/call", _TOOL_SECONDS, session.folder or _locate(session, hook), **call)
        first, *notices = (block["text"] for block in reply["content"])
        if reply.get("isError"):
            return json.dumps({"error": first}, ensure_ascii=False)
        noted = {"result": json.loads(first), "notices": notices}
        return json.dumps(noted, ensure_ascii=False) if notices else str(first)
    except Exception as error:
        return json.dumps({"error": f"knowld gave no answer ({type(error).__name__}); run `knowlctl doctor`"})


def _rules() -> str:
    with suppress(Exception):
        return str(_mcp("initialize", _HOOK_SECONDS)["instructions"])
    return ""


def _register_plugin(context: Any) -> None:
    rules, listed = _rules(), {}
    with suppress(Exception):  # a daemon that gave no rules would only be waited for again
        listed = {tool["name"]: tool for tool in _mcp("tools/list", _HOOK_SECONDS)["tools"]} if rules else {}
    for name, argument in _OWN_TOOLS.items():
        bare = {"type": "object", "properties": {argument: {"type": "string"}}}
        tool = listed.get(name, {"description": "Project memory", "inputSchema": bare})
        schema = {"name": name, "description": tool["description"], "parameters": tool["inputSchema"]}
        with suppress(Exception):  # a toolset named like the MCP server would hide the server's tools
            context.register_tool(
                name=name, toolset="knowl-memory", schema=schema, handler=partial(_run_tool, name)
            )
    with suppress(Exception):
        context.register_system_prompt_section("knowl.rules", rules)
        _shared["has_section"], rules = True, ""
    handlers: dict[str, Callable[[Fields], Any]] = {
        "pre_llm_call": partial(_before_turn, rules),
        "pre_tool_call": _before_tool,
        "transform_tool_result": _after_tool,
        "subagent_start": _start_subagent,
    }
    for event in ("subagent_stop", "pre_verify", "on_session_end", "on_session_finalize"):
        handlers[event] = partial(_send, event)
    for event, handler in handlers.items():
        with suppress(Exception):
            context.register_hook(event, _safely(handler))


def _provider() -> Any:
    base: Any = import_module("agent.memory_provider").MemoryProvider

    class KnowlProvider(base):  # type: ignore[misc]
        name = "knowl"
        _session_id, _recalled = "", 0

        def is_available(self) -> bool:
            return os.path.exists(f"{_HOME}/bin/knowl-hook")

        def initialize(self, session_id: str, **_: Any) -> None:
            self._session_id = session_id
            _session(session_id).provided = True

        def get_tool_schemas(self) -> list[Fields]:
            return []  # the plugin's tools are told which session calls, and a provider's are not

        def system_prompt_block(self) -> str:
            return "" if _shared.get("has_section") else _rules()

        def prefetch(self, query: str, **_: Any) -> str:
            card = self._send("prefetch", query=query).get("context", "")
            self._recalled = len(set(re.findall(r"\b[0-9a-f]{16}\b", card)))
            return str(card)

        def recall_status(self) -> Any:
            status = partial(_hermes, "agent.memory_provider", "RecallStatus")
            return status("Knowl", self._recalled) if self._recalled else None

        def on_pre_compress(self, messages: object, **_: Any) -> str:
            self._send("on_pre_compress")
            return ""

        def on_session_switch(self, new_session_id: str, reason: str = "", **_: Any) -> None:
            folder = _session(self._session_id).folder
            self.initialize(new_session_id)
            if reason == "compression":
                _session(new_session_id).folder = folder
                self._send("on_session_switch", reason=reason)

        def _send(self, event: str, **hook: Any) -> Fields:
            return _safely(partial(_send, event))(session_id=self._session_id, **hook) or {}

    return KnowlProvider()


def register(context: Any) -> None:
    # Newer Hermes forwards the provider's `register_hook` too, so each import registers only its half.
    with suppress(Exception):
        if __name__.startswith("_hermes_user_memory"):
            context.register_memory_provider(_provider())
        else:
            _register_plugin(context)
