"""`knowl-mcp [PROJECT]`: carry MCP's lines between a host's stdio and the daemon, which speaks it."""

import posix
import sys

from knowl_shim.hook import DEADLINE, note_dropped
from knowl_shim.wire import Client, Unreachable

_TOOL_DEADLINE = 60.0


def serve(home: str) -> None:
    client, identity = Client(home), [b"bridge=" + posix.urandom(6).hex().encode()]
    for line in sys.stdin.buffer:
        # The daemon has no use for a notification, and waiting on one would hold up the hooks behind it.
        if line.isspace() or (b'"notifications/' in line and b'"id"' not in line):
            continue
        deadline = DEADLINE if b'"knowl_hook"' in line else _TOOL_DEADLINE
        try:
            status, out, err = client.request(b"mcp", identity, line, deadline)
            if status == b"error":
                raise Unreachable(err.decode())
        except Unreachable as error:
            out, err = _answer_alone(home, line, str(error)), b""
        if err:
            sys.stderr.buffer.write(err + b"\n")
            sys.stderr.flush()
        if out:
            sys.stdout.buffer.write(out + b"\n")
            sys.stdout.flush()


def _answer_alone(home: str, line: bytes, reason: str) -> bytes:
    """The host must not be left waiting: a hook gets the neutral answer, anything else the reason."""
    import json

    try:
        message = json.loads(line)
        reply = {"jsonrpc": "2.0", "id": message["id"]}
        params = message.get("params") or {}
        if params.get("name") == "knowl_hook":
            note_dropped(home, str(params.get("arguments", {}).get("host", "")))
            reply["result"] = {"resultType": "complete", "content": []}
        elif message.get("method") == "tools/call":
            content = [{"type": "text", "text": reason}]
            reply["result"] = {"resultType": "complete", "content": content, "isError": True}
        else:
            reply["error"] = {"code": -32603, "message": reason}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return b""  # a notification, or nothing that can be answered
    return json.dumps(reply).encode()


def main() -> None:
    home, *project = sys.argv[1:]
    try:
        if project:
            posix.chdir(project[0])
        serve(home)
    except (KeyboardInterrupt, BrokenPipeError):
        posix._exit(0)  # how hosts end their servers
    except OSError as error:
        sys.exit(f"knowl-mcp: {error}")
