"""MCP's JSON-RPC, without state: any request can be the first that this daemon sees."""

from typing import Any

import msgspec

from knowl_shim import __version__
from knowld import operations
from knowld.errors import KnowlError
from knowld.hosts import callers
from knowld.hosts.hooks import run_tool_hook
from knowld.mcp.tools import INSTRUCTIONS, TOOLS, listing
from knowld.recall.library import Library
from knowld.recall.scope import Scope
from knowld.sessions import calls

_STATELESS = "2026-07-28"
_WITH_INITIALIZE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_SERVER = {"name": "knowl", "version": __version__}
_OFFER = {"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "COPILOT_AGENT_SESSION_ID")

Result = dict[str, Any]


class _Params(msgspec.Struct, rename="camel"):
    name: str = ""
    arguments: msgspec.Raw = msgspec.Raw(b"{}")
    protocol_version: str = ""
    meta: dict[str, Any] | None = msgspec.field(default=None, name="_meta")


class _Message(msgspec.Struct):
    id: int | str | None = None
    method: str | None = None
    params: msgspec.Raw = msgspec.Raw(b"{}")


class _Failure(Exception):
    def __init__(self, code: int, message: str, **data: Any) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


def calling_session(context: dict[str, str], meta: dict[str, Any]) -> str:
    told = (meta.get("sessionId"), *map(context.get, _SESSION_VARIABLES))
    return next((session[:200] for session in told if isinstance(session, str) and session), "")


def handle(library: Library, line: bytes, context: dict[str, str]) -> tuple[bytes, bytes]:
    """The reply to one line (empty for a notification), and anything for the bridge's stderr."""
    reply: dict[str, Any] = {"jsonrpc": "2.0", "id": None}
    stderr = ""
    try:
        message = _decode(line, _Message, -32600)
        if message.id is None or message.method is None:
            return b"", b""
        reply["id"] = message.id
        params = _decode(message.params, _Params | None, -32602) or _Params()
        version = (params.meta or {}).get(_VERSION_KEY)
        if version not in (None, _STATELESS, *_WITH_INITIALIZE):
            raise _Failure(-32022, "Unsupported protocol version", supported=[_STATELESS], requested=version)
        if message.method == "tools/call":
            result, stderr = _call(library, params, context)
        else:
            result = _introduce(message.method, params, version == _STATELESS)
        reply["result"] = {"resultType": "complete", **result} if version == _STATELESS else result
    except _Failure as failure:
        reply["error"] = failure.error
    return msgspec.json.encode(reply), stderr.encode(errors="replace")


def _decode(data: bytes | msgspec.Raw, shape: Any, code: int) -> Any:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError as error:
        raise _Failure(code, f"Invalid request: {error}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _Failure(-32700, f"Parse error: {error}") from None


def _introduce(method: str, params: _Params, stateless: bool) -> Result:
    match method:
        case "initialize":
            version = (
                params.protocol_version
                if params.protocol_version in _WITH_INITIALIZE
                else _WITH_INITIALIZE[0]
            )
            return {"protocolVersion": version, "serverInfo": _SERVER, **_OFFER}
        case "server/discover":
            about = {"io.modelcontextprotocol/serverInfo": _SERVER}
            return {
                "resultType": "complete",
                "supportedVersions": [_STATELESS],
                "_meta": about,
                **_OFFER,
                **_UNCACHED,
            }
        case "tools/list":
            return {"tools": listing(), **(_UNCACHED if stateless else {})}
        case "ping":
            return {}
    raise _Failure(-32601, f"Method not found: {method[:100]}")


def _call(library: Library, params: _Params, context: dict[str, str]) -> tuple[Result, str]:
    arguments = b"{}" if bytes(params.arguments) == b"null" else params.arguments
    meta = params.meta or {}
    try:
        if params.name == "knowl_hook":
            output = run_tool_hook(library, _decode(arguments, dict[str, Any], -32602), meta, context)
            return _blocks(output.stdout), output.stderr
        if params.name not in TOOLS:
            raise _Failure(-32602, f"Unknown tool {params.name[:100]!r}; the tools are {', '.join(TOOLS)}")
        scope = Scope(library, context.get("cwd", ""), calling_session(context, meta))
        if (host := context.get("KNOWL_HOST")) and (
            call := callers.claim(host, params.name, _decode(arguments, dict[str, Any], -32602))
        ):
            scope, meta = Scope(library, call.cwd, call.session), {"threadId": call.agent}
        with calls.tool_call(scope, params.name, context, meta):
            result = operations.run(scope, TOOLS[params.name].operation, arguments)
        return _blocks(result.decode(), *dict.fromkeys(scope.notices)), ""
    except KnowlError as error:
        return _blocks(str(error)) | {"isError": True}, str(error) if params.name == "knowl_hook" else ""


def _blocks(*texts: str) -> Result:
    # A path in a message may hold bytes that are not text.
    return {
        "content": [
            {"type": "text", "text": text.encode(errors="replace").decode()} for text in texts if text
        ]
    }
