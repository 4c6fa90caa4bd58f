import shutil
import sys
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from typer import Argument, Option

from knowlctl.client import call
from knowlctl.commands.write import Namespace
from knowlctl.output import Json, Yes, confirm, one_line, report, say, table
from knowlctl.progress import call_showing_progress
from knowld.errors import Refused
from knowld.paths import knowl_home

app = typer.Typer()
snapshot = typer.Typer(
    help="Take, list or restore copies of a memory.", epilog="Example: knowlctl snapshot list"
)
app.add_typer(snapshot, name="snapshot", no_args_is_help=True)

_COUNTS = {
    "added": "added",
    "updated": "updated",
    "retired": "retired",
    "unchanged": "unchanged",
    "keptOurs": "kept as they are here",
    "tombstoned": "forgotten here and not brought back",
    "disputed": "in dispute with what was stored (see `knowlctl conflicts`)",
    "leftOutCount": "left out",
}


@app.command("import", epilog="Example: knowlctl import CLAUDE.md docs/adr --dry-run")
def bring_in(
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH...", help="An export, a Knowl store, Markdown files or folders, or a project."
        ),
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would happen, and change nothing.")] = False,
    on_divergence: Annotated[
        str, Option(help="When an exported atom differs from this store's: newer, skip, theirs or fail.")
    ] = "newer",
    namespace: Namespace = None,
    as_json: Json = False,
) -> None:
    """Bring in an export, a Knowl store, instruction files or ADRs: all of it, or nothing."""
    options = {"dryRun": dry_run, "onDivergence": on_divergence, "namespace": namespace}
    report(call_showing_progress("transfer.bring_in", paths=paths, **options), as_json, _show_import)


def show_arrivals(init: dict[str, Any]) -> None:
    """What `init` migrated, and what it could import."""
    for store in init["migrated"]:
        say(f"Migrated Knowl's {store['store']}, and kept the original as {store['original']}")
        _show_import(store)
        say("Restart any open agent session, or it will go on writing to the original.")
    if names := init["importable"]:
        say(f"`knowlctl import .` would bring in {one_line(', '.join(names))}")


def _show_import(reply: dict[str, Any]) -> None:
    counts = ", ".join(f"{reply[key]:,} {words}" for key, words in _COUNTS.items() if reply[key])
    say(f"{'Dry run, with nothing changed' if reply['dryRun'] else 'Imported'}: {counts or 'no atoms'}.")
    if reply["removed"]:
        say(f"Removed by the file's tombstones: {', '.join(reply['removed'])}")
    if reply["snapshot"]:
        say(f"To undo the import: knowlctl snapshot restore {reply['snapshot']}")
    for item in reply["leftOut"]:
        title = item["title"] and f" ({item['title']})"
        say(one_line(f"Left out {item['id']}{title}: {item['reason']}"))


