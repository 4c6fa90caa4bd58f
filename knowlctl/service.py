"""Starting the daemon at login: a systemd user unit, or a launchd agent."""

import hashlib
import os
import plistlib
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from knowld.errors import KnowlError
from knowld.launchers import write_launchers
from knowld.paths import replace_file

_UNIT = """\
[Unit]
Description=knowld, memory for AI coding agents

[Service]
ExecStart=/bin/sh "{launcher}" --service
Restart=on-failure
RestartSec=2
TimeoutStopSec=60

[Install]
WantedBy=default.target
"""
_UNIT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"})


class Service(ABC):
    manager: str

    def __init__(self, home: Path) -> None:
        self._home, self._launcher = home, str(home / "bin" / "knowl-daemon")
        is_default = home == (Path.home() / ".knowl").resolve()
        self.name = "knowld" if is_default else f"knowld-{hashlib.sha256(bytes(home)).hexdigest()[:8]}"

    @property
    @abstractmethod
    def path(self) -> Path: ...

    @abstractmethod
    def definition(self) -> bytes: ...

    @abstractmethod
    def state(self) -> str:
        """`running`, `failed`, `stopped`, or `unknown` when the manager does not answer."""

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _stop(self) -> None: ...

    def install(self) -> None:
        write_launchers(self._home)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(self.path, self.definition(), mode=0o644)
        self._start()

    def uninstall(self) -> bool:
        if not self.path.exists():
            return False
        self._stop()
        self.path.unlink()
        return True

    def _run(self, *command: str, check: bool = False) -> str:
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=90)
            problem = (done.stderr.strip() or f"exit {done.returncode}") if done.returncode else ""
        except (OSError, subprocess.TimeoutExpired) as error:
            done, problem = None, str(error)
        if check and problem:
            raise KnowlError(
                f"{self.path} is written, but {self.manager} did not start it ({problem}); "
                "run this again from a login session. Until then, clients start the daemon on demand"
            )
        return done.stdout if done else ""


class Systemd(Service):
    manager = "systemd"

    @property
    def path(self) -> Path:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return config / "systemd" / "user" / f"{self.name}.service"

    def definition(self) -> bytes:
        return os.fsencode(_UNIT.format(launcher=self._launcher.translate(_UNIT_ESCAPES)))

    def state(self) -> str:
        states = {"active": "running", "activating": "failed", "failed": "failed", "inactive": "stopped"}
        return states.get(self._run("systemctl", "--user", "is-active", self.path.name).strip(), "unknown")

    def _start(self) -> None:
        for arguments in (["daemon-reload"], ["enable", self.path.name], ["restart", self.path.name]):
            self._run("systemctl", "--user", *arguments, check=True)

    def _stop(self) -> None:
        self._run("systemctl", "--user", "disable", "--now", self.path.name)


class Launchd(Service):
    manager = "launchd"

    @property
    def path(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"

    def definition(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.name,
                "ProgramArguments": ["/bin/sh", self._launcher, "--service"],
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ExitTimeOut": 60,
                "ProcessType": "Interactive",  # hooks wait on it, so it must not be throttled
            }
        )

    def state(self) -> str:
        printed = self._run("launchctl", "print", f"gui/{os.getuid()}/{self.name}")
        if "state = running" in printed:
            return "running"
        return "stopped" if "last exit code = 0" in printed else "failed" if printed else "unknown"

    def _start(self) -> None:
        self._stop()
        self._run("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.path), check=True)

    def _stop(self) -> None:
        self._run("launchctl", "bootout", f"gui/{os.getuid()}/{self.name}")


def for_this_machine(home: Path) -> Service:
    return Launchd(home) if sys.platform == "darwin" else Systemd(home)
