"""Reading and writing commits in our bare copy of the remote's ref. Nothing here uses the network."""

import re
import time
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from knowld.atoms import Label, Request
from knowld.errors import Unusable
from knowld.team import git

MAX_FILE = 1 << 20
_ASKED = 64  # names at a time; they fit in any pipe, so asking never waits on our reading
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class Identity(Request):
    name: Label
    email: Label


class Difference(NamedTuple):
    files: dict[str, str]  # the blob now at each path that changed; empty for a path that is gone
    is_everything: bool


class Mirror:
    def __init__(self, path: Path) -> None:
        self.path = path

    def tip(self) -> str:
        """Empty until somebody has pushed."""
        return (
            git.on_mirror(self.path, "for-each-ref", "--format=%(objectname)", git.FETCHED).decode().strip()
        )

    def difference(self, old: str, new: str) -> Difference:
        """Everything in `new`, if `old` is no commit that the mirror has."""
        options = ("diff-tree", "-r", "-z", "--no-renames")
        known = re.fullmatch("[0-9a-f]{40}", old) and new
        done = git.attempt(self.path, "--git-dir=.", *options, old, new) if known else None
        is_everything = done is None or done.returncode != 0
        if done and not is_everything:
            listed = done.stdout
        else:
            listed = git.on_mirror(self.path, *options, _EMPTY_TREE, new or _EMPTY_TREE)
        fields = listed.decode(errors="replace").split("\0")
        files = {
            path: "" if line.endswith("D") else line.split()[3]
            for line, path in zip(fields[::2], fields[1::2], strict=False)
        }
        return Difference(files, is_everything)

    def read(self, names: list[str]) -> Iterator[bytes]:
        """Each object's content. One that is missing, or over the limit, reads as empty."""
        with git.start(self.path, "--git-dir=.", "cat-file", "--batch") as process:
            assert process.stdin and process.stdout
            for number in range(len(names)):
                if number % _ASKED == 0:
                    process.stdin.write("\n".join([*names[number : number + _ASKED], ""]).encode())
                    process.stdin.flush()
                if not (header := process.stdout.readline().split()):
                    raise Unusable(f"{self.path} is damaged; delete it, as it is only a copy of the remote")
                size = int(header[2]) + 1 if len(header) == 3 else 0  # with the newline after it
                content = b""
                for left in range(size, 0, -MAX_FILE):
                    content = process.stdout.read(min(left, MAX_FILE))
                yield content[:-1] if size <= MAX_FILE else b""

    def commit(self, parent: str, files: dict[str, bytes], message: str, by: Identity) -> str:
        name, email = (re.sub(r"[<>\n\0]", "", text) for text in (by.name, by.email))
        stream = [
            f"reset {git.OUTGOING}\ncommit {git.OUTGOING}\nmark :1\n".encode(),
            f"committer {name} <{email}> {int(time.time())} +0000\n".encode(),
            _data(f"{message}\n".encode()),
            f"from {parent}\n".encode() if parent else b"",
            *(f"M 100644 inline {path}\n".encode() + _data(content) for path, content in files.items()),
            b"\nget-mark :1\n",
        ]
        return self._import(b"".join(stream))

    def without(self, path: str) -> str:
        """The fetched history, rewritten as if this file had never been in it."""
        options = ("--no-data", "--reencode=yes", f"--refspec={git.FETCHED}:{git.OUTGOING}")
        history, kept = BytesIO(git.on_mirror(self.path, "fast-export", *options, git.FETCHED)), []
        ending = f" {path}\n".encode()
        for line in history:
            if line.startswith(b"data "):  # a commit's message
                kept += [line, history.read(int(line[5:]))]
            elif not (line.startswith((b"M ", b"D ")) and line.endswith(ending)):
                kept.append(line)
        self._import(b"".join(kept))
        return git.on_mirror(self.path, "rev-parse", "--verify", git.OUTGOING).decode().strip()

    def _import(self, stream: bytes) -> str:
        return git.on_mirror(self.path, "fast-import", "--quiet", "--force", stdin=stream).decode().strip()


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
