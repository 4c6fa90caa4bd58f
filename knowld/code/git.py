"""What git knows of a worktree: its files, and what has changed since a ref."""

import os
import subprocess
from typing import NamedTuple

from knowld.errors import Refused

_SECONDS = 40


class Diff(NamedTuple):
    base: str  # the commit
    moves: dict[str, str | None]  # where each changed path is now; None if it was deleted


def diff_since(root: str, ref: str) -> Diff:
    """From the point where HEAD left `ref`, as a pull request shows it, up to the files on disk."""
    if _git(root, "rev-parse", "--git-dir") is None:
        raise Refused(f"{root} is not in a git repository, so there is no diff to check")
    commit = "\0" not in ref and _git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not commit or not commit.strip().isalnum():
        raise Refused(f"since: git knows no commit {ref!r}; name a branch, tag or commit, such as main")
    base = (_git(root, "merge-base", commit.decode().strip(), "HEAD") or commit).decode().strip()
    listed = _git(root, "diff", "--name-status", "-z", "--find-renames", "--relative", base, "--")
    if listed is None:
        raise Refused(f"git could not compare the files with {ref!r}; run `git diff` to see why")
    fields = iter(listed.decode(errors="replace").split("\0")[:-1])
    moves: dict[str, str | None] = {}
    for status in fields:
        path = next(fields)
        moves[path] = next(fields) if status[0] == "R" else None if status == "D" else path
    return Diff(base, moves)


def content_at(root: str, commit: str, path: str) -> bytes | None:
    return _git(root, "cat-file", "blob", f"{commit}:./{path}")


def files_matching(root: str, globs: list[str]) -> list[str]:
    """Tracked or not, less what is ignored. Empty outside a repository."""
    patterns = (f":(glob){glob}" for glob in globs)
    listed = _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    return sorted({*os.fsdecode(listed or b"").split("\0")[:-1]})


def _git(root: str, *arguments: str) -> bytes | None:
    # The daemon may have been started from a git hook, whose variables name another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(
            command,
            cwd=root,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except FileNotFoundError:
        raise Refused(
            "git is not on the daemon's PATH; install it, then run `knowlctl daemon stop`"
        ) from None
    except subprocess.TimeoutExpired:
        raise Refused(f"git took more than {_SECONDS} seconds; try a nearer ref") from None
    return None if done.returncode else done.stdout
