"""Reaching the remote. This runs in knowlctl, which has the user's credentials, environment and terminal."""

import fcntl
import getpass
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from knowld.errors import KnowlError, Refused
from knowld.team import git

_ATTEMPTS = 20
_ACCESS = re.compile(r"(credential|http|url|ssh)\.|core\.(sshcommand|askpass|gitproxy)$")
_OVERTAKEN = re.compile(rb"stale info|failed to (update|lock)|cannot lock|old value|already exists")
_LOGIN = re.compile(r"(?i)authenticat|permission denied|could not read (username|password)|error: 40[13]")
# A password may hold a slash, as long as what comes before it can't be read as a port.
_USER = re.compile(r"(?<=://)([^/:]*)(?::(?!\d+/).*|:[^/]*)?@")


def without_credentials(url: str) -> str:
    """A token can stand as the password, as an HTTP user's name or in the query."""
    if "://" not in url:
        return url
    return _USER.sub(r"\1@" if "ssh" in url.partition("://")[0] else "", url, count=1).partition("?")[0]


def resolve(typed: str, folder: Path) -> str:
    """A URL, a path or the name of one of the project's remotes, as something that works from anywhere."""
    url, base = typed.strip(), Path.cwd()
    if re.fullmatch(r"\w[\w.-]*", url) and (named := git.attempt(folder, "remote", "get-url", url).stdout):
        url, base = os.fsdecode(named).strip(), folder
    if not url or not url.isprintable() or re.match(r"-|(ext|fd)::|\w+://-", url):
        raise Refused("that is not a git remote; give a URL such as git@example.com:team/app.git, or a path")
    is_path = ":" not in url.partition("/")[0]
    return os.path.normpath(base / os.path.expanduser(url)) if is_path else url


def _settings(folder: Path, *options: str) -> list[tuple[str, str]]:
    listed = os.fsdecode(git.attempt(folder, *options, "config", "--list", "-z").stdout).split("\0")[:-1]
    return [
        (name, value if has_value else "true")
        for name, has_value, value in (setting.partition("\n") for setting in listed)
    ]


def _login_name() -> str:
    with suppress(KeyError, OSError):  # a container's user may have none
        return getpass.getuser()
    return "unknown"


class Remote:
    """`folder` is where the user's git settings for it apply: the project, or the Knowl home."""

    def __init__(self, url: str, folder: Path, ref: str = "", mirror: Path | None = None) -> None:
        self._url, self._ref, self._mirror = url, ref, mirror or Path("/")
        settings = _settings(folder)
        name = os.environ.get("GIT_AUTHOR_NAME") or dict(settings).get("user.name") or _login_name()
        email = os.environ.get("GIT_AUTHOR_EMAIL") or dict(settings).get("user.email", "")
        self.identity = {"name": name, "email": email}
        self._env = git.environment()
        if not sys.stdin.isatty():
            self._env["GIT_TERMINAL_PROMPT"] = "0"
        # A key or a credential helper may be set for this one repository, where the mirror would not see it.
        access = [setting for setting in settings if _ACCESS.match(setting[0])]
        everywhere = _settings(Path("/")) if access else []
        for key, value in (setting for setting in access if setting not in everywhere):
            count = int(self._env.get("GIT_CONFIG_COUNT") or 0)
            self._env |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
            self._env["GIT_CONFIG_COUNT"] = str(count + 1)

    def check(self) -> None:
        done = git.attempt(self._mirror, "ls-remote", "--", self._url, "HEAD", env=self._env)
        if done.returncode:
            raise self._failure("read", done.stderr, "nothing was connected")

    @contextmanager
    def turn(self) -> Iterator[None]:
        """One command at a time uses the mirror, which is made here if it is missing."""
        self._mirror.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(self._mirror / "turn", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for left_by_a_crash in (*self._mirror.glob("*.lock"), *self._mirror.glob("refs/*.lock")):
                left_by_a_crash.unlink()
            if not (self._mirror / "objects").is_dir():
                git.on_mirror(self._mirror, "init", "-q", "--bare", "--template=")
            yield

    def fetch(self) -> None:
        # As a pattern, a ref that nobody has pushed yet is no error.
        refspec = f"+{self._ref}*:{git.FETCHED}*"
        done = self._run("fetch", "--prune", "--no-tags", "--no-write-fetch-head", "--", self._url, refspec)
        if done.returncode:
            raise self._failure("read", done.stderr, "nothing was changed, and the queue is intact")

    def publish(self, prepare: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Fetch, `prepare` a commit on top and push it. If a teammate got there first, do it all again."""
        for attempt in range(_ATTEMPTS):
            self.fetch()
            prepared = prepare()
            if not prepared["commit"] or self._push(prepared["commit"], prepared["parent"]):
                return prepared
            time.sleep(random.uniform(0, 0.03 * attempt))
        raise KnowlError("the remote's ref is locked or keeps changing; the queue is intact, so try again")

    def _push(self, commit: str, parent: str) -> bool:
        """False if the ref is no longer at `parent`."""
        arrived = False
        try:
            lease = f"--force-with-lease={self._ref}:{parent}"
            done = self._run("push", "--porcelain", lease, "--", self._url, f"{commit}:{self._ref}")
            arrived = done.returncode == 0
        finally:
            if not arrived:
                git.purge(self._mirror)  # or a later `forget` would leave the unsent text behind
        verdict = b"".join(re.findall(rb"(?m)^!\t.*\t(.*)", done.stdout))
        if arrived:
            git.on_mirror(self._mirror, "update-ref", git.FETCHED, commit)
        elif not _OVERTAKEN.search(verdict):
            raise self._failure("write to", verdict + b"\n" + done.stderr, "the queue is intact")
        return arrived

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return git.attempt(self._mirror, "--git-dir=.", *arguments, env=self._env)

    def _failure(self, verb: str, stderr: bytes, outcome: str) -> KnowlError:
        shown = without_credentials(self._url)
        stderr = stderr.replace(os.fsencode(self._url), os.fsencode(shown))
        for part in set(re.split(r"[:/@?&=]", self._url)) - set(re.split(r"[:/@?&=]", shown)) - {""}:
            stderr = re.sub(rb"(?<!\w)%s(?!\w)" % re.escape(os.fsencode(part)), b"***", stderr)
        cause = git.complaint(stderr)
        remedy = (
            "your git credentials" if _LOGIN.search(cause) else "the address, the network and your access"
        )
        return KnowlError(f"could not {verb} {shown} ({cause}); {outcome}. Check {remedy}, and try again")
