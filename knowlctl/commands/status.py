from typing import Any

import typer

from knowlctl.client import call
from knowlctl.output import Json, fields, report, say, table
from knowlctl.reports import show_reports

app = typer.Typer()


@app.command(epilog="Example: knowlctl status --json")
def status(as_json: Json = False) -> None:
    """Show this project's memory: its layers, their sizes and how they are searched."""
    report(call("project.status"), as_json, _show)


def _show(reply: dict[str, Any]) -> None:
    fields([("Project", reply["project"] or "none, so global memory"), ("Search", reply["search"])])
    if reply["paused"]:
        say("Paused: agents get nothing from memory here until `knowlctl pause --off`.")
    say()
    rows = [
        (layer.get("repo", layer["namespace"]), layer["active"], f"{layer['store']}{_details(layer)}")
        for layer in reply["layers"]
    ]
    table(("layer", "active", "store"), rows, empty="Nothing is stored yet.")
    if reply["project"]:
        show_reports(reply)


def _details(layer: dict[str, Any]) -> str:
    counts = layer.get("categories", {}) | layer.get("statuses", {}) | {"to embed": layer.get("unembedded")}
    listed = ", ".join(f"{count} {name}" for name, count in counts.items() if count and name != "active")
    return listed and f"\n{listed}"
