"""How often a session touched a file that memory knew about without that knowledge being fetched."""

from contextlib import suppress

from knowld import clock
from knowld.atoms import Reply
from knowld.errors import KnowlError
from knowld.recall.scope import Scope
from knowld.store import evidence

_FRESH_HOURS = 2


class Gap(Reply):
    touches: int
    held: int  # an active atom cites the file
    retrieved: int  # and one such atom had lately been given to some session
    missed: int


def note(scope: Scope, paths: list[str], *, subagent: bool) -> None:
    if not paths:
        return
    layer = scope.layer("project")
    held = evidence.ids_citing(layer.store, paths) if layer else []
    retrieved = bool(layer and held and layer.index.retrievals.any_since(held, clock.ago(hours=_FRESH_HOURS)))
    with suppress(KnowlError):  # a count is not worth an event
        scope.library.reads.execute(
            """INSERT INTO touches VALUES (?1, ?2, 1, ?3, ?4)
            ON CONFLICT DO UPDATE SET touches = touches + 1, held = held + ?3, retrieved = retrieved + ?4""",
            (str(scope.require_project().root), subagent, bool(held), retrieved),
        )


def report(scope: Scope) -> dict[str, Gap]:
    """In all, and split by main thread and subagents once both have touched files."""
    rows = scope.library.reads.execute(
        "SELECT touches, held, retrieved, held - retrieved FROM touches WHERE project = ? ORDER BY subagent",
        (str(scope.require_project().root),),
    )
    split = {"main": Gap(*rows[0]), "subagents": Gap(*rows[1])} if len(rows) > 1 else {}
    return {"all": Gap(*map(sum, zip((0, 0, 0, 0), *rows, strict=True))), **split}
