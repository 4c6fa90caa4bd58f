"""Whether each host's events arrive: hooks fail open, so this is where their failures show."""

import os
import threading
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from knowld import clock

Cause = Literal["unreachable", "payload", "transport", "server", "engine"]

_REMEDIES: dict[Cause, str] = {
    "unreachable": "the daemon did not answer in time; run `knowlctl daemon status`, and read its log",
    "payload": "the host sent an event that could not be read; update knowld and run `knowlctl init {host}`",
    "transport": "the hooks don't match hooks.transport; run `knowlctl init {host}`",
    "server": 'a session ran without the MCP server "knowl"; approve or enable it in the host',
    "engine": "handling an event failed; run `knowlctl status` in the project, and read the daemon's log",
}
_RECENT_EVENTS = 500
_BLOCK = 4096


class HostHealth(msgspec.Struct, rename="camel", kw_only=True):
    host: str
    received: int
    dropped: int
    last_received: str | None
    last_dropped: str | None
    failing: bool  # nothing has been handled since the last drop
    remedy: str  # for the last drop
    p50_ms: float | None  # inside the daemon, over its recent events
    p95_ms: float | None


class _Counts(msgspec.Struct):
    received: int = 0
    dropped: int = 0
    announced: int = 0  # drops that a card has told of
    received_at: float = 0
    dropped_at: float = 0
    cause: Cause = "unreachable"


class Health:
    """The counts of one Knowl home. Each change is one small write, so they outlive a killed daemon."""

    def __init__(self, home: Path) -> None:
        self._file, self._spool = str(home / "hook-counts.json"), str(home / "run" / "dropped")
        self._lock = threading.Lock()
        self._seconds: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_RECENT_EVENTS))
        self._counts: dict[str, _Counts] = defaultdict(_Counts)
        with suppress(OSError, msgspec.DecodeError):
            self._counts |= msgspec.json.decode(Path(self._file).read_bytes(), type=dict[str, _Counts])

    def count_received(self, host: str, seconds: float) -> None:
        with self._lock:
            counts = self._counts[host]
            counts.received += 1
            counts.received_at = time.time()
            self._seconds[host].append(seconds)
            self._save()

    def count_dropped(self, host: str, cause: Cause) -> None:
        with self._lock:
            self._drop(host, cause, 1, time.time())

    def take_notice(self, host: str) -> str:
        """A sentence for the next card if the host has lost events since the last such sentence."""
        with self._lock:
            self._fold_spool()
            counts = self._counts.get(host)
            if counts is None or counts.dropped == counts.announced:
                return ""
            missed, counts.announced = counts.dropped - counts.announced, counts.dropped
            self._save()
        events = "1 event was" if missed == 1 else f"{missed} events were"
        return f"Memory capture stopped working: {events} dropped. Tell the user to run `knowlctl doctor`."

    def report(self) -> list[HostHealth]:
        with self._lock:
            self._fold_spool()
            return [self._row(host, counts) for host, counts in sorted(self._counts.items())]

    def _row(self, host: str, counts: _Counts) -> HostHealth:
        times = sorted(self._seconds[host])
        p50, p95 = (round(times[int(len(times) * q)] * 1000, 2) if times else None for q in (0.5, 0.95))
        return HostHealth(
            host=host,
            received=counts.received,
            dropped=counts.dropped,
            last_received=_stamp(counts.received_at),
            last_dropped=_stamp(counts.dropped_at),
            failing=counts.dropped_at > counts.received_at,
            remedy=_REMEDIES[counts.cause].format(host=host) if counts.dropped else "",
            p50_ms=p50,
            p95_ms=p95,
        )

    def _drop(self, host: str, cause: Cause, events: int, moment: float) -> None:
        counts = self._counts[host]
        counts.dropped += events
        if moment >= counts.dropped_at:
            counts.dropped_at, counts.cause = moment, cause
        self._save()

    def _fold_spool(self) -> None:
        """Take in the lines that shims left when they could not reach the daemon."""
        with suppress(OSError):
            os.rename(self._spool, taken := f"{self._spool}.taken")
            moment, lines = os.path.getmtime(taken), Path(taken).read_text(errors="replace").split()
            os.unlink(taken)
            for host, events in Counter(lines).items():
                self._drop(host, "unreachable", events, moment)

    def _save(self) -> None:
        # Padding, not truncation: a reader or a crash never meets a file cut short.
        encoded = msgspec.json.encode(self._counts)
        with suppress(OSError):  # a full disk must not break a hook
            descriptor = os.open(self._file, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.write(descriptor, encoded.ljust(len(encoded) // _BLOCK * _BLOCK + _BLOCK))
            finally:
                os.close(descriptor)


def _stamp(seconds: float) -> str | None:
    return clock.stamp(datetime.fromtimestamp(seconds, UTC)) if seconds else None


@cache
def of(home: Path) -> Health:
    return Health(home)
