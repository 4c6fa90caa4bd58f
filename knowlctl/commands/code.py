from typing import Annotated, Any

import typer
from typer import Argument, Option

from knowlctl.client import call
from knowlctl.commands.read import Id
from knowlctl.output import Json, one_line, report, say, table

app = typer.Typer()
impact = typer.Typer()
app.add_typer(impact, name="impact", epilog="Example: knowlctl impact --tier certain")


@app.command(epilog="Example: knowlctl symbols src/cart.py")
def symbols(
    path: Annotated[str, Argument(metavar="FILE", help="A source file, or a symbol:// locator.")],
    as_json: Json = False,
) -> None:
    """List a file's symbols, with the locators that atoms can cite."""
    report(call("evidence.symbols", path=path), as_json, _show_symbols)


def _show_symbols(found: list[dict[str, Any]]) -> None:
    columns = ("line", "kind", "locator", "signature")
    table(columns, [[symbol[name] for name in columns] for symbol in found], empty="No symbols found.")


@app.command(epilog="Example: knowlctl evidence 3f2a9c1e")
def evidence(
    atom_id: Annotated[
        str | None, Argument(metavar="[ID]", help="An atom's id. Without one, lists the stale atoms.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what an atom rests on, and whether that has changed."""
    if atom_id is None:
        report(call("evidence.stale", limit=100_000), as_json, _show_stale)
    else:
        report(call("evidence.of_atom", id=atom_id), as_json, _show_evidence)


def _show_stale(atoms: list[dict[str, Any]]) -> None:
    rows = [(a["id"], f"{one_line(a['title'])}\n{a.get('pathsChanged', a['freshness'])}") for a in atoms]
    table(("id", "knowledge"), rows, empty="No atom is stale.")


def _show_evidence(items: list[dict[str, Any]]) -> None:
    rows = [
        (
            item["type"],
            "stale" if item["stale"] else "unchanged" if item["hashed"] else "not hashed",
            item["relationship"],
            item["observedAt"][:10],
            f"{one_line(item['locator'])}\n{item.get('excerpt', '')}".strip(),
        )
        for item in items
    ]
    table(("type", "state", "relationship", "observed", "locator"), rows, empty="This atom cites nothing.")


@app.command(epilog="Example: knowlctl reviewed 3f2a9c1e")
def reviewed(atom_id: Id, as_json: Json = False) -> None:
    """Say that an atom still holds against the code as it is now, which clears its marker."""
    reply = call("evidence.reviewed", id=atom_id)
    report(reply, as_json, f"Reviewed {reply['id']}.")


@app.command(epilog="Example: knowlctl pr --since main --dry-run")
def pr(
    since: Annotated[str, Option(metavar="REF", help="The branch, tag or commit to compare with.")],
    dry_run: Annotated[bool, Option("--dry-run", help="List the atoms without flagging them.")] = False,
    as_json: Json = False,
) -> None:
    """List the knowledge that a diff may invalidate, and flag it for review."""
    report(call("evidence.pull_request", since=since, dryRun=dry_run), as_json, _show_drift)


def _show_drift(drift: dict[str, Any]) -> None:
    rows = [
        (atom["id"], "\n".join([one_line(atom["title"]), *map(_touched, atom["paths"])]))
        for atom in drift["atoms"]
    ]
    table(
        ("id", "knowledge"), rows, empty=f"No knowledge is affected. Changed files: {drift['changedFiles']}."
    )
    if rows and drift["flagged"]:
        say("Flagged for review. Update each atom, or run `knowlctl reviewed ID` if it still holds.")


def _touched(path: dict[str, str]) -> str:
    return f"{path['path']} {path['change']}" + (f" to {path['now']}" if "now" in path else "")


@impact.callback(invoke_without_command=True)
def findings(
    context: typer.Context,
    tier: Annotated[
        str | None, Option(help="certain, likely or possible. The default is the first two.")
    ] = None,
    closed: Annotated[bool, Option("--all", help="Include resolved findings.")] = False,
    limit: Annotated[int, Option(help="How many findings.")] = 100,
    as_json: Json = False,
) -> None:
    """List findings: code that changed after a session read it."""
    if context.invoked_subcommand is None:
        report(call("impact.findings", tier=tier, closed=closed, limit=limit), as_json, _show_findings)


def _show_findings(found: list[dict[str, Any]]) -> None:
    rows = [
        (
            finding["id"],
            finding["tier"],
            finding.get("resolution", "open"),
            finding.get("gate"),
            f"{finding['host']} {finding['session'][:8]}",
            "\n".join(
                [
                    finding["path"] + " (deleted)" * finding.get("deleted", 0),
                    *map(_change, finding.get("changes", [])),
                ]
            ),
        )
        for finding in found
    ]
    table(("id", "tier", "state", "gate", "session", "what changed"), rows, empty="No findings.")


def _change(change: dict[str, Any]) -> str:
    if change["change"] == "body":
        return f"inside {change['symbol']}"
    return f"{change['oldSignature']} → {change.get('newSignature', 'gone')}"


@impact.command(epilog="Example: knowlctl impact resolve 7c1d04b2 false_positive")
def resolve(
    finding_id: Annotated[str, Argument(metavar="ID", help="A finding's id, or the start of it.")],
    resolution: Annotated[str, Argument(help="repaired, dismissed, expired or false_positive.")],
    as_json: Json = False,
) -> None:
    """Close a finding. For a write that the shadow gate would have refused, this is its verdict."""
    reply = call("impact.resolve", id=finding_id, resolution=resolution)
    report(reply, as_json, f"Closed {reply['id']} as {resolution}.")
