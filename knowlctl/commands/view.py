import gc
from contextlib import suppress
from typing import Annotated

import typer
from typer import Argument, Option

from knowlctl.client import call
from knowlctl.output import Json, report
from knowld.paths import knowl_home

app = typer.Typer()

Port = Annotated[int, Option(min=0, max=65535, show_default=False, help="The default is any free port.")]
NoOpen = Annotated[bool, Option("--no-open", help="Only print the address.")]


def _serve(place: str, port: int, no_open: bool, as_json: bool) -> None:
    import threading
    import webbrowser

    from knowld.viewer.server import Viewer

    gc.enable()  # this command runs for hours
    viewer = Viewer(knowl_home(), port)
    url = viewer.url + place
    with suppress(KeyboardInterrupt):
        report({"url": url, "port": viewer.port}, as_json, f"The viewer is at {url}\nCtrl-C stops it.")
        if not no_open:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[viewer.launch_url + place], daemon=True).start()
        viewer.serve()


@app.command(epilog="Example: knowlctl view --port 7411 --no-open")
def view(port: Port = 0, no_open: NoOpen = False, as_json: Json = False) -> None:
    """Read and correct memory in a browser."""
    call("browse.revision")  # a damaged store is reported here, not in a browser
    _serve("", port, no_open, as_json)


@app.command(epilog="Example: knowlctl edit 3f2a9c1e")
def edit(
    atom_id: Annotated[str, Argument(metavar="ID", help="An atom's id, or the start of it.")],
    port: Port = 0,
    no_open: NoOpen = False,
    as_json: Json = False,
) -> None:
    """Open the viewer on one atom, to edit it."""
    atom = call("browse.atom", id=atom_id)["atom"]
    _serve(f"#/browse/{atom['id']}/edit", port, no_open, as_json)
