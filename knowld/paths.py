"""Where things live, and the one way to replace a file."""

import os
from collections.abc import Iterable
from pathlib import Path


def knowl_home() -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.environ.get("KNOWL_HOME") or "~/.knowl")))


def replace_file(path: Path, content: bytes | Iterable[bytes], mode: int = 0o600) -> None:
    """Readers see the old file or the new one, whole, even after a crash."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
