"""Showing how far a long operation has got."""

import sys
import time
from typing import Any

from knowlctl.client import call


def call_showing_progress(operation: str, /, **arguments: Any) -> Any:
    """On stderr: one line that a terminal redraws, and anywhere else a line every two seconds."""
    terminal, shown_at = sys.stderr.isatty(), time.monotonic()

    def show(what: str, done: int, total: int) -> None:
        nonlocal shown_at
        line = f"{what}: {min(done / total, 1):.0%}" if total else f"{what}: {done:,} records"
        if terminal:  # the cursor waits at the start, so whatever is printed next takes the line's place
            print(f"\x1b[K{line}", end="\r", file=sys.stderr, flush=True)
        elif time.monotonic() - shown_at > 2:
            shown_at = time.monotonic()
            print(line, file=sys.stderr, flush=True)

    try:
        return call(operation, show, **arguments)
    finally:
        if terminal:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
