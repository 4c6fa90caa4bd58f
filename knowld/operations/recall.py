"""Reading knowledge."""

from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from knowld import clock
from knowld.atoms import Category, Change, Label, Labels, Namespace, Reply, Request, Status, Text, shorten
from knowld.errors import NotFound, Refused
from knowld.operations import evidence, operation
from knowld.recall import layering, loss, rivals
from knowld.recall.index import Filter
from knowld.recall.past import rank_as_of
from knowld.recall.ranking import Hit, Question, rank
from knowld.recall.scope import Layer, Scope
from knowld.store import history
from knowld.truth import staleness
from knowld.truth.drafts import require_text
from knowld.truth.judge import disagree
from knowld.truth.write import Mention

_ROW_CONTENT = 2_000
_ROW_TITLE = 200


class Row(Reply):
    id: str
    category: Category
    title: str
    content: str
    namespace: str
    date: str
    status: Status | None = None
    repo: str = ""
    author: str | None = None
    weak: bool = False
    outdated_by: str | None = None
    contested: bool = False
    via: str | None = None
    paths_changed: str | None = None
    truncated: bool = False
    score: float | None = None
    evidence: list[dict[str, Any]] | None = None


def to_row(scope: Scope, layer: Layer, hit: Hit, *, with_status: bool = False) -> Row:
    atom = hit.atom
    return Row(
        id=atom.id,
        category=atom.category,
        title=shorten(atom.title, _ROW_TITLE),
        content=shorten(atom.content, _ROW_CONTENT),
        namespace=layer.name,
        date=atom.valid_from[:10],
        status=atom.status if with_status or atom.status != "active" else None,
        repo=layer.repo,
        author=atom.author,
        weak=hit.weak,
        outdated_by=hit.outdated_by,
        contested=hit.contested,
        via=hit.via,
        paths_changed=staleness.marker(scope, layer, atom),
        truncated=len(atom.content) > _ROW_CONTENT,
    )


class QueryRequest(Request):
    query: Text | None = None
    id: Annotated[Label, Meta(description="Fetch one atom in full")] | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 5
    category: Category | None = None
    status: Status | None = None
    tags: Labels = []
    namespace: Namespace | None = None
    as_of: Annotated[Label, Meta(description="ISO time: what was believed then")] | None = None
    scope: Literal["local", "workspace"] = "workspace"
    repos: Labels = []
    include_evidence: bool = False
    explain: bool = False


@operation
def query(scope: Scope, request: QueryRequest) -> list[Row] | list[dict[str, Any]]:
    loss.mention(scope)
    moment = None if request.as_of is None else clock.parse(request.as_of, "asOf")
    if request.id is not None:
        full = _in_full(scope, request.id, moment)
        return [full | {"evidence": _evidence(scope, full["id"])} if request.include_evidence else full]
    wanted = Filter(request.status or "active", request.category, tuple(request.tags))
    layers = _chosen(scope, _layers(scope, request.namespace), request)
    if request.query is None and not moment and (request.status or request.category or request.tags):
        found = _newest(layers, wanted, request.limit)
    else:
        question = Question(require_text("query", request.query), disagree)
        ranker = partial(rank_as_of, moment) if moment else rank
        found = layering.search(scope, question, wanted, request.limit, layers, ranker)
        for layer, hit in found:
            if not hit.weak and not moment:
                layer.index.retrievals.note([hit.atom.id], question.text)
    scope.given += [(layer, hit.atom) for layer, hit in found if not moment]
    rows = [to_row(scope, layer, hit, with_status=bool(moment)) for layer, hit in found]
    for row, (_, hit) in zip(rows, found, strict=True):
        row.score = round(float(hit.score), 3) if request.explain else None
        row.evidence = _evidence(scope, row.id) if request.include_evidence else None
    return rows


def _evidence(scope: Scope, atom_id: str) -> list[dict[str, Any]]:
    return evidence.of_atom(scope, evidence.AtomRequest(atom_id))


def _layers(scope: Scope, namespace: Namespace | None) -> list[Layer]:
    if namespace is None:
        return scope.layers
    return [layer] if (layer := scope.layer(namespace)) else []


