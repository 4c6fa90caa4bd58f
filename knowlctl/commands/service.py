import typer

from knowlctl.output import Json, report
from knowlctl.service import for_this_machine
from knowld.paths import knowl_home

app = typer.Typer()
service = typer.Typer(help="Start the daemon at login.", epilog="Example: knowlctl service install")
app.add_typer(service, name="service", no_args_is_help=True)


@service.command(epilog="Example: knowlctl service install")
def install(as_json: Json = False) -> None:
    """Install and start a systemd user unit, or a launchd agent on macOS."""
    unit = for_this_machine(knowl_home())
    unit.install()
    report({"installed": True, "file": str(unit.path)}, as_json, f"Installed and started {unit.path}")


@service.command(epilog="Example: knowlctl service uninstall")
def uninstall(as_json: Json = False) -> None:
    """Stop and remove the service. Clients then start the daemon on demand."""
    unit = for_this_machine(knowl_home())
    sentence = f"Removed {unit.path}" if unit.uninstall() else "The service is not installed."
    report({"installed": False, "file": str(unit.path)}, as_json, sentence)


@service.command(epilog="Example: knowlctl service status --json")
def status(as_json: Json = False) -> None:
    """Say whether the service is installed and running."""
    unit = for_this_machine(knowl_home())
    state = unit.state() if unit.path.exists() else None
    reply = {"installed": state is not None, "manager": unit.manager, "file": str(unit.path), "state": state}
    absent = "The service is not installed, so clients start the daemon on demand."
    report(reply, as_json, f"{unit.path} is installed, and its state is: {state}" if state else absent)
