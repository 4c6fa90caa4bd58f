"""Running git on our own bare mirror, and never on the repository that the caller is in."""

import os
import subprocess
from pathlib import Path

from knowld.errors import KnowlError

FETCHED = "refs/fetched"  # in the mirror: what the remote's ref was last seen to be
OUTGOING = "refs/outgoing"  # and what it should become

# Git sets these for its hooks and aliases, where they name the user's repository.
_REDIRECTING = {
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE"),
    *("GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_REPLACE_REF_BASE", "GIT_CONFIG", "GIT_DEFAULT_HASH"),
}
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.logAllRefUpdates=false", "protocol.ext.allow=never"),
    *("gc.autoDetach=false", "maintenance.autoDetach=false"),
)


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING}


def start(folder: Path, *arguments: str, env: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
    settings = [part for setting in _SETTINGS for part in ("-c", setting)]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            ["git", "-C", folder, *settings, *arguments],
            env=env or environment(),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
    except FileNotFoundError:
        raise KnowlError("git is not on the PATH; install it, then run `knowlctl daemon stop`") from None


def attempt(
    folder: Path, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    with start(folder, *arguments, env=env) as process:
        out, err = process.communicate(stdin)
    return subprocess.CompletedProcess(arguments, process.returncode, out, err)


def on_mirror(mirror: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    done = attempt(mirror, "--git-dir=.", *arguments, stdin=stdin)
    if done.returncode:
        raise KnowlError(
            f"git {arguments[0]} failed in {mirror} ({complaint(done.stderr)}); "
            "check the disk, or delete that folder, which is only a copy of the remote"
        )
    return done.stdout


def complaint(stderr: bytes) -> str:
    """What git said went wrong, on one line and without its advice."""
    lines = stderr.decode(errors="replace").partition("\n\nPlease make sure")[0].splitlines()
    said = [line.strip().removeprefix("fatal: ") for line in lines if not line.startswith("hint:")]
    return " ".join(" ".join(said).split())[:600] or "no reason given"


def purge(mirror: Path) -> None:
    """Destroy whatever the mirror holds that the remote's ref does not reach."""
    on_mirror(mirror, "update-ref", "-d", OUTGOING)
    on_mirror(mirror, "repack", "-a", "-d", "-q", "--window=0", "--no-write-bitmap-index")
    on_mirror(mirror, "prune", "--expire=now")
