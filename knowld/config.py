"""Settings. A project's `.knowl/config.json` overrides the Knowl home's, which overrides the defaults."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from knowld.errors import Refused, Unusable
from knowld.paths import replace_file

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_MODES = ("off", "shadow", "enforce")
_MAX_BYTES = 1 << 20


class Setting(NamedTuple):
    default: str | int | bool
    help: str
    choices: tuple[str, ...] = ()

    def accepts(self, value: object) -> bool:
        if type(value) is not type(self.default) or value == "":
            return False
        return (
            value in self.choices if self.choices else not isinstance(value, int) or 0 <= value <= 1_000_000
        )

    @property
    def expected(self) -> str:
        kinds = {bool: "true or false", int: "a whole number up to 1000000", str: "some text"}
        return " or ".join(self.choices) or kinds[type(self.default)]


SETTINGS = {
    "search.vector.enabled": Setting(True, "Search by meaning as well as by keyword."),
    "search.vector.model": Setting(DEFAULT_MODEL, "An ONNX sentence model: a hub id or an absolute folder."),
    "search.pathsChanged": Setting(True, "Mark atoms whose cited files have changed."),
    "session.expiryHours": Setting(24, "How long an atom of the session namespace stays active."),
    "hooks.transport": Setting("mcp", "How hosts deliver hook events.", ("mcp", "command")),
    "capture.nudge": Setting("shadow", "Ask once to store something after substantial work.", _MODES),
    "impact.enabled": Setting(True, "Tell a session when code that it read has changed."),
    "impact.gate": Setting("shadow", "Refuse a write that rests on code that has changed.", _MODES),
    "cloud.autoStage": Setting(True, "Stage each write for the team, once a remote is connected."),
}

Config = dict[str, Any]


def load(*folders: Path) -> Config:
    """Every setting by its dotted name; a later folder's config.json wins."""
    config: Config = {key: setting.default for key, setting in SETTINGS.items()}
    for folder in folders:
        path = f"{folder}/config.json"
        try:
            stat = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        config |= _overrides(path, (stat.st_ino, stat.st_ctime_ns, stat.st_size))
    return config


def setting(key: str) -> Setting:
    if key not in SETTINGS:
        raise Refused(f"there is no setting {key!r}; `knowlctl config list` shows them all")
    return SETTINGS[key]


def parse(key: str, text: str) -> str | int | bool:
    """The value of a setting as a user typed it."""
    wanted = setting(key)
    value: str | int | bool = text.strip()
    if isinstance(wanted.default, bool):
        value = {"true": True, "false": False}.get(text.strip().lower(), text)
    elif isinstance(wanted.default, int) and text.strip().isdecimal():
        value = int(text)
    if not wanted.accepts(value):
        raise Refused(f"{key} must be {wanted.expected}")
    return value


def save(folder: Path, key: str, value: str | int | bool | None) -> None:
    """Set one key, or remove it with None, and keep whatever else the file holds."""
    path = folder / "config.json"
    document: dict[str, Any] = read(path) if path.exists() else {"version": 1}
    section = document
    *parents, leaf = key.split(".")
    for name in parents:
        if not isinstance(section.get(name), dict):
            section[name] = {}
        section = section[name]
    if value is None:
        section.pop(leaf, None)
    else:
        section[leaf] = value
    replace_file(path, json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n")


def read(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:
            raise Unusable(f"{path} is not a regular file under 1 MB; delete it to get the defaults")
        document = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise Unusable(
            f"{path} cannot be read as JSON ({error}); fix it, or delete it for the defaults"
        ) from None
    if not isinstance(document, dict):
        raise Unusable(f"{path} must hold a JSON object; fix it, or delete it for the defaults")
    return document


@lru_cache(maxsize=256)
def _overrides(path: str, _file_version: tuple[int, int, int]) -> Config:
    document = read(Path(path))
    found = {}
    for key, wanted in SETTINGS.items():
        value: Any = document
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else value
        value = document.get(key, value)  # as `config list` spells it
        if value is None:
            continue
        if not wanted.accepts(value):
            raise Unusable(f"{path}: {key} must be {wanted.expected}; fix the file")
        found[key] = value
    return found
