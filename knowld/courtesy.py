"""Bulk work in Python pauses for hooks and tool calls, which would otherwise keep queueing for the GIL."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PAUSE_SECONDS = 0.015  # a request that takes longer is slow anyway, or is waiting for the bulk work itself
_WORK_SECONDS = 0.002  # between pauses at least, so that steady traffic can't starve the work
_deadlines: dict[int, float] = {}  # by the thread that serves an urgent request
_resumed = threading.local()


@contextmanager
def urgent() -> Iterator[None]:
    _deadlines[threading.get_ident()] = time.monotonic() + _PAUSE_SECONDS
    try:
        yield
    finally:
        del _deadlines[threading.get_ident()]


def give_way() -> None:
    """Call it often. Most calls only read the clock."""
    if time.monotonic() < getattr(_resumed, "at", 0) + _WORK_SECONDS:
        return
    # A real sleep. A thread that drops the GIL only for an instant, as SQLite calls do, wins it straight
    # back, and the event loop never gets to see the request.
    time.sleep(0.0001)
    until = max(_deadlines.copy().values(), default=0)
    while _deadlines and time.monotonic() < until:
        time.sleep(0.0005)
    _resumed.at = time.monotonic()
