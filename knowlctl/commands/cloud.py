import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from knowlctl.output import Json, Yes, confirm, fields, one_line, report, say, table, warn
from knowlctl.progress import call_showing_progress
from knowld.errors import NotFound, Refused
from knowld.team.remote import Remote, resolve

app = typer.Typer()
cloud = typer.Typer(
    help="Share memory with a team, or between your machines, through any git remote.",
    epilog="Example: knowlctl cloud connect git@example.com:team/app.git",
)
app.add_typer(cloud, name="cloud", no_args_is_help=True)

Global = Annotated[bool, Option("--global", help="Your global memory, rather than this project's.")]
Ids = Annotated[list[str] | None, Argument(help="Atoms' ids, or unique prefixes of them.")]
Reply = dict[str, Any]
_STATUS_ROWS = 50


def _call(operation: str, use_global: bool, **arguments: Any) -> Any:
    return call_showing_progress(f"cloud.{operation}", **{"global": use_global}, **arguments)


def _command(words: str, use_global: bool) -> str:
    return f"`knowlctl cloud {words}{' --global' if use_global else ''}`"


def _atoms(count: int) -> str:
    return f"{count:,} atom{'s' * (count != 1)}"


def _remote(use_global: bool) -> Remote:
    target = _call("target", use_global)
    if "url" not in target:
        raise NotFound(f"no remote is connected; name one with {_command('connect URL', use_global)}")
    return Remote(target["url"], Path(target["folder"]), target["ref"], Path(target["mirror"]))


def _list(rows: list[Reply]) -> None:
    changes = [row["change"] if row["status"] == "active" else row["status"] for row in rows]
    cells = [(row["id"], how, row["category"], row["title"]) for row, how in zip(rows, changes, strict=True)]
    table(("id", "change", "category", "title"), cells, empty="Nothing is staged.")


def _left_behind(state: Reply, use_global: bool) -> list[str]:
    problems = state["held"] | dict.fromkeys(state["gone"], "its atom is gone")
    return [
        f"{atom_id} can't be sent: {why}. {_command(f'unstage {atom_id}', use_global)} drops it."
        for atom_id, why in problems.items()
    ]


def _describe(pulled: Reply) -> list[str]:
    counts = {"added": pulled["added"], "changed": pulled["updated"], "retracted": len(pulled["retracted"])}
    summary = ", ".join(f"{_atoms(count)} {what}" for what, count in counts.items() if count)
    return [
        *([f"Pulled: {summary}."] if summary else []),
        *pulled["notes"],
        *(f"{one} and {other} disagree; see `knowlctl conflicts`." for one, other in pulled["disputes"]),
        *(one_line(f"Skipped {path}: {why}.") for path, why in pulled["skipped"].items()),
    ]


def _pull(use_global: bool) -> Any:
    remote = _remote(use_global)
    with remote.turn():
        remote.fetch()
        return _call("merge", use_global)


def _publish(remote: Remote, operation: str, use_global: bool, **arguments: Any) -> list[str]:
    """Merge what the team has pushed, send our commit on top of it, and record that it arrived."""

    def prepare() -> Reply:
        prepared: Reply = _call(operation, use_global, by=remote.identity, **arguments)
        for line in _describe(prepared["pulled"]):
            warn(line)
        if prepared["refusal"]:
            raise Refused(prepared["refusal"])
        if "approved" in arguments:
            arguments.update(approved=prepared["approved"], shown=False)
        return prepared

    with remote.turn():
        ids: list[str] = remote.publish(prepare)["ids"]
        _call("merge", use_global)
    return ids


@cloud.command(epilog="Example: knowlctl cloud connect git@example.com:team/app.git")
def connect(
    url: Annotated[str, Argument(help="A git URL or path, or a remote's name such as origin.")],
    use_global: Global = False,
    as_json: Json = False,
) -> None:
    """Name the remote. Whoever can read it can read what you push. Connecting publishes nothing."""
    folder = Path(_call("target", use_global)["folder"])
    url = resolve(url, Path.cwd() if use_global else folder)
    Remote(url, folder).check()
    reply = _call("connect", use_global, url=url)
    if reply["shared"]:  # with an earlier remote, so what this one has must be found out before any staging
        for line in _describe(_pull(use_global)):
            warn(line)
        reply = _call("status", use_global, limit=0)
    lines = (
        f"Connected to {reply['remote']} ({reply['ref']}). Nothing was published.",
        f"{_command('pull', use_global)} brings in what it holds, and "
        f"{_command('stage --all', use_global)} queues what you already have.",
    )
    report(reply, as_json, "\n".join(lines))


