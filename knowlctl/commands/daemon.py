import json
import time
from typing import Annotated, Any

import typer

from knowl_shim import spawn, wire
from knowlctl.client import call
from knowlctl.output import Json, fields, report
from knowld.errors import KnowlError
from knowld.launchers import become_bridge
from knowld.paths import knowl_home

app = typer.Typer()
daemon = typer.Typer(help="Start, stop or inspect the daemon.", epilog="Example: knowlctl daemon status")
app.add_typer(daemon, name="daemon", no_args_is_help=True)

_STOP_SECONDS = 60


def ask_running_daemon(kind: bytes) -> bytes | None:
    """None if there is none; this never starts one."""
    home = str(knowl_home())
    connection = wire.connect(home, 10)
    if connection is None:
        return None
    try:
        return wire.exchange(connection, kind, b"", b"")[1]
    except ConnectionError:
        return None
    except OSError as error:
        raise wire.unreachable(home, error) from None
    finally:
        connection.close()


def daemon_status() -> dict[str, Any]:
    status = ask_running_daemon(b"status")
    return dict(json.loads(status)) if status else {"running": False, "pid": None, "home": str(knowl_home())}


def stop_daemon() -> bool:
    """Wait until it has finished its requests and exited. False if there was none."""
    if ask_running_daemon(b"stop") is None:
        return False
    deadline = time.monotonic() + _STOP_SECONDS
    with open(knowl_home() / "run" / "daemon.lock") as lock:
        # An open host may start the next daemon at once, which then takes the lock and listens.
        while not spawn.try_lock(lock.fileno()) and ask_running_daemon(b"status") is None:
            if time.monotonic() > deadline:
                raise KnowlError("the daemon is still finishing a request, and will stop after it")
            time.sleep(0.01)
    return True


@daemon.command(epilog="Example: knowlctl daemon start")
def start(as_json: Json = False) -> None:
    """Start the daemon. Any other command does this too, when it needs to."""
    call("project.ping")
    reply = daemon_status()
    report(reply, as_json, f"The daemon is running as process {reply['pid']}.")


@daemon.command(epilog="Example: knowlctl daemon stop")
def stop(as_json: Json = False) -> None:
    """Stop the daemon, once it has finished the requests in flight."""
    stopped = stop_daemon()
    report(
        {"running": False, "stopped": stopped},
        as_json,
        "Stopped." if stopped else "The daemon is not running.",
    )


@daemon.command(epilog="Example: knowlctl daemon status --json")
def status(as_json: Json = False) -> None:
    """Say whether the daemon is running, without starting it."""
    reply = daemon_status()
    report(reply, as_json, _show_status if reply["running"] else "The daemon is not running.")


def _show_status(reply: dict[str, Any]) -> None:
    fields(
        [
            ("Process", f"{reply['pid']}, up for {reply['uptimeSeconds']} s"),
            ("Version", reply["version"]),
            ("Home", reply["home"]),
            ("Models", ", ".join(reply["models"]) or "none loaded"),
            ("Serving", f"{reply['clients']} clients, {reply['openStores']} stores"),
        ]
    )


@app.command(epilog="Example: knowlctl serve --project ~/code/shop")
def serve(
    project: Annotated[
        str | None, typer.Option(help="The project, for a host that starts servers elsewhere.")
    ] = None,
) -> None:
    """Speak MCP on stdin and stdout, for a host to run."""
    become_bridge(knowl_home(), project)
