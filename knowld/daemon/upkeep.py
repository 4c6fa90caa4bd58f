"""What the daemon does between requests, on threads of its own."""

import ctypes
import threading
from collections.abc import Callable
from functools import partial

from knowld import config
from knowld.daemon import log
from knowld.errors import KnowlError
from knowld.launchers import write_launchers
from knowld.recall.library import Library, model_name
from knowld.sessions import roster

_TIDY_SECONDS = 20
_MODEL_IDLE_SECONDS = 600
_libc = ctypes.CDLL(None)


def limit_allocator() -> None:
    """glibc gives each thread an arena, and each arena keeps what it once needed."""
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(-8, 2)  # M_ARENA_MAX


def _return_freed_memory(_library: Library) -> None:
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def _tidy_stores(library: Library) -> None:
    for index in library.open_indexes():
        _attempt("saving", partial(index.store.if_free, index.save))
        if index.is_working:  # it may have been waiting for a model, or for room on the disk
            library.work_waiting.set()
    library.close_idle()
    library.models.unload_unused(_MODEL_IDLE_SECONDS)


def _tidy_sessions(library: Library) -> None:
    roster.of(library.home).tidy()


# Run every `_TIDY_SECONDS`. Each must cost next to nothing when it has nothing to do.
CHORES: list[Callable[[Library], None]] = [
    _tidy_stores,
    Library.take_snapshots,
    _tidy_sessions,
    _return_freed_memory,
]


def index_until(stopping: threading.Event, library: Library) -> None:
    """Load the model, then embed atoms and build graphs whenever there are any waiting."""
    _attempt("writing the launchers", partial(write_launchers, library.home))
    _attempt("loading the model", lambda: library.models.get(model_name(config.load(library.home))))
    _return_freed_memory(library)
    while library.work_waiting.wait() and not stopping.is_set():
        library.work_waiting.clear()
        while not stopping.is_set() and _attempt("indexing", library.work):
            pass
        if stopping.is_set():
            return


def tidy_until(stopping: threading.Event, library: Library) -> None:
    while not stopping.wait(_TIDY_SECONDS):
        for chore in CHORES:
            _attempt(chore.__name__, partial(chore, library))


def _attempt(task: str, action: Callable[[], object]) -> object:
    try:
        return action()
    except KnowlError:
        return None  # the next request meets the same trouble, and has someone to tell
    except Exception as error:
        log.failure(task, error)
        return None
