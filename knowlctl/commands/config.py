import json
import os
from typing import Annotated

import typer
from typer import Argument, Option

from knowlctl.client import call
from knowlctl.model import ensure_model
from knowlctl.output import Json, report, table
from knowld.config import SETTINGS, setting

app = typer.Typer()
config = typer.Typer(
    help="Read and change settings.", epilog="Example: knowlctl config set impact.gate enforce"
)
app.add_typer(config, name="config", no_args_is_help=True)

Key = Annotated[str, Argument(help="A setting, as `config list` names it.")]
Global = Annotated[bool, Option("--global", help="The machine-wide settings, which projects inherit.")]


def _as_typed(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


@config.command("list", epilog="Example: knowlctl config list")
def list_settings(machine_wide: Global = False, as_json: Json = False) -> None:
    """Show every setting with its value here."""
    values = call("project.settings", machineWide=machine_wide)
    rows = [(key, _as_typed(value), SETTINGS[key].help) for key, value in values.items() if key in SETTINGS]
    report(values, as_json, lambda _: table(("setting", "value", "meaning"), rows))


@config.command(epilog="Example: knowlctl config get search.vector.model")
def get(key: Key, machine_wide: Global = False, as_json: Json = False) -> None:
    """Print one setting's value."""
    setting(key)
    value = call("project.settings", machineWide=machine_wide)[key]
    report({"key": key, "value": value}, as_json, _as_typed(value))


@config.command("set", epilog="Example: knowlctl config set impact.gate enforce")
def set_setting(
    key: Key,
    value: Annotated[str, Argument(help="Its new value.")],
    machine_wide: Global = False,
    as_json: Json = False,
) -> None:
    """Change a setting for this project, or for the machine outside one."""
    if key == "search.vector.model" and value.strip():
        folder = os.path.expanduser(value)
        value = os.path.abspath(folder) if os.path.isdir(folder) else value.strip()
        ensure_model(value)
    _change(key, value, machine_wide, as_json)


@config.command(epilog="Example: knowlctl config unset impact.gate")
def unset(key: Key, machine_wide: Global = False, as_json: Json = False) -> None:
    """Go back to the inherited value."""
    _change(key, None, machine_wide, as_json)


def _change(key: str, value: str | None, machine_wide: bool, as_json: bool) -> None:
    reply = call("project.set_setting", key=key, value=value, machineWide=machine_wide)
    follow_up = "; run `knowlctl init` to rewire the hosts" if key == "hooks.transport" else ""
    report(reply, as_json, f"{key} is {_as_typed(reply['value'])} ({reply['file']}){follow_up}")