def _chosen(scope: Scope, layers: list[Layer], request: QueryRequest) -> list[Layer]:
    """The layers of the repositories that were asked for."""
    if not request.repos:
        return [layer for layer in layers if not layer.repo or request.scope == "workspace"]
    known = [scope.repo_name, *(peer.name for peer in scope.peers().values())]
    if not {*request.repos} <= {*known}:
        raise NotFound(f"repos names a repository that is not linked; choose from: {', '.join(known)}")
    return [layer for layer in layers if (layer.repo or scope.repo_name) in request.repos]


def _in_full(scope: Scope, atom_id: str, moment: str | None) -> dict[str, Any]:
    layer, today = scope.find(atom_id)
    atom = history.as_it_was(layer.store, today, moment) if moment else today
    if atom is None:
        raise NotFound(f"{today.id} did not exist at {moment}; it was stored at {today.created_at}")
    if layer.repo and atom.valid_from != today.valid_from:  # earlier wordings were never shared
        raise Refused(f"the history of {atom.id} stays in {layer.repo}; ask for it from there")
    if (successor := layer.store.get(atom.superseded_by_id or "")) and not layer.shows(successor):
        atom = msgspec.structs.replace(atom, superseded_by_id=None)
    hit = Hit(atom, 0)
    if not moment:
        scope.given.append((layer, atom))
        rivals.mark(layer.store, [hit], shared_only=bool(layer.repo))
    row = msgspec.to_builtins(to_row(scope, layer, hit))
    row.pop("truncated", None)
    fields = msgspec.to_builtins(atom).items()
    return {
        **row,
        **{name: value for name, value in fields if value is not False and value not in (None, [])},
    }


class ListRequest(Request):
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 50
    offset: Annotated[int, Meta(ge=0, le=10_000_000)] = 0
    category: Category | None = None
    status: Status | None = "active"  # null for any
    tag: Label | None = None
    namespace: Namespace | None = None


@operation
def newest(scope: Scope, request: ListRequest) -> list[Row]:
    wanted = Filter(request.status, request.category, (request.tag,) if request.tag else ())
    page = _newest(_layers(scope, request.namespace), wanted, request.limit, request.offset)
    return [to_row(scope, layer, hit) for layer, hit in page]


def _newest(layers: list[Layer], wanted: Filter, limit: int, offset: int = 0) -> list[layering.Found]:
    skipped = offset if len(layers) == 1 else 0  # by SQLite; several layers must be merged first
    end = offset + limit - skipped
    found = [
        (layer, atom)
        for layer in layers
        for atom in layer.store.newest(
            end,
            status=wanted.status,
            category=wanted.category,
            tags=wanted.tags,
            shared_only=bool(layer.repo),
            offset=skipped,
        )
    ]
    found.sort(key=lambda pair: pair[1].valid_from, reverse=True)
    page = [(layer, Hit(atom, 0)) for layer, atom in found[offset - skipped : end]]
    for layer in layers:
        rivals.mark(layer.store, [hit for at, hit in page if at is layer], shared_only=bool(layer.repo))
    return page


class TimelineRequest(Request):
    id: Label


class Timeline(Reply):
    id: str
    status: Status
    assertions: list[dict[str, Any]]
    changes: list[Change]
    replaced: list[Mention]
    replaced_by: list[Mention]  # its successor, then that one's, up to the current atom


@operation
def timeline(scope: Scope, request: TimelineRequest) -> Timeline:
    layer, atom = scope.find(request.id)
    if layer.repo:  # earlier wordings were never shared
        raise Refused(f"the history of {atom.id} stays in {layer.repo}; ask for it from there")
    claims, changes = history.assertions(layer.store, atom.id), history.changes_of(layer.store, atom.id)
    retired_at = None
    for change in reversed(changes):
        if change.status == "active":
            break
        retired_at = change.at
    ends = [*(claim.valid_from for claim in claims[1:]), retired_at]
    successors: dict[str, Mention] = {}
    last = atom
    while last.superseded_by_id and (successor := layer.store.get(last.superseded_by_id)):
        if successor.id in successors:
            break
        successors[successor.id], last = Mention.of(successor), successor
    return Timeline(
        atom.id,
        atom.status,
        [{**msgspec.to_builtins(claim), "validTo": end} for claim, end in zip(claims, ends, strict=True)],
        changes,
        list(map(Mention.of, history.predecessors(layer.store, atom.id))),
        list(successors.values()),
    )
