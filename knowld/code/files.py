"""Fingerprints of a project's files. Nothing here blocks, reads much, or follows a link out of it."""

import hashlib
import os
import stat
import time
from typing import NamedTuple

MAX_HASHED = 32_000_000  # of a larger file, only the size and both ends are hashed
_MAX_KEPT = 2_000_000
_END = 65_536
# File times tick coarsely, so a file this young can change again and keep its stamp.
_SETTLED_NS = 20_000_000
_SETTLED_WHOLE_SECONDS_NS = 2_000_000_000

GONE = "gone"  # the digest of a path at which there is no file

Stamp = tuple[int, ...]


class Snapshot(NamedTuple):
    digest: str
    stamp: Stamp | None  # while `stamp_of` equals this, the digest holds; None promises nothing
    data: bytes | None = None  # None for a huge or missing file


def relative(root: str, path: str) -> str | None:
    """The path from `root`, itself a real path, with links resolved. None if it leads elsewhere."""
    try:
        real = os.path.realpath(os.path.join(root, path))
        real.encode()
    except (OSError, ValueError):
        return None
    prefix = root.rstrip("/") + "/"
    return real.removeprefix(prefix) if real.startswith(prefix) else "." if real == root else None


def covers(cited: str, path: str) -> bool:
    """Whether `path` is the cited file, or lies in the cited directory."""
    return cited in (path, ".") or path.startswith(cited.rstrip("/") + "/")


def stamp_of(root: str, path: str) -> Stamp:
    try:
        return _stamp(os.stat(f"{root}/{path}"))
    except (OSError, ValueError):
        return ()


def snapshot(root: str, path: str) -> Snapshot | None:
    """The file as it is now. None if it can't be known: unreadable, not a regular file, or outside `root`."""
    inside = relative(root, path)
    if inside is None:
        return None
    try:
        # Even opening a FIFO would release a writer that waits on it.
        if not stat.S_ISREG(os.stat(f"{root}/{inside}").st_mode):
            return None
        with open(os.open(f"{root}/{inside}", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            data = file.read(status.st_size) if status.st_size <= _MAX_KEPT else None
            if data is not None:
                hashed = hashlib.sha256(data)
            elif status.st_size <= MAX_HASHED:
                hashed = hashlib.file_digest(file, "sha256")
            else:
                head, tail = (os.pread(file.fileno(), _END, at) for at in (0, status.st_size - _END))
                hashed = hashlib.sha256(b"%d:%b%b" % (status.st_size, head, tail))
    except (FileNotFoundError, NotADirectoryError):
        return Snapshot(GONE, ())
    except OSError:
        return None
    tick = _SETTLED_NS if status.st_ctime_ns % 10**9 else _SETTLED_WHOLE_SECONDS_NS
    settled = abs(time.time_ns() - status.st_ctime_ns) > tick
    return Snapshot(hashed.hexdigest(), _stamp(status) if settled else None, data)


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
