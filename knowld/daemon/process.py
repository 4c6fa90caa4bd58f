"""The daemon's process: one for each Knowl home. It listens before it imports anything heavy."""

import os
import signal
import socket
import sys
import time
from pathlib import Path

from knowl_shim import __version__, spawn, wire
from knowld.launchers import become_bridge
from knowld.paths import knowl_home

_USAGE = """usage: knowld [--service | serve | --version]

Run the daemon for $KNOWL_HOME (default ~/.knowl) in the foreground. Clients start it on demand.

  --service  take over from a daemon that a client started, as under a service manager
  serve      be an MCP server on stdio instead, like `knowlctl serve`"""
_HANDOVER_SECONDS = 45


class Post:
    """This process's hold on a Knowl home: the lifetime lock and the listening socket."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self._path = home / "run" / wire.SOCKET_NAME
        spawn.make_run_folder(str(home))
        self._lock = os.open(home / "run" / "daemon.lock", os.O_CREAT | os.O_RDWR, 0o600)

    def take(self) -> bool:
        """False if another daemon serves this home. One that is leaving is waited for, never killed."""
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while not spawn.try_lock(self._lock):
            if other := wire.connect(str(self.home), 5):
                other.close()
                return False
            if time.monotonic() > deadline:
                raise wire.Unreachable(
                    "another daemon holds this home but does not listen; try again shortly"
                )
            time.sleep(0.01)
        self._path.unlink(missing_ok=True)  # with the lock held, it can only be a dead daemon's
        self.listener = socket.socket(socket.AF_UNIX)
        wire.at_socket(str(self.home), self.listener.bind)
        self.listener.listen(1024)
        self._inode = self._path.stat().st_ino
        return True

    def take_over(self) -> bool:
        """Replace a daemon that a client started, unless that one is newer."""
        deadline = time.monotonic() + _HANDOVER_SECONDS
        with spawn.start_lock(str(self.home), deadline):
            return spawn.is_vacant(str(self.home), deadline, b"yield") and self.take()

    def is_still_ours(self) -> bool:
        try:
            return self._path.stat().st_ino == self._inode
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:
            return True

    def withdraw(self) -> None:
        """From here on, clients find no daemon and start the next one, which waits for the lock."""
        if self.is_still_ours():
            self._path.unlink(missing_ok=True)
        self._inode = -1


def main() -> None:
    mode, home = " ".join(sys.argv[1:]), knowl_home()
    if mode == "serve":
        become_bridge(home)
    if mode not in ("", "--detached", "--service"):
        print(f"knowld {__version__}" if mode == "--version" else _USAGE)
        sys.exit(0 if mode in ("--version", "--help", "-h") else 2)
    os.chdir("/")
    os.umask(0o077)
    if mode == "--detached":
        _drop_inherited_state()
    try:
        post = Post(home)
        if not (post.take_over() if mode == "--service" else post.take()):
            sys.exit(0 if mode else f"knowld: a daemon already serves {home}; `knowlctl daemon stop` ends it")
    except (OSError, wire.Unreachable) as error:
        sys.exit(f"knowld: {error}")
    if mode == "--detached":  # closing the starter's pipe tells it that we listen
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        os.close(silence)
    # Requests are small, so a library's pool of threads would only cost memory and idle CPU.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    from knowld.daemon import server

    server.run(post)


def _drop_inherited_state() -> None:
    """A host waits for as long as one of its pipes is open, and a background job starts deaf to SIGINT."""
    for name in os.listdir("/dev/fd"):
        if int(name) > 2:
            os.closerange(int(name), int(name) + 1)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
