import os
import sys
from collections.abc import Iterator
from typing import Any

import msgspec
import typer

from knowl_shim import __version__
from knowl_shim.wire import Unreachable
from knowlctl.client import call
from knowlctl.commands.daemon import daemon_status
from knowlctl.output import Json, report, say, table
from knowlctl.service import for_this_machine
from knowld import config
from knowld.checks import Check
from knowld.errors import KnowlError
from knowld.hosts import wiring
from knowld.hosts.plan import Site
from knowld.hosts.profiles import PROFILES
from knowld.paths import knowl_home
from knowld.projects import find_project

app = typer.Typer()


@app.command(epilog="Example: knowlctl doctor --json")
def doctor(as_json: Json = False) -> None:
    """Check the daemon, the model, the stores and each host's wiring. It repairs nothing itself."""
    checks: list[Check] = []
    for name, part in {
        "daemon": _daemon,
        "service": _service,
        "launchers": _launchers,
        "hosts": _hosts,
    }.items():
        try:
            checks += part()
        except (KnowlError, Unreachable, OSError) as error:
            fault = Check.failed(name, error)
            checks += [] if any(known.detail == fault.detail for known in checks) else [fault]
    rows = [msgspec.to_builtins(check) | {"ok": not check.remedy} for check in checks]
    faults = sum(not row["ok"] for row in rows)
    report({"ok": not faults, "faults": faults, "checks": rows}, as_json, _show)
    if faults:
        sys.stdout.flush()
        raise typer.Exit(1)


def _daemon() -> Iterator[Check]:
    call("project.ping")
    status = daemon_status()
    yield Check(
        "daemon",
        f"version {status.get('version', __version__)}, process {status['pid']}, in {status['home']}",
    )
    yield from msgspec.convert(call("doctor.check"), list[Check])


def _service() -> Iterator[Check]:
    unit = for_this_machine(knowl_home())
    if not unit.path.exists():
        yield Check("service", "not installed, so clients start the daemon on demand")
    elif unit.path.read_bytes() != unit.definition():
        yield Check(
            "service", f"{unit.path} is not as this version writes it", "run `knowlctl service install`"
        )
    else:  # a stopped one is no fault: an upgrade or `daemon stop` leaves it so until the next login
        state = unit.state()
        remedy = f"run `knowlctl service install` from a login session, and read {unit.manager}'s log"
        yield Check("service", f"{unit.path}: {state}", remedy if state in ("failed", "unknown") else "")


def _launchers() -> Iterator[Check]:
    folder = knowl_home() / "bin"
    broken = [
        name for name in ("knowl-hook", "knowl-mcp", "knowl-daemon") if not os.access(folder / name, os.X_OK)
    ]
    if broken:
        raise KnowlError(f"{' and '.join(broken)} can't be run from {folder}; run `knowlctl init`")
    yield Check("launchers", str(folder))


def _hosts() -> Iterator[Check]:
    home = knowl_home()
    sites = [Site(home, None, config.load(home)["hooks.transport"])]
    if project := find_project(os.getcwd(), home):
        sites.append(Site(home, project.worktree, config.load(home, project.folder)["hooks.transport"]))
    wired = []
    for host, profile in PROFILES.items():
        # A host without project files is wired once for the machine, whichever site asks.
        own = [site for site in sites if not site.project or profile.files(site) != profile.files(sites[0])]
        for site in (site for site in own if wiring.is_wired(host, site, typescript_too=True)):
            wired.append(host)
            name, faults = f"{host} wiring", wiring.check(host, site)
            yield from (Check(name, fault.problem, fault.remedy) for fault in faults)
            if not faults:
                yield Check(name, f"in place for the {site.scope}")
    if not wired:
        yield Check("hosts", "none is wired here; `knowlctl init HOST` wires one")


def _show(reply: dict[str, Any]) -> None:
    rows = [
        ("ok", row["name"], row["detail"])
        if row["ok"]
        else ("FAULT", row["name"], f"{row['detail']}\nTo fix: {row['remedy']}")
        for row in reply["checks"]
    ]
    table(("", "", ""), rows)
    say(f"\n{reply['faults']} to fix." if reply["faults"] else "\nAll is well.")