@cloud.command(epilog="Example: knowlctl cloud status")
def status(use_global: Global = False, as_json: Json = False) -> None:
    """Show the remote and what is staged, without using the network."""

    def show(state: Reply) -> None:
        if not state["connected"]:
            say(f"No remote is connected; name one with {_command('connect URL', use_global)}.")
            return
        how = "" if state["autoStage"] else " (cloud.autoStage is off)"
        where = ("Remote", f"{state['remote']} ({state['ref']})")
        fields([where, ("Shared", _atoms(state["shared"])), ("Staged", _atoms(state["staged"]) + how)])
        if state["queue"]:
            say()
            _list(state["queue"])
        if more := state["staged"] - len(state["queue"]):
            say(f"and {more:,} more, which --json lists")
        for line in _left_behind(state, use_global):
            say(line)

    report(_call("status", use_global, limit=None if as_json else _STATUS_ROWS), as_json, show)


@cloud.command(epilog="Example: knowlctl cloud stage --category decision")
def stage(
    ids: Ids = None,
    category: Annotated[str | None, Option(help="Every active atom of this category.")] = None,
    everything: Annotated[bool, Option("--all", help="Every active atom but the local ones.")] = False,
    use_global: Global = False,
    as_json: Json = False,
) -> None:
    """Queue atoms for the next push. Staging sends nothing."""
    reply = _call("stage", use_global, ids=ids or [], category=category, everything=everything)
    done = f"Staged {_atoms(len(reply['staged']))} for {_command('push', use_global)}."
    report(reply, as_json, done if reply["staged"] else "Nothing to stage that the remote doesn't have.")


@cloud.command(epilog="Example: knowlctl cloud unstage 3f2a9c1e --forever")
def unstage(
    ids: Ids = None,
    everything: Annotated[bool, Option("--all", help="Empty the queue.")] = False,
    forever: Annotated[bool, Option("--forever", help="Mark them local: never to be shared.")] = False,
    use_global: Global = False,
    as_json: Json = False,
) -> None:
    """Take atoms out of the queue, until they are next changed."""
    reply = _call("unstage", use_global, ids=ids or [], everything=everything, forever=forever)
    report(reply, as_json, f"Unstaged {_atoms(len(reply['unstaged']))}{' for good' * forever}.")


@cloud.command(epilog="Example: knowlctl cloud push --yes")
def push(yes: Yes = False, use_global: Global = False, as_json: Json = False) -> None:
    """Show what is staged and where it will go, ask, and send it. This pulls first."""
    remote, state = _remote(use_global), _call("status", use_global, digests=True)
    where, rows, sent = f"{state['remote']} ({state['ref']})", state["queue"], []
    for line in _left_behind(state, use_global):
        warn(line)
    if rows and not (yes and as_json):
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            say(f"To {where}:")
            _list(rows)
    if rows:
        confirm(f"Send {_atoms(len(rows))} to {state['remote']}?", yes)
        approved = {row["id"]: row["digest"] for row in rows}
        sent = _publish(remote, "prepare_push", use_global, approved=approved, shown=not yes)
    reply = {"remote": state["remote"], "pushed": sent, "held": state["held"], "gone": state["gone"]}
    report(reply, as_json, f"Pushed {_atoms(len(sent))}." if sent else f"Nothing to push to {where}.")


@cloud.command(epilog="Example: knowlctl cloud pull")
def pull(use_global: Global = False, as_json: Json = False) -> None:
    """Bring in what the team has pushed. Nothing is sent."""
    pulled = _pull(use_global)
    report(pulled, as_json, "\n".join(_describe(pulled)) or "Already up to date.")


@cloud.command(epilog='Example: knowlctl cloud retract 3f2a9c1e --reason "names a customer"')
def retract(
    atom_id: Annotated[str, Argument(metavar="ID", help="The atom's id, or a unique prefix of it.")],
    reason: Annotated[str, Option(help="Why. It stays on the remote, so don't repeat the atom's text.")],
    use_global: Global = False,
    as_json: Json = False,
) -> None:
    """Destroy an atom here, in the remote's history and at each teammate's next pull, and bar its id."""
    [retracted] = _publish(_remote(use_global), "prepare_retraction", use_global, id=atom_id, reason=reason)
    done = f"Retracted {retracted}. The git server may keep its text until it collects garbage."
    report({"id": retracted, "outcome": "retracted"}, as_json, done)


@cloud.command(epilog="Example: knowlctl cloud disconnect")
def disconnect(use_global: Global = False, as_json: Json = False) -> None:
    """Forget the remote and empty the queue. Your atoms, those you pulled and the remote stay as they are."""
    reply = _call("disconnect", use_global)
    unsent = f" Unstaged {_atoms(reply['unstaged'])}." if reply["unstaged"] else ""
    report(reply, as_json, f"Disconnected from {reply['remote']}.{unsent}")
