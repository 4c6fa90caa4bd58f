"""Notice one event arriving through two wirings: the machine's and the project's, or another host's file."""

import threading
import time

import msgspec

from knowld.sessions.events import Event

_WINDOW_SECONDS = 15  # longer than a hook may take, for hosts that run them one after another


class Twins:
    """An event that comes again through the same wiring is a new event, however soon it comes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seen: dict[int, tuple[float, set[str]]] = {}  # oldest first

    def is_second(self, event: Event, wiring: str) -> bool:
        call = event.tool
        # A borrowed hook file may give the same tool another name.
        what = call and (call.id, call.reads, call.writes, call.commands, call.memory_tool)
        key = hash(
            msgspec.json.encode((event.host, event.kind, event.session, event.agent, event.prompt, what))
        )
        now = time.monotonic()
        with self._lock:
            while self._seen and self._seen[oldest := next(iter(self._seen))][0] < now - _WINDOW_SECONDS:
                del self._seen[oldest]
            _, wirings = self._seen.pop(key, (now, set()))
            second = bool(wirings) and wiring not in wirings
            self._seen[key] = (now, wirings | {wiring} if second else {wiring})
        return second
