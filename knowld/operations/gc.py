"""Clearing out what nobody needs: a preview first, and then exactly that."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from knowld import clock
from knowld.atoms import Atom, Request, shorten
from knowld.errors import Refused
from knowld.operations import operation
from knowld.operations.snapshots import StoreChoice
from knowld.paths import replace_file
from knowld.recall.scope import Layer, Scope
from knowld.store import garbage
from knowld.store.atoms import Store
from knowld.store.transfer import GC
from knowld.transfer.sources import TAG
from knowld.truth import write

_IN_USE_DAYS = 30  # use this recent spares an atom, however short `older_than_days` is


class PreviewRequest(StoreChoice):
    older_than_days: Annotated[int, Meta(ge=0, le=36_500)] = 90


class Candidate(Request):
    id: str
    title: str
    version: int
    action: Literal["delete", "archive", "supersede"]
    reason: str
    successor: str | None = None


class _Plan(msgspec.Struct):
    days: int
    versions: dict[str, int]


@operation
def preview(scope: Scope, request: PreviewRequest) -> dict[str, Any]:
    layer = scope.existing(request.namespace)
    found = _candidates(layer, request.older_than_days)
    plan = _Plan(request.older_than_days, {one.id: one.version for one in found})
    _plan_file(scope, layer).parent.mkdir(mode=0o700, exist_ok=True)
    replace_file(_plan_file(scope, layer), msgspec.json.encode(plan))
    return {"applied": False, "candidates": found}


@operation
def apply(scope: Scope, request: StoreChoice) -> dict[str, Any]:
    """What the last preview listed, less whatever has been changed or used since."""
    layer = scope.existing(request.namespace)
    store, file = layer.index.store, _plan_file(scope, layer)
    try:
        plan = msgspec.json.decode(file.read_bytes(), type=_Plan)
    except (FileNotFoundError, msgspec.DecodeError):
        raise Refused("there is no preview to apply; run `knowlctl gc` first, and read its list") from None
    with store:
        due = _candidates(layer, plan.days, plan.versions)
        snapshot = store.shelf.take(store.connection, "before-gc").id if due else None
        with store.transaction():
            for one in due:
                if one.action == "delete":
                    store.delete(one.id, GC + one.reason)
                else:
                    status = "archived" if one.action == "archive" else "superseded"
                    atom = write.current(layer, one.id)
                    store.revise(
                        atom, one.action, actor=GC + one.reason, status=status, superseded_by_id=one.successor
                    )
        if any(one.action == "delete" for one in due):
            layer.index.scrub()
    file.unlink(missing_ok=True)
    spared = sorted(plan.versions.keys() - {one.id for one in due})
    return {"applied": True, "candidates": due, "spared": spared, "snapshot": snapshot}


@operation
def log(scope: Scope, request: StoreChoice) -> list[dict[str, str]]:
    rows = garbage.log(scope.existing(request.namespace).store)
    return [dict(zip(("at", "id", "action", "reason"), row, strict=True)) for row in rows]


def _plan_file(scope: Scope, layer: Layer) -> Path:
    return scope.home / "cache" / f"gc-{layer.index.store.shelf.folder.name}.json"


def _candidates(layer: Layer, days: int, previewed: dict[str, int] | None = None) -> list[Candidate]:
    def candidate(atom: Atom, action: Any, reason: str, successor: str | None = None) -> Candidate:
        return Candidate(atom.id, shorten(atom.title, 80), atom.version, action, reason, successor)

    layer.index.retrievals.save()
    store, found = layer.store, {}
    for atom in garbage.idle(store, clock.ago(days=days), clock.ago(days=_IN_USE_DAYS)):
        if atom.status == "active":
            found[atom.id] = candidate(
                atom, "archive", f"working state, untouched since {atom.updated_at[:10]}"
            )
        elif TAG not in atom.tags:  # its tombstone would bar the passage from ever returning to its file
            by = f" by {atom.superseded_by_id}" if atom.superseded_by_id else ""
            found[atom.id] = candidate(
                atom, "delete", f"{atom.status}{by}, untouched since {atom.updated_at[:10]}"
            )
    firsts: dict[bytes, Atom] = {}
    for atom in garbage.repeats(store):
        blank = dict.fromkeys(("id", "tier_since", "created_at", "updated_at", "valid_from", "version"), "")
        first = firsts.setdefault(msgspec.json.encode(msgspec.structs.replace(atom, **blank)), atom)
        if first is not atom and first.id not in found:
            found[atom.id] = candidate(atom, "supersede", f"an exact repeat of {first.id}", first.id)
    if previewed is not None:
        found = {name: one for name, one in found.items() if previewed.get(name) == one.version}
    _spare_links(store, found)
    return list(found.values())


def _spare_links(store: Store, found: dict[str, Candidate]) -> None:
    """An atom that stays must still lead to the one that replaced it."""
    successors = garbage.successors(store)
    for name in successors.keys() - found.keys():
        while (name := successors.get(name, "")) in found and found[name].action == "delete":
            del found[name]
