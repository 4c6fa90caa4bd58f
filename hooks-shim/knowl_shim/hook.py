"""`knowl-hook HOST EVENT`: forward the payload on stdin, print the answer, and never fail."""

import posix
import sys

from knowl_shim.wire import MAX_BODY, Client, is_on

DEADLINE = 3.0  # seconds; the hosts are told to wait for 5
_MAX_DROP_LOG = 64 * 1024


def note_dropped(home: str, host: str) -> None:
    """Leave a trace of an event that never reached the daemon, which counts it later."""
    try:
        log = posix.open(f"{home}/run/dropped", posix.O_WRONLY | posix.O_APPEND | posix.O_CREAT, 0o600)
        if posix.fstat(log).st_size < _MAX_DROP_LOG:
            posix.write(log, host.encode() + b"\n")
        posix.close(log)
    except OSError:
        pass  # nowhere is left to say it


def main() -> None:
    exit_code = 0
    home, host, event = [*sys.argv[1:], "", ""][:3]
    try:
        payload = sys.stdin.buffer.read(MAX_BODY + 1)
        if is_on(posix.environ.get(b"KNOWL_DISABLED", b"").decode(errors="replace")):
            posix._exit(0)
        fields = [b"host=" + host.encode(), b"event=" + event.encode()]
        status, out, err = Client(home).request(b"hook", fields, payload, DEADLINE)
        exit_code = int(status)
        sys.stdout.buffer.write(out)
        sys.stderr.buffer.write(err)
        sys.stdout.flush()
        sys.stderr.flush()
    except Exception:
        note_dropped(home, host)
    posix._exit(exit_code)  # the interpreter's own shutdown would add a tenth to the hook's time
