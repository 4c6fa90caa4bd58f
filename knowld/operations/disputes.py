"""Reviewing disagreements. To keep one side, call `knowledge.update` with the other as `supersedeId`."""

from typing import Annotated

from msgspec import Meta

from knowld import clock
from knowld.atoms import Atom, Category, Label, Provenance, Reply, Request, Status, shorten
from knowld.errors import NotFound, Refused
from knowld.operations import operation
from knowld.recall.scope import Layer, Scope
from knowld.store import disputes, history
from knowld.truth import corrections, write
from knowld.truth.write import Mention


class ConflictsRequest(Request):
    days: Annotated[int, Meta(ge=0, le=36_500)] = 14  # how far back retirements are listed
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 100  # of each list


class Side(Reply):
    id: str
    category: Category
    title: str
    content: str
    status: Status
    date: str
    provenance: Provenance | None = None
    author: str | None = None

    @staticmethod
    def of(atom: Atom) -> "Side":
        title, content = shorten(atom.title, 200), shorten(atom.content, 2_000)
        date = atom.valid_from[:10]
        return Side(atom.id, atom.category, title, content, atom.status, date, atom.provenance, atom.author)


class Pair(Reply):
    kind: disputes.Kind
    namespace: str
    at: str
    older: Side
    newer: Side


class Conflicts(Reply):
    disputes: list[Pair]
    retirements: list[Pair]


@operation
def conflicts(scope: Scope, request: ConflictsRequest) -> Conflicts:
    """Open disputes and recent automatic retirements, newest first."""
    found = Conflicts([], [])
    since, beyond = clock.ago(days=request.days), request.limit + 1
    for layer in _own_layers(scope):
        with layer.store:
            corrections.repair_ties(layer.store)
            found.disputes += [_pair(layer, d) for d in disputes.open_ones(layer.store, beyond)]
            found.retirements += [_pair(layer, d) for d in disputes.retirements(layer.store, since, beyond)]
    for name, pairs in (("disputes", found.disputes), ("retirements", found.retirements)):
        if len(pairs) > request.limit:
            scope.notices.append(
                f"Only the newest {request.limit} {name} are listed; raise the limit for more."
            )
        pairs[:] = sorted(pairs, key=lambda pair: pair.at, reverse=True)[: request.limit]
    return found


def _own_layers(scope: Scope) -> list[Layer]:
    return [layer for layer in scope.layers if not layer.repo]


def _pair(layer: Layer, dispute: disputes.Dispute) -> Pair:
    older, newer = (Side.of(write.current(layer, atom_id)) for atom_id in dispute[:2])
    return Pair(dispute.kind, layer.name, dispute.at, older, newer)


class KeepBothRequest(Request):
    id: Label
    other_id: Label


class Kept(Reply):
    kept: list[Mention]


@operation
def keep_both(scope: Scope, request: KeepBothRequest) -> Kept:
    layer, atom = scope.find(request.id, to_change=True)
    return Kept(list(map(Mention.of, write.keep_both(scope, layer, atom.id, request.other_id))))


class UndoRequest(Request):
    id: Label | None = None  # the retired atom or the one that retired it; by default, the latest retirement


class Undone(Reply):
    restored: list[Mention]


@operation
def undo(scope: Scope, request: UndoRequest) -> Undone:
    layer, atom = _last_retired(scope) if request.id is None else scope.find(request.id, to_change=True)
    with layer.store.transaction():
        retired = [atom] if atom.status == "superseded" else history.predecessors(layer.store, atom.id)
        if not retired:
            raise Refused(
                f"{atom.id} was not retired and retired nothing; `knowlctl conflicts` lists what was"
            )
        return Undone([Mention.of(write.revise(scope, layer, old.id, status="active")) for old in retired])


def _last_retired(scope: Scope) -> tuple[Layer, Atom]:
    latest = [(d, layer) for layer in _own_layers(scope) for d in disputes.retirements(layer.store, "", 1)]
    if not latest:
        raise NotFound("nothing was retired automatically; give the id of a superseded atom")
    dispute, layer = max(latest, key=lambda found: found[0].at)
    return layer, write.current(layer, dispute.older_id)
