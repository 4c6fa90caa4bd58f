"""The scripts that hosts and the service manager run. Their paths outlast any one install."""

import os
import shlex
import sys
from pathlib import Path

import knowl_shim
from knowld.paths import replace_file


def client_command(module: str, home: Path) -> list[str]:
    """The command line of a thin client, in an interpreter that loads nothing it doesn't need."""
    site = str(Path(knowl_shim.__file__).parent.parent)
    program = f"import sys; sys.path.append({site!r}); from knowl_shim.{module} import main; main()"
    return [sys.executable, "-IS", "-c", program, str(home)]


def write_launchers(home: Path) -> None:
    # A hook whose interpreter or package was uninstalled must still give the neutral answer.
    guard = f"[ -x {shlex.quote(sys.executable)} ] && [ -f {shlex.quote(knowl_shim.__file__)} ] || exit 0\n"
    daemon = f"export KNOWL_HOME={shlex.quote(str(home))}\n", [sys.executable, "-P", "-m", "knowld"]
    scripts = {
        "knowl-hook": (guard, client_command("hook", home)),
        "knowl-mcp": ("", client_command("bridge", home)),
        "knowl-daemon": daemon,
    }
    (home / "bin").mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, (first, command) in scripts.items():
        path = home / "bin" / name
        script = os.fsencode(f'#!/bin/sh\n{first}exec {shlex.join(command)} "$@"\n')
        if not path.exists() or path.read_bytes() != script:
            replace_file(path, script, mode=0o700)


def become_bridge(home: Path, project: str | None = None) -> None:
    command = client_command("bridge", home) + ([os.path.expanduser(project)] if project else [])
    os.execv(command[0], command)
