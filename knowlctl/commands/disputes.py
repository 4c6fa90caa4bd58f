from typing import Annotated, Any

import typer
from typer import Argument, Option

from knowlctl.client import call
from knowlctl.output import Json, one_line, report, say, table

app = typer.Typer()

Id = Annotated[str, Argument(metavar="ID", help="An atom's id, or the start of it.")]


def _show_pairs(heading: str, pairs: list[dict[str, Any]], remedy: str) -> None:
    say(heading)
    rows = []
    for pair in pairs:
        for side, kind in ((pair["older"], pair["kind"]), (pair["newer"], "")):
            notes = [
                side.get("provenance"),
                side.get("author"),
                side["status"] != "active" and side["status"],
            ]
            note = ", ".join(filter(None, notes))
            text = one_line(side["content"])[:200] + (note and f" ({note})")
            rows.append((kind, side["id"], side["date"], text))
    table(("", "", "", ""), rows)
    say(remedy)


def _show_conflicts(reply: dict[str, Any]) -> None:
    if reply["disputes"]:
        remedy = "Settle one with `knowlctl supersede WRONG RIGHT` or `knowlctl keep-both ID ID`."
        _show_pairs("Open disputes, the older claim first:", reply["disputes"], remedy)
    else:
        say("No open disputes.")
    if reply["retirements"]:
        remedy = "Reverse one with `knowlctl undo ID`."
        _show_pairs("\nRetired automatically, each above its successor:", reply["retirements"], remedy)
    else:
        say("No recent automatic retirements.")


def _show_mentions(verb: str, mentions: list[dict[str, str]]) -> None:
    for mention in mentions:
        say(f"{verb} {mention['id']}: {one_line(mention['title'])}")


@app.command(epilog="Example: knowlctl conflicts --days 30")
def conflicts(
    days: Annotated[int, Option(help="How far back to list retirements.")] = 14,
    limit: Annotated[int, Option(help="The most to list of each kind.")] = 100,
    as_json: Json = False,
) -> None:
    """List open disputes and recent automatic retirements."""
    report(call("disputes.conflicts", days=days, limit=limit), as_json, _show_conflicts)


@app.command(epilog="Example: knowlctl undo 3f2a9c1e")
def undo(
    atom_id: Annotated[
        str | None,
        Argument(
            metavar="[ID]", help="The retired atom or its successor. The default is the latest retired."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Reverse a retirement. The pair is not merged again."""
    reply = call("disputes.undo", id=atom_id)
    report(reply, as_json, lambda _: _show_mentions("Restored", reply["restored"]))


@app.command("keep-both", epilog="Example: knowlctl keep-both 3f2a9c1e 8b41d07a")
def keep_both(one: Id, other: Id, as_json: Json = False) -> None:
    """Settle a dispute by saying that both atoms hold."""
    reply = call("disputes.keep_both", id=one, otherId=other)
    report(reply, as_json, lambda _: _show_mentions("Kept", reply["kept"]))


def _show_standing(reply: dict[str, Any]) -> None:
    doubt = "" if reply["freshness"] == "fresh" else f" ({reply['freshness'].replace('_', ' ')})"
    say(f"Noted. {reply['id']} is {'now ' if reply.get('promoted') else ''}{reply['tier']}{doubt}.")
    _show_mentions("Also needs review:", reply.get("needsReview", []))


@app.command(epilog="Example: knowlctl feedback 3f2a9c1e --useful")
def feedback(
    atom_id: Id,
    used: Annotated[bool | None, Option("--used/--not-used", help="It was acted on.")] = None,
    useful: Annotated[
        bool | None, Option("--useful/--not-useful", help="It helped. Two such days verify it.")
    ] = None,
    caused_correction: Annotated[
        bool, Option("--caused-correction", help="It misled. Atoms of the same origin are flagged too.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Say whether an atom helped or misled."""
    said = {"used": used, "useful": useful, "causedCorrection": caused_correction or None}
    report(call("standing.feedback", itemId=atom_id, **said), as_json, _show_standing)
