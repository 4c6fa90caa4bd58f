"""The client's side of the socket.

A request is `KIND VERSION CONTEXT_BYTES BODY_BYTES\\n`, the context (NUL-separated `name=value`), the body.
A reply is `STATUS OUT_BYTES ERR_BYTES\\n` and those two parts. STATUS is an exit code, `error` (with the
message in ERR), `older` (the daemon is older than this client) or `progress` (the reply is still to come).

A hook pays for every import here, so this uses `posix` and `_socket` rather than `os` and `socket`.
"""

import _socket
import posix
import time

from knowl_shim import __version__

MAX_BODY = 16 * 1024 * 1024
SOCKET_NAME = "knowld.sock"
_SUN_PATH = 100
_ATTEMPTS = 4
# What tells the daemon which host and session is calling, and whether to stay out of this run.
_FORWARDED = (
    b"CLAUDE_CODE_SESSION_ID",
    b"CLAUDE_PROJECT_DIR",
    b"CODEX_SESSION_ID",
    b"COPILOT_AGENT_SESSION_ID",
    b"COPILOT_CLI",
    b"CURSOR_VERSION",
    b"KNOWL_DISABLED",
    b"KNOWL_HOST",
    b"KNOWL_SCOPE",
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

Reply = tuple[bytes, bytes, bytes]


def is_on(switch: str) -> bool:
    return switch.strip().lower() not in ("", "0", "false", "no", "off")


class Unreachable(Exception):
    """The daemon gave no answer. The message says why, and what to do."""


def at_socket(home: str, use: "Callable[[str], object]") -> None:
    """Call `use` (a bind or a connect) with an address that fits `sun_path`, however long the home is."""
    run = f"{home}/run"
    if len(f"{run}/{SOCKET_NAME}".encode(errors="surrogateescape")) < _SUN_PATH:
        use(f"{run}/{SOCKET_NAME}")
        return
    has_proc = posix.access("/proc/self/fd", posix.F_OK)
    folder = posix.open(run if has_proc else ".", posix.O_RDONLY)
    try:
        if has_proc:  # preferred, since a change of directory would affect other threads
            use(f"/proc/self/fd/{folder}/{SOCKET_NAME}")
        else:
            posix.chdir(run)
            use(SOCKET_NAME)
    finally:
        if not has_proc:
            posix.fchdir(folder)
        posix.close(folder)


def check_owner(home: str) -> None:
    run = posix.lstat(f"{home}/run")
    if run.st_uid != posix.geteuid() or run.st_mode & 0o170000 != 0o040000:
        raise Unreachable(f"{home}/run is not a directory that you own; remove it, or set KNOWL_HOME")
    if run.st_mode & 0o077:
        posix.chmod(f"{home}/run", 0o700)


def connect(home: str, timeout: float | None) -> _socket.socket | None:
    """None means that there is no daemon. Any other failure says nothing about that, and raises."""
    try:
        check_owner(home)
        connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        try:
            connection.settimeout(timeout)
            at_socket(home, connection.connect)
        except OSError:
            connection.close()
            raise
    except (FileNotFoundError, ConnectionRefusedError):
        return None
    except OSError as error:
        raise unreachable(home, error) from None
    return connection


def unreachable(home: str, error: OSError) -> Unreachable:
    if isinstance(error, PermissionError) or error.errno == 30:  # EROFS
        return Unreachable(
            f"this process may not use the socket in {home}/run ({error.strerror}), as happens in a sandbox; "
            "use the MCP tools (knowl_query, knowl_store), which run outside it"
        )
    if isinstance(error, TimeoutError | BlockingIOError):
        return Unreachable("the daemon did not answer in time; try again, or run `knowlctl daemon status`")
    return Unreachable(f"cannot reach the daemon ({error.strerror or error}); see {home}/knowld.log")


def exchange(
    connection: _socket.socket,
    kind: bytes,
    context: bytes,
    body: bytes,
    on_progress: "Callable[[bytes], object] | None" = None,
) -> Reply:
    header = b"%s %s %d %d\n" % (kind, __version__.encode(), len(context), len(body))
    connection.sendall(header + context + body)
    received = bytearray()
    while True:
        while (start := received.find(b"\n") + 1) == 0:
            received += _receive(connection)
        status, out_bytes, err_bytes = bytes(received[:start]).split()
        middle = start + int(out_bytes)
        end = middle + int(err_bytes)
        while len(received) < end:
            received += _receive(connection)
        if status != b"progress":
            return status, bytes(received[start:middle]), bytes(received[middle:end])
        if on_progress:
            on_progress(bytes(received[start:middle]))
        del received[:end]


def _receive(connection: _socket.socket) -> bytes:
    chunk = connection.recv(65536)
    if not chunk:
        raise ConnectionResetError("it closed the connection")
    return chunk


class Client:
    """One connection, which is made again, with a new daemon if need be, whenever it breaks."""

    def __init__(self, home: str) -> None:
        self.home = home
        self._connection: _socket.socket | None = None
        self._cwd = b""
        self._replaced_daemon = False
        self._variables = [b"%s=%s" % (key, posix.environ[key]) for key in _FORWARDED if key in posix.environ]

    def request(
        self,
        kind: bytes,
        fields: list[bytes],
        body: bytes,
        timeout: float | None,
        on_progress: "Callable[[bytes], object] | None" = None,
    ) -> Reply:
        if len(body) > MAX_BODY:
            raise Unreachable(f"the request is over the limit of {MAX_BODY >> 20} MB; send less at a time")
        deadline = None if timeout is None else time.monotonic() + timeout
        failure: OSError = ConnectionResetError("it keeps stopping")
        for _ in range(_ATTEMPTS):
            try:
                connection = self._connected(deadline)
                reply = exchange(connection, kind, self._context(fields), body, on_progress)
                if reply[0] != b"older":
                    return reply
                self.close()
                # Only once, so that a mislabelled build can't restart the daemon for ever.
                self._replaced_daemon = True
                self._start(deadline, replace=True)
            except OSError as error:
                self.close()
                failure = error
                if not isinstance(error, ConnectionError):
                    break
        raise unreachable(self.home, failure)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _context(self, fields: list[bytes]) -> bytes:
        try:  # noqa: SIM105 (contextlib is too slow to import)
            self._cwd = posix.getcwdb()  # asked each time, so that it follows a folder that was moved
        except FileNotFoundError:
            pass
        replaced = [b"replaced=1"] if self._replaced_daemon else []
        return b"\0".join([b"cwd=" + self._cwd, *self._variables, *fields, *replaced])

    def _connected(self, deadline: float | None) -> _socket.socket:
        if self._connection is None:
            self._connection = connect(self.home, remaining(deadline))
        if self._connection is None:
            self._start(deadline, replace=False)
            self._connection = connect(self.home, remaining(deadline))
        if self._connection is None:
            raise ConnectionRefusedError("it stopped as soon as it had started")
        self._connection.settimeout(remaining(deadline))
        return self._connection

    def _start(self, deadline: float | None, replace: bool) -> None:
        from knowl_shim.spawn import start_daemon

        start_daemon(self.home, deadline or time.monotonic() + 60, replace)


def remaining(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0.001)
