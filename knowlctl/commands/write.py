import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

from knowlctl.client import call
from knowlctl.output import Json, Yes, confirm, one_line, report, say
from knowld.errors import Refused

app = typer.Typer()

_CATEGORIES = "fact, decision, goal, constraint, architecture, state or skill."
_MAX_STDIN = 1 << 20
Id = Annotated[str, Argument(metavar="ID", help="An atom's id, or the start of it.")]
Title = Annotated[str | None, Option(help="A short name. The default is the content's first line.")]
Reasoning = Annotated[str | None, Option(help="Why it is so.")]
Paths = Annotated[list[str] | None, Option(help="A file that it is about. Repeatable.")]
Tags = Annotated[list[str] | None, Option(help="A tag. Repeatable.")]
Namespace = Annotated[str | None, Option(help="session, project, organization or global.")]
Supersedes = Annotated[str | None, Option(help="The id of the atom that this replaces.")]
Provenance = Annotated[str | None, Option(help="observed, user_stated or inferred.")]
Local = Annotated[bool, Option("--local", help="Never share it with a team or a workspace.")]


def _text(content: str | None) -> str | None:
    if content != "-":
        return content
    try:
        return sys.stdin.buffer.read(_MAX_STDIN).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refused("the content on stdin is not UTF-8 text under 1 MB; save it as UTF-8") from None


def _show_write(verb: str, reply: dict[str, Any]) -> None:
    say(f"{'Already stored as' if reply.get('outcome') == 'duplicate' else verb} {reply['id']}")
    for old in reply["retired"]:
        say(f"Retired {old['id']}: {one_line(old['title'])}")
        say(f"To reverse that: knowlctl undo {old['id']}")
    for other in reply.get("related", ()):
        say(f"Related {other['id']}: {one_line(other['title'])}")
    if reply.get("related"):
        say(f"If it replaces one of those: knowlctl supersede OLD {reply['id']}")


def _write(operation: str, verb: str, as_json: bool, **arguments: Any) -> None:
    report(call(f"knowledge.{operation}", **arguments), as_json, lambda reply: _show_write(verb, reply))


@app.command(epilog='Example: knowlctl store "Never log request bodies" --category constraint')
def store(
    content: Annotated[str, Argument(help="One self-contained claim, or - to read it from stdin.")],
    title: Title = None,
    category: Annotated[str, Option(help=_CATEGORIES)] = "fact",
    reasoning: Reasoning = None,
    path: Paths = None,
    tag: Tags = None,
    step: Annotated[list[str] | None, Option(help="A step of a skill. Repeatable.")] = None,
    source: Annotated[str | None, Option(help="Where it comes from.")] = None,
    confidence: Annotated[float | None, Option(help="From 0 to 1.")] = None,
    provenance: Provenance = None,
    conflict_key: Annotated[str | None, Option(help="What it is the answer to, such as db.engine.")] = None,
    exclusive: Annotated[bool, Option("--exclusive", help="Only one active atom may hold the key.")] = False,
    namespace: Namespace = None,
    supersedes: Supersedes = None,
    local: Local = False,
    as_json: Json = False,
) -> None:
    """Remember something."""
    claim = {"content": _text(content), "title": title, "category": category, "reasoning": reasoning}
    origin = {"source": source, "confidence": confidence, "provenance": provenance}
    labels = {"affectedPaths": path, "tags": tag, "conflictKey": conflict_key, "conflictExclusive": exclusive}
    place = {"namespace": namespace, "supersedes": supersedes, "local": local}
    _write("store", "Stored", as_json, steps=step, **claim, **origin, **labels, **place)


@app.command(
    epilog='Example: knowlctl decide "Job queue" "Jobs run on Temporal" --reasoning "Durable retries"'
)
def decide(
    title: Annotated[str, Argument(help="What was decided on, or the whole decision.")],
    content: Annotated[str | None, Argument(help="The decision, or - to read it from stdin.")] = None,
    reasoning: Annotated[str | None, Option("--reasoning", "-r", help="Why.")] = None,
    alternative: Annotated[
        list[str] | None, Option("--alternative", "-a", help="One turned down. Repeatable.")
    ] = None,
    path: Paths = None,
    tag: Tags = None,
    namespace: Namespace = None,
    supersedes: Supersedes = None,
    local: Local = False,
    as_json: Json = False,
) -> None:
    """Record a decision, with its reasons and the alternatives."""
    claim = {"content": _text(title)} if content is None else {"title": title, "content": _text(content)}
    details = {"reasoning": reasoning, "alternatives": alternative, "affectedPaths": path, "tags": tag}
    place = {"namespace": namespace, "supersedes": supersedes, "local": local}
    _write("store", "Stored", as_json, category="decision", **claim, **details, **place)


@app.command(epilog='Example: knowlctl update 3f2a9c1e --content "Access tokens last 60 minutes"')
def update(
    atom_id: Id,
    content: Annotated[str | None, Option(help="New content, or - to read it from stdin.")] = None,
    title: Annotated[str | None, Option(help="A new title.")] = None,
    category: Annotated[str | None, Option(help=_CATEGORIES)] = None,
    status: Annotated[
        str | None, Option(help="active, deprecated, rejected, archived or superseded.")
    ] = None,
    reasoning: Reasoning = None,
    path: Paths = None,
    tag: Tags = None,
    step: Annotated[list[str] | None, Option(help="A step, in place of the old ones. Repeatable.")] = None,
    alternative: Annotated[list[str] | None, Option(help="An option that lost, likewise.")] = None,
    as_json: Json = False,
) -> None:
    """Edit an atom. Its earlier wording stays in its timeline."""
    claim = {"content": _text(content), "title": title, "category": category, "reasoning": reasoning}
    lists = {"affectedPaths": path, "tags": tag, "steps": step, "alternatives": alternative}
    _write("update", "Updated", as_json, id=atom_id, status=status, **claim, **lists)


@app.command(epilog="Example: knowlctl supersede 3f2a9c1e 8b41d07a")
def supersede(
    old: Annotated[str, Argument(help="The id of the atom to retire.")],
    new: Annotated[str, Argument(help="The id of the atom that replaces it.")],
    as_json: Json = False,
) -> None:
    """Retire one atom in favour of another."""
    _write("update", "Kept", as_json, id=new, supersedeId=old)


@app.command(epilog="Example: knowlctl archive 3f2a9c1e")
def archive(atom_id: Id, as_json: Json = False) -> None:
    """Take an atom out of recall, keeping its history."""
    _write("update", "Archived", as_json, id=atom_id, status="archived")


@app.command(epilog="Example: knowlctl restore 3f2a9c1e")
def restore(atom_id: Id, as_json: Json = False) -> None:
    """Make an archived or retired atom active again."""
    _write("update", "Restored", as_json, id=atom_id, status="active")


@app.command(epilog="Example: knowlctl forget 3f2a9c1e --yes")
def forget(atom_id: Id, yes: Yes = False, as_json: Json = False) -> None:
    """Destroy an atom and its history. This cannot be undone."""
    atom = call("knowledge.forget", id=atom_id, dryRun=True)
    confirm(f'Destroy {atom["id"]} "{atom["title"][:80]}" and its history for good?', yes)
    report(call("knowledge.forget", id=atom["id"]), as_json, f"Forgot {atom['id']}")
