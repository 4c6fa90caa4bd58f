from typing import Annotated, Any

import typer
from typer import Argument, Option

from knowlctl.client import call, call_with
from knowlctl.output import Json, fields, one_line, report, say, table

app = typer.Typer()

Id = Annotated[str, Argument(metavar="ID", help="An atom's id, or the start of it.")]
Category = Annotated[str | None, Option(help="Only this category.")]
Namespace = Annotated[str | None, Option(help="Only session, project, organization or global.")]
AsOf = Annotated[str | None, Option(help="An ISO date or time (UTC): what was believed then.")]


def _summary(row: dict[str, Any], length: int) -> str:
    content = one_line(row["content"])
    content = content if len(content) <= length else content[: length - 1] + "…"
    repeats = row["content"].startswith(row["title"].removesuffix("…"))
    marks: list[Any] = [
        row.get("status") != "active" and row.get("status"),
        row.get("weak") and "weak match",
        row.get("contested") and "contested",
        row.get("outdatedBy") and f"outdated by {row['outdatedBy']}",
        row.get("via") and f"via {row['via']}",
        row.get("author") and f"by {row['author']}",
    ]
    head = content if repeats else one_line(row["title"])
    if any(marks):
        head += f" [{', '.join(filter(None, marks))}]"
    return "\n".join(filter(None, (head, "" if repeats else content, row.get("pathsChanged"))))


def show_rows(rows: list[dict[str, Any]], length: int = 400) -> None:
    table(
        ("id", "category", "from", "date", "knowledge"),
        [
            (
                row["id"],
                row["category"],
                row.get("repo", row["namespace"]),
                row["date"],
                _summary(row, length),
            )
            for row in rows
        ],
        empty="No atoms found.",
    )


@app.command(epilog='Example: knowlctl query "how do we deploy?" --limit 3')
def query(
    text: Annotated[list[str], Argument(metavar="TEXT", help="A question, keywords, a file name or an id.")],
    limit: Annotated[int, Option(help="How many rows.")] = 5,
    category: Category = None,
    status: Annotated[str | None, Option(help="Search atoms of this status, not the active ones.")] = None,
    tag: Annotated[list[str] | None, Option(help="Only atoms with this tag. Repeatable.")] = None,
    namespace: Namespace = None,
    as_of: AsOf = None,
    as_json: Json = False,
) -> None:
    """Search memory by meaning and keyword."""
    filters = {"category": category, "status": status, "tags": tag, "namespace": namespace, "asOf": as_of}
    report(call("recall.query", query=" ".join(text), limit=limit, **filters), as_json, show_rows)


@app.command("list", epilog="Example: knowlctl list --category decision")
def list_atoms(
    limit: Annotated[int, Option(help="How many rows.")] = 50,
    offset: Annotated[int, Option(help="How many rows to skip.")] = 0,
    category: Category = None,
    status: Annotated[str, Option(help="Atoms of this status, or `all`.")] = "active",
    tag: Annotated[str | None, Option(help="Only atoms with this tag.")] = None,
    namespace: Namespace = None,
    as_json: Json = False,
) -> None:
    """List atoms, newest first."""
    filters = {"category": category, "status": None if status == "all" else status, "tag": tag}
    rows = call_with("recall.newest", {"limit": limit, "offset": offset, "namespace": namespace, **filters})
    report(rows, as_json, lambda rows: show_rows(rows, 160))


@app.command(epilog="Example: knowlctl show 3f2a9c1e")
def show(atom_id: Id, as_of: AsOf = None, as_json: Json = False) -> None:
    """Show one atom in full, whatever its status."""
    report(call("recall.query", id=atom_id, asOf=as_of)[0], as_json, _show_atom)


def _show_atom(atom: dict[str, Any]) -> None:
    title, content = atom.pop("title"), atom.pop("content")
    say(f"{content}\n" if title == content else f"{title}\n\n{content}\n")
    fields((name, "\n".join(value) if isinstance(value, list) else value) for name, value in atom.items())


@app.command(epilog="Example: knowlctl timeline 3f2a9c1e")
def timeline(atom_id: Id, as_json: Json = False) -> None:
    """Show what an atom has said over time, and what replaced what."""
    report(call("recall.timeline", id=atom_id), as_json, _show_timeline)


def _show_timeline(history: dict[str, Any]) -> None:
    said = {claim["validFrom"]: one_line(claim["content"]) for claim in history["assertions"]}
    events = [
        (
            change["at"],
            change["action"],
            said.pop(change["at"], change["otherId"] and f"by {change['otherId']}"),
        )
        for change in history["changes"]
    ]
    events += [(moment, "said", text) for moment, text in said.items()]
    table(("when", "change", "detail"), sorted(events, key=lambda event: event[0]))
    for label, key in (("Replaced", "replaced"), ("Replaced by", "replacedBy")):
        for other in history[key]:
            say(f"{label} {other['id']}: {one_line(other['title'])}")
