from typing import Annotated

import typer
from typer import Argument, Option

from knowlctl.client import call
from knowlctl.model import ensure_model
from knowlctl.output import Json, report, warn
from knowld.errors import KnowlError
from knowld.launchers import write_launchers
from knowld.paths import knowl_home

app = typer.Typer()


@app.command(epilog="Example: knowlctl init claude codex")
def init(
    hosts: Annotated[list[str] | None, Argument(metavar="[HOST]...", help="The agent hosts to wire.")] = None,
    machine_wide: Annotated[bool, Option("--global", help="Set up the machine, not this folder.")] = False,
    as_json: Json = False,
) -> None:
    """Give this folder a memory, fetch the model and wire agent hosts to it."""
    reply = call("project.init", machineWide=machine_wide)
    write_launchers(knowl_home())
    try:
        if reply["model"]:
            ensure_model(reply["model"])
    except KnowlError as error:
        warn(f"Search is by keyword only until `knowlctl init` can fetch the model: {error}")
    report(reply, as_json, f"Memory is ready in {reply['store']}")
