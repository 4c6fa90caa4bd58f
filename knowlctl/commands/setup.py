import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer
from typer import Argument, Option

from knowlctl.commands.data import show_arrivals
from knowlctl.model import ensure_model
from knowlctl.output import Json, report, say, warn
from knowlctl.progress import call_showing_progress
from knowld.errors import KnowlError, Unusable
from knowld.hosts import wiring
from knowld.hosts.plan import Site
from knowld.hosts.profiles import PROFILES, named
from knowld.launchers import write_launchers
from knowld.paths import knowl_home
from knowld.projects import can_be_project, find_project

app = typer.Typer()

Hosts = Annotated[list[str] | None, Argument(metavar="[HOST]...", help=f"Any of: {', '.join(PROFILES)}.")]


@app.command(epilog="Example: knowlctl init claude codex")
def init(
    hosts: Hosts = None,
    machine_wide: Annotated[bool, Option("--global", help="Set up the machine, not this folder.")] = False,
    as_json: Json = False,
) -> None:
    """Give this folder a memory, fetch the model and wire agent hosts: those named, or else those found."""
    chosen = _known(hosts)
    reply = call_showing_progress("project.init", machineWide=machine_wide)
    write_launchers(knowl_home())
    site = Site(knowl_home(), Path(reply["root"]) if reply["root"] else None, reply["transport"])
    reply["hosts"], problems = _for_each(wiring.wire, chosen or wiring.detect(site), site)
    try:
        if reply["model"]:
            ensure_model(reply["model"])
    except KnowlError as error:
        warn(f"Search is by keyword only until `knowlctl init` can fetch the model: {error}")

    def show(reply: dict[str, Any]) -> None:
        say(f"Memory is ready in {reply['store']}")
        _show_hosts(reply["hosts"], site, "is wired in", "was already wired")
        if not reply["hosts"] and not problems:
            say(f"No agent host was found. Name one to wire it: {', '.join(PROFILES)}.")
        elif site.project and site.home != (Path.home() / ".knowl").resolve():
            say(f"Start the host with KNOWL_HOME={site.home} set, or it will use ~/.knowl.")
        show_arrivals(reply)

    report(reply, as_json, show)
    _fail_on(problems)


@app.command(epilog="Example: knowlctl uninstall codex")
def uninstall(
    hosts: Hosts = None,
    machine_wide: Annotated[bool, Option("--global", help="Unwire the machine, not this project.")] = False,
    as_json: Json = False,
) -> None:
    """Take what `init` added out of the hosts' files, for all hosts or those named. The memory stays."""
    chosen, machine = _known(hosts) or list(PROFILES), Site(knowl_home(), None)
    site = machine if machine_wide else _site_here(chosen)
    removed, problems = _for_each(wiring.unwire, _wired(chosen, site), site)
    reply = {"hosts": removed, "stillWiredForMachine": _wired(chosen, machine) if site.project else []}

    def show(reply: dict[str, Any]) -> None:
        _show_hosts(removed, site, "is no longer wired in", "stays wired, since its files serve others")
        if not problems:
            say(
                "The memory is kept." if removed else f"Nothing is wired for {site.project or 'the machine'}."
            )
        if left := " ".join(reply["stillWiredForMachine"]):
            say(f"The machine's wiring still applies here; `knowlctl uninstall {left} --global` removes it.")

    report(reply, as_json, show)
    _fail_on(problems)


def _known(hosts: list[str] | None) -> list[str]:
    return list(dict.fromkeys(named(host.lower()).name for host in hosts or ()))


def _wired(hosts: list[str], site: Site) -> list[str]:
    return [host for host in hosts if wiring.is_wired(host, site)]


def _site_here(hosts: list[str]) -> Site:
    """This folder if it is wired, even with its `.knowl/` gone; else its project; else the machine."""
    home, here = knowl_home(), os.getcwd()
    machine, site = Site(home, None), Site(home, Path(here))
    own = [host for host in hosts if named(host).files(site) != named(host).files(machine)]
    if can_be_project(here, home) and _wired(own, site):
        return site
    project = find_project(here, home)
    return Site(home, project.worktree) if project else machine


def _for_each(
    change: Callable[[str, Site], wiring.Wiring], hosts: list[str], site: Site
) -> tuple[list[dict[str, Any]], list[str]]:
    """One host's broken file doesn't keep the others from being done."""
    done, problems = [], []
    for host in hosts:
        try:
            done.append(msgspec.to_builtins(change(host, site)))
        except Unusable as error:
            problems.append(str(error))
    return done, problems


def _show_hosts(hosts: list[dict[str, Any]], site: Site, changed: str, unchanged: str) -> None:
    for host in hosts:
        files = ", ".join(path.removeprefix(f"{site.project}/") for path in host["changed"])
        say(f"{PROFILES[host['host']].title} {f'{changed} {files}' if files else unchanged}.")
        for approval in host["approvals"]:
            say(f"  To do: {approval}")


def _fail_on(problems: list[str]) -> None:
    for problem in problems:
        warn(f"error: {problem}")
    if problems:
        raise typer.Exit(1)
