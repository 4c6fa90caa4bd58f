from typing import Annotated, Any

import typer
from typer import Option

from knowlctl.client import call
from knowlctl.output import Json, one_line, report, say

app = typer.Typer()


def _show(briefing: dict[str, Any]) -> None:
    for item in briefing["items"]:
        marks = (
            item.get("outdatedBy") and f"outdated by {item['outdatedBy']}",
            item.get("contested") and "contested",
            item.get("pathsChanged"),
        )
        cautions = "".join(f" [{one_line(mark)}]" for mark in marks if mark)
        say(f"- [{item['category']} {item['id']}] {one_line(item['text'])}{cautions}")
    if left_out := briefing.get("constraintsLeftOut"):
        say(f"Constraints that did not fit: {left_out}.")
    elif not briefing["items"]:
        say("No atoms found.")


@app.command(epilog='Example: knowlctl context --token-budget 800 --query "add a refund endpoint"')
def context(
    token_budget: Annotated[int, Option(help="The most tokens to print, from 100.")] = 1_000,
    query: Annotated[str, Option(help="The task or question. Without one: the newest knowledge.")] = "",
    as_json: Json = False,
) -> None:
    """Print a briefing that fits a token budget, constraints first."""
    report(call("context.brief", tokenBudget=token_budget, query=query), as_json, _show)
