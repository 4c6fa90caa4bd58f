"""Quick requests run one after another. Run at once, they would spend half their time passing the GIL."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

_PATIENCE_SECONDS = 0.0015  # a request that runs longer holds nobody up any more


class Turns:
    def __init__(self) -> None:
        self._last: tuple[anyio.Event, anyio.Event] | None = None

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        """First come, first served."""
        started, done = anyio.Event(), anyio.Event()
        ahead, self._last = self._last, (started, done)
        try:
            if ahead and not ahead[1].is_set():
                if not ahead[0].is_set():
                    await ahead[0].wait()
                with anyio.move_on_after(_PATIENCE_SECONDS):
                    await ahead[1].wait()
            started.set()
            yield
        finally:
            started.set()
            done.set()
