"""The words in which a profile says what its wiring is, and where it goes."""

import os
import shlex
from pathlib import Path
from typing import Any

import msgspec

SERVER = "knowl"
HOOK_TOOL = "knowl_hook"
_PORTABLE_HOME = "${KNOWL_HOME:-$HOME/.knowl}"

Keys = tuple[str | int, ...]


class Site(msgspec.Struct, frozen=True):
    """Where to wire: one project, or the whole machine."""

    home: Path  # the Knowl home
    project: Path | None
    transport: str = "mcp"

    @property
    def scope(self) -> str:
        return "project" if self.project else "machine"

    @property
    def machine(self) -> "Site":
        """For a file that a host keeps only once, for all projects."""
        return Site(self.home, None, self.transport)

    def user_folder(self, default: str, variable: str = "") -> Path:
        """A host's own folder: under the user's home, unless the host's variable moves it."""
        return Path(os.environ.get(variable) or Path.home() / default)

    def launcher(self, name: str) -> str:
        """As a shell word. A project's files get committed, so they find the Knowl home when they run."""
        if self.project:
            return f'"{_PORTABLE_HOME}/bin/{name}"'
        return shlex.quote(str(self.home / "bin" / name))

    def hook_line(self, host: str, event: str, *, passes_exit_2: bool = False) -> str:
        """A shell line that gives the neutral answer even when the launcher is gone or broken."""
        launcher = self.launcher("knowl-hook")
        scope = "" if self.project else "KNOWL_SCOPE=machine "
        otherwise = "[ $? != 2 ] || exit 2" if passes_exit_2 else "true"
        return f"[ -x {launcher} ] && {scope}{launcher} {host} {event} || {otherwise}"

    def server(self) -> dict[str, Any]:
        """The `command` and `args` that start the MCP bridge."""
        if self.project:
            return {"command": "sh", "args": ["-c", f"exec {self.launcher('knowl-mcp')}"]}
        return {"command": str(self.home / "bin" / "knowl-mcp"), "args": []}


class Server(msgspec.Struct, frozen=True):
    """Our MCP entry. It replaces the TypeScript Knowl's, and keeps keys that the user added to ours."""

    keys: Keys
    value: dict[str, Any]


class Item(msgspec.Struct, frozen=True):
    """An element of the list at `keys`: a hook, a group of hooks, or a name in a list of plugins."""

    keys: Keys
    value: Any


class Default(msgspec.Struct, frozen=True):
    """A key that the file must have, such as its format's version. One that is there is left as it is."""

    keys: Keys
    value: Any


class ConfigFile(msgspec.Struct, frozen=True):
    """A JSON, JSONC, TOML or YAML file of the user's. With no entries, it is only cleared of old hooks."""

    path: Path
    entries: list[Server | Item | Default]
    shared: bool = False  # other sites write it too, so it doesn't show that this one is wired
    takes_comments: bool = True  # or the host ignores the file if it has any, or a trailing comma
    takes_bom: bool = True


class OwnFile(msgspec.Struct, frozen=True):
    """A file that is wholly ours, such as a plugin."""

    path: Path
    text: str


File = ConfigFile | OwnFile


class Fault(msgspec.Struct, frozen=True):
    problem: str
    remedy: str