@app.command(epilog="Example: knowlctl export memory.jsonl")
def export(
    path: Annotated[str, Argument(help="The file to write, or - for stdout.")] = "-",
    kind: Annotated[
        str | None, Option("--format", help="jsonl or markdown. The default follows PATH.")
    ] = None,
    namespace: Namespace = None,
    force: Annotated[bool, Option("--force", help="Replace a file that is not an earlier export.")] = False,
    as_json: Json = False,
) -> None:
    """Write a memory out: as checksummed JSONL that loses nothing, or as Markdown to read."""
    options = {"format": kind, "namespace": namespace, "force": force}
    if path != "-":
        reply = call_showing_progress("transfer.export", path=path, **options)
        report(reply, as_json, f"Exported {reply['atoms']:,} atoms to {reply['path']}")
        return
    if sys.stdout.isatty():
        raise Refused("an export is too raw for a terminal; name a file, or pipe it")
    call("project.ping")  # makes the home
    with TemporaryDirectory(dir=knowl_home()) as folder:
        call("transfer.export", path=f"{folder}/export", **options)
        with open(f"{folder}/export", "rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)


@snapshot.command(epilog="Example: knowlctl snapshot create")
def create(namespace: Namespace = None, as_json: Json = False) -> None:
    """Take a snapshot that is kept until you delete it."""
    reply = call("snapshots.create", namespace=namespace)
    report(reply, as_json, f"Snapshot {reply['id']} holds {reply['atoms']:,} atoms, in {reply['path']}")


@snapshot.command("list", epilog="Example: knowlctl snapshot list --namespace global")
def listing(namespace: Namespace = None, as_json: Json = False) -> None:
    """List the snapshots, newest first."""

    def show(found: list[dict[str, Any]]) -> None:
        rows = [(one["id"], one["reason"], one["atoms"], f"{one['size'] / 1e6:.1f} MB") for one in found]
        table(("id", "taken", "atoms", "size"), rows, empty="There is no snapshot yet.")

    report(call("snapshots.listing", namespace=namespace), as_json, show)


@snapshot.command(epilog="Example: knowlctl snapshot restore 20270131T093000 --yes")
def restore(
    name: Annotated[
        str | None,
        Argument(
            metavar="[ID]",
            help="The default is your last manual one; for a lost or damaged store, the newest.",
        ),
    ] = None,
    namespace: Namespace = None,
    yes: Annotated[bool, Option("--yes", "-y", "--confirm", help="Don't ask for confirmation.")] = False,
    as_json: Json = False,
) -> None:
    """Go back to a snapshot. It is verified, and the present state is saved, before anything changes."""
    choice = call("snapshots.choose", id=name, namespace=namespace)
    chosen = choice["snapshot"]
    # Errors and notices tell agents to run this, which must not roll a sound store back by accident.
    meant = choice["recovers"] or (name is not None and not sys.stdin.isatty())
    confirm(f"Go back to {chosen['id']} ({chosen['atoms']:,} atoms)?", yes or meant)

    def show(reply: dict[str, Any]) -> None:
        since = f", {reply['keptSince']:,} of them stored since it was lost" if reply.get("keptSince") else ""
        say(f"Restored {reply['restored']}: {reply['atoms']:,} atoms{since}.")
        if "previous" in reply:
            say(f"To undo this: knowlctl snapshot restore {reply['previous']}")
        if "damagedFile" in reply:
            say(f"The damaged file is kept as {reply['damagedFile']}")

    report(call("snapshots.restore", id=chosen["id"], namespace=namespace), as_json, show)


@snapshot.command(epilog="Example: knowlctl snapshot dismiss")
def dismiss(namespace: Namespace = None, as_json: Json = False) -> None:
    """Stop the offer to restore a memory that you deleted on purpose. Its snapshots are kept."""
    reply = call("snapshots.dismiss", namespace=namespace)
    report(reply, as_json, "It won't be offered again." if reply["dismissed"] else "Nothing was on offer.")


@snapshot.command(epilog="Example: knowlctl snapshot prune")
def prune(yes: Yes = False, as_json: Json = False) -> None:
    """Delete the snapshots of projects whose folder is gone. This cannot be undone."""
    if found := call("snapshots.prune"):
        stores = one_line(", ".join(dict.fromkeys(one["store"] for one in found)))
        confirm(f"Delete the last copies of {stores}?", yes)
        found = call("snapshots.prune", ids=[one["id"] for one in found])
    report(
        found, as_json, f"Deleted {len(found)} snapshots, {sum(one['size'] for one in found) / 1e6:.1f} MB."
    )


@app.command(epilog="Example: knowlctl gc --older-than 180")
def gc(
    apply: Annotated[bool, Option("--apply", help="Do what the last preview listed.")] = False,
    log: Annotated[bool, Option("--log", help="Show what earlier runs did, and why.")] = False,
    older_than: Annotated[
        int | None, Option(metavar="DAYS", help="Preview atoms untouched for this long. The default is 90.")
    ] = None,
    namespace: Namespace = None,
    as_json: Json = False,
) -> None:
    """Preview clearing out long-retired atoms, old working state and exact repeats."""
    if apply + log + (older_than is not None) > 1:
        raise Refused("--apply, --log and --older-than go alone; preview first, then apply that preview")
    if log:
        columns = ("at", "id", "action", "reason")
        entries = call("gc.log", namespace=namespace)
        report(
            entries, as_json, lambda _: table(columns, [[row[name] for name in columns] for row in entries])
        )
    else:
        report(
            call("gc.apply" if apply else "gc.preview", olderThanDays=older_than, namespace=namespace),
            as_json,
            _show_gc,
        )


def _show_gc(reply: dict[str, Any]) -> None:
    rows = [
        (one["id"], one["action"], f"{one_line(one['title'])}\n{one['reason']}")
        for one in reply["candidates"]
    ]
    table(("id", "action", "atom"), rows, empty="Nothing to clear out.")
    if reply.get("spared"):
        say(f"Spared, since they were used or changed after the preview: {', '.join(reply['spared'])}")
    if rows and reply["applied"]:
        say(f"Done. To undo it: knowlctl snapshot restore {reply['snapshot']}")
    elif rows:
        say("This is a preview. `knowlctl gc --apply` does exactly this.")
