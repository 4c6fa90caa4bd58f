"""The scripts that hosts run. Their paths never change; what they point to follows each install."""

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
    (home / "bin").mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, module, first in (("knowl-hook", "hook", guard), ("knowl-mcp", "bridge", "")):
        path = home / "bin" / name
        script = f'#!/bin/sh\n{first}exec {shlex.join(client_command(module, home))} "$@"\n'.encode()
        if not path.exists() or path.read_bytes() != script:
            replace_file(path, script, mode=0o700)
