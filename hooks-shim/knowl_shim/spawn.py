"""Starting the daemon on demand, so that any number of clients at once make one."""

import fcntl
import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from knowl_shim.wire import Unreachable, check_owner, connect, exchange, remaining


def make_run_folder(home: str) -> None:
    os.makedirs(home, mode=0o700, exist_ok=True)
    os.makedirs(f"{home}/run", mode=0o700, exist_ok=True)
    check_owner(home)


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def start_lock(home: str, deadline: float) -> Iterator[None]:
    """Held by whoever is starting a daemon, from the last look for one until the new one listens."""
    make_run_folder(home)
    lock = os.open(f"{home}/run/start.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        while not try_lock(lock):
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(0.005)
        yield
    finally:
        os.close(lock)


def is_vacant(home: str, deadline: float, asking: bytes = b"") -> bool:
    """Whether there is no daemon, or the one that there is agrees to leave when asked this."""
    connection = connect(home, remaining(deadline))
    if connection is None:
        return True
    with closing(connection):
        return bool(asking) and exchange(connection, asking, b"", b"")[1] == b"leaving"


def start_daemon(home: str, deadline: float, replace: bool) -> None:
    """Return once a daemon listens. With `replace`, an older one is first asked to leave."""
    with start_lock(home, deadline):
        if is_vacant(home, deadline, b"retire" if replace else b""):
            _spawn(home, deadline)


def _spawn(home: str, deadline: float) -> None:
    # A bridge can outlive its own install. The launcher then leads to the one that replaced it.
    installed = os.path.exists(sys.executable) and os.path.exists(__file__)
    command = [sys.executable, "-P", "-m", "knowld"] if installed else [f"{home}/bin/knowl-daemon"]
    # The daemon closes this pipe once it listens, or writes on it why it can't.
    report, daemon_end = os.pipe()
    try:
        # The shell leaves at once, so the daemon is nobody's child. -P keeps the project off sys.path.
        shell = os.posix_spawn(
            "/bin/sh",
            ["sh", "-c", '"$0" "$@" --detached &', *command],
            {**os.environ, "KNOWL_HOME": home, "PYTHONPATH": "", "PYTHONHOME": ""},
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_DUP2, daemon_end, 1),
                (os.POSIX_SPAWN_DUP2, daemon_end, 2),
            ],
            setsid=True,
        )
    finally:
        os.close(daemon_end)
    with open(report, "rb") as pipe:
        os.waitpid(shell, 0)
        if not select.select([pipe], [], [], remaining(deadline))[0]:
            raise TimeoutError
        if complaint := pipe.read().decode(errors="replace").strip():
            raise Unreachable(f"the daemon could not start: {complaint.splitlines()[-1]}")
