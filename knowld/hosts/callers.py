"""Which session makes an MCP call, for hosts whose one server answers every window from no known folder.

Such a host's server is started with KNOWL_HOST set, and its hook before each tool announces the call.
"""

import threading
import time
from collections import deque
from typing import NamedTuple

import msgspec

from knowld.hosts.payloads import Payload
from knowld.sessions.events import Event

_APPROVAL_SECONDS = 3600  # a person may be asked between the hook and the call
_AT_ONCE_SECONDS = 2  # for a host that reshapes the arguments on the way


class Call(NamedTuple):
    host: str
    tool: str
    digest: int
    at: float
    cwd: str
    session: str
    agent: str


_lock = threading.Lock()
_announced: deque[Call] = deque(maxlen=256)  # latest first


def announce(event: Event, tool: str, arguments: Payload) -> None:
    caller = (event.cwd, event.session[:200], event.agent[:200])
    call = Call(event.host, tool, _digest(arguments), time.monotonic(), *caller)
    with _lock:
        _announced.appendleft(call)


def claim(host: str, tool: str, arguments: Payload) -> Call | None:
    digest, now = _digest(arguments), time.monotonic()
    with _lock:
        calls = [call for call in _announced if (call.host, call.tool) == (host, tool)]
        exact = [call for call in calls if call.digest == digest and now - call.at < _APPROVAL_SECONDS]
        for call in exact or [call for call in calls if now - call.at < _AT_ONCE_SECONDS]:
            _announced.remove(call)
            return call
    return None


def _digest(arguments: Payload) -> int:
    return hash(msgspec.json.encode(arguments, order="sorted"))
