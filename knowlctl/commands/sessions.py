from typing import Annotated, Any

import typer
from typer import Argument, Option

from knowlctl.client import call
from knowlctl.output import Json, fields, report, table
from knowld.errors import Refused

app = typer.Typer()

_SET_ASIDE = {
    "handoff": (
        "Leave unfinished work to the next session in this project, which gets it once.",
        "The next session here gets this handoff. `knowlctl resume {key}` shows it from anywhere.",
    ),
    "park": (
        "Set unfinished work aside under a key.",
        "Parked. `knowlctl resume {key}` brings it back from anywhere.",
    ),
}


def _add_command(name: str, summary: str, done: str) -> None:
    example = f'Example: knowlctl {name} "Move billing to Stripe" --next "Port the webhooks"'

    @app.command(name, help=summary, epilog=example)
    def set_aside(
        goal: Annotated[str | None, Argument(help="What the work is for.")] = None,
        goal_option: Annotated[str | None, Option("--goal", hidden=True)] = None,
        next_action: Annotated[str | None, Option("--next", "--next-action", help="What to do next.")] = None,
        completed: Annotated[
            list[str] | None, Option("--done", "--completed", help="A finished step.")
        ] = None,
        blocker: Annotated[str | None, Option(help="What is in the way.")] = None,
        artifact: Annotated[list[str] | None, Option(help="A file, branch or link. Repeatable.")] = None,
        verified: Annotated[bool | None, Option("--verified/--unverified", help="Was it tested?")] = None,
        as_json: Json = False,
    ) -> None:
        if goal is not None and goal_option is not None:
            raise Refused("the goal is given twice; give it either as the argument or as --goal")
        reply = call(
            f"sessions.{name}",
            goal=goal_option if goal is None else goal,
            nextAction=next_action,
            completed=completed,
            blocker=blocker,
            artifactRefs=artifact,
            verificationStatus={True: "verified", False: "unverified", None: None}[verified],
        )
        report(reply, as_json, done.format(key=reply["key"]))


for _name, _texts in _SET_ASIDE.items():
    _add_command(_name, *_texts)


@app.command(epilog="Example: knowlctl resume k7m2xq9d")
def resume(
    key: Annotated[str | None, Argument(help="Without one, list the work that is waiting.")] = None,
    as_json: Json = False,
) -> None:
    """Show parked work, from any directory."""
    report(call("sessions.resume", key=key), as_json, _show_waiting if key is None else _show_brief)


def _show_waiting(briefs: list[dict[str, Any]]) -> None:
    rows = [(brief["key"], brief["kind"], brief["createdAt"][:10], brief["goal"]) for brief in briefs]
    table(("key", "kind", "date", "goal"), rows, empty="No work is waiting.")


def _show_brief(brief: dict[str, Any]) -> None:
    fields(
        [
            ("Goal", brief["goal"]),
            ("Next", brief.get("nextAction")),
            ("Blocker", brief.get("blocker")),
            *(("Done", step) for step in brief.get("completed", ())),
            *(("Artifact", artifact) for artifact in brief.get("artifactRefs", ())),
            ("Status", brief.get("verificationStatus")),
            ("Project", brief["project"]),
            ("Date", brief["createdAt"][:10]),
        ]
    )


@app.command(epilog="Example: knowlctl fleet --repo shop")
def fleet(
    repo: Annotated[str | None, Option(help="Only this project, by its folder's name.")] = None,
    as_json: Json = False,
) -> None:
    """List the live agent sessions of every host and project, with the files they are editing."""
    report(call("sessions.fleet", repo=repo), as_json, _show_fleet)


def _show_fleet(members: list[dict[str, Any]]) -> None:
    rows = [
        (
            *(member["host"], member["session"][:13], member["state"], f"{member['lastSeen'][11:16]} UTC"),
            *(member["project"], ", ".join(member["files"])),
        )
        for member in members
    ]
    table(("host", "session", "state", "seen", "project", "editing"), rows, empty="No session is live.")


@app.command(epilog="Example: knowlctl pause --off")
def pause(
    off: Annotated[bool, Option("--off", help="Turn memory back on.")] = False, as_json: Json = False
) -> None:
    """Turn hooks and tools off in this project. KNOWL_DISABLED=1 does the same for one run."""
    done = "Memory is on again." if off else "Memory is paused here until `knowlctl pause --off`."
    report(call("sessions.pause", paused=not off), as_json, done)
