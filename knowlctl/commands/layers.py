from typing import Annotated, Any

import typer
from typer import Argument, Option

from knowlctl.client import call, call_with
from knowlctl.output import Json, report, say, table
from knowld.errors import Refused

app = typer.Typer()
link = typer.Typer(help="Choose what else this project reads.", epilog="Example: knowlctl link global")
workspace = typer.Typer(
    help="Let repositories on this machine read what each other shares.",
    epilog="Example: knowlctl workspace init shop && knowlctl workspace add ../shop-api",
)
app.add_typer(link, name="link", no_args_is_help=True)
app.add_typer(workspace, name="workspace", no_args_is_help=True)

Off = Annotated[bool, Option("--off", help="Stop reading it. Nothing is deleted.")]
Name = Annotated[str | None, Option(help="The repository's label. The default is its folder's name.")]


def _show_link(reply: dict[str, Any]) -> None:
    if reply["linked"]:
        say(f"This project now reads {reply['namespace']} memory, from {reply['store']}")
    else:
        say(f"This project no longer reads {reply['namespace']} memory.")


@link.command("global", epilog="Example: knowlctl link global --off")
def link_global(off: Off = False, as_json: Json = False) -> None:
    """Read your machine-wide memory in this project."""
    report(call("links.link_global", linked=not off), as_json, _show_link)


@link.command(epilog="Example: knowlctl link organization ~/acme/memory.db")
def organization(
    path: Annotated[str | None, Argument(help="The store's file, made if it is missing.")] = None,
    off: Off = False,
    as_json: Json = False,
) -> None:
    """Read a store that several projects share."""
    if path is None and not off:
        raise Refused("give the PATH of the organization's store, or --off")
    report(call_with("links.link_organization", {"path": None if off else path}), as_json, _show_link)


def _show_workspace(reply: dict[str, Any]) -> None:
    if reply["workspace"] is None:
        say("This project is in no workspace; start one with `knowlctl workspace init NAME`.")
        return
    say(f"Workspace {reply['workspace']}")
    rows = [
        (repo["name"], "?" if repo["shared"] is None else repo["shared"], repo["root"])
        for repo in reply["repos"]
    ]
    table(("repository", "shared", "folder"), rows, empty="It has no repositories left.")


@workspace.command(epilog="Example: knowlctl workspace init shop")
def init(
    title: Annotated[str, Argument(metavar="WORKSPACE", help="The workspace's name.")],
    name: Name = None,
    as_json: Json = False,
) -> None:
    """Start a workspace with this project in it."""
    report(call("links.join_workspace", workspace=title, name=name, create=True), as_json, _show_workspace)


@workspace.command(epilog="Example: knowlctl workspace add ../shop-api")
def add(
    target: Annotated[
        str, Argument(help="A workspace for this project to join, or a folder to bring into its own.")
    ],
    name: Name = None,
    as_json: Json = False,
) -> None:
    """Add a repository. What it already holds stays private."""
    which = "path" if "/" in target or target in (".", "..") else "workspace"
    report(call_with("links.join_workspace", {which: target, "name": name}), as_json, _show_workspace)


@workspace.command(epilog="Example: knowlctl workspace status")
def status(as_json: Json = False) -> None:
    """List the repositories, and how much each shares."""
    report(call("links.workspace_status"), as_json, _show_workspace)


@workspace.command(epilog="Example: knowlctl workspace remove shop-api")
def remove(
    repo: Annotated[
        str | None, Argument(help="A repository's name or folder. The default is this one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Take a repository out. It keeps its memory, and the others stop seeing it."""
    report(call("links.leave_workspace", repo=repo), as_json, _show_workspace)


@workspace.command(epilog="Example: knowlctl workspace promote --category decision")
def promote(
    ids: Annotated[list[str] | None, Argument(help="The atoms to share.")] = None,
    category: Annotated[str | None, Option(help="Share every active atom of this category.")] = None,
    everything: Annotated[bool, Option("--all", help="Share every active atom.")] = False,
    undo: Annotated[bool, Option("--undo", "--off", help="Make them private again.")] = False,
    as_json: Json = False,
) -> None:
    """Share atoms with the workspace, or take them back."""
    reply = call("links.promote", ids=ids, category=category, everything=everything, undo=undo)
    report(reply, as_json, f"{'Made private' if undo else 'Shared'}: {len(reply['ids'])}")
