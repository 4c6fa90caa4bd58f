"""What the viewer shows. A person's looking is never noted as a retrieval."""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from knowld.atoms import Atom, Category, Namespace, Request, Status, Text, shorten
from knowld.errors import Refused
from knowld.operations import Nothing, evidence, impact, operation, recall
from knowld.operations.disputes import KeepBothRequest
from knowld.operations.evidence import AtomRequest
from knowld.recall import layering, rivals
from knowld.recall.index import Filter, Index
from knowld.recall.ranking import Hit, Question, rank
from knowld.recall.scope import Layer, Scope
from knowld.sessions import health, roster
from knowld.store import browse, disputes, history
from knowld.store.atoms import cited_file
from knowld.store.browse import Selection
from knowld.truth import staleness
from knowld.truth.neighbours import nearest
from knowld.truth.write import Mention

Lens = Literal["unread", "stale", "disputed"]
Json = dict[str, Any]

_EXCERPT = 200
_MAX_CHAIN = 50  # each way
_MAP_FILES, _MAP_PER_FILE, _MAP_SIMILAR = 4, 4, 8
_MAP_CLOSENESS = 0.18  # the same topic, which is far less than a write needs


class PageRequest(Request):
    query: Text = ""
    namespace: Namespace | Literal["workspace"] | None = None
    category: Category | None = None
    status: Status | None = "active"  # null for any
    lens: Lens | None = None
    offset: Annotated[int, Meta(ge=0, le=10_000_000)] = 0
    limit: Annotated[int, Meta(ge=1, le=100)] = 50


@operation
def page(scope: Scope, request: PageRequest) -> Json:
    """Newest first or, for a query, its one page in the order that an agent would get."""
    selections = _select(scope, request)
    if request.query.strip():
        found = _ranked(scope, request, selections)
        total = len(found)
    else:
        found = _newest(request, selections)
        total = sum(selection.size() for selection in selections.values())
    return {"total": total, "rows": [_row(scope, layer, hit) for layer, hit in found]}


def _select(scope: Scope, request: PageRequest) -> dict[Layer, Selection]:
    selections = {}
    for layer in (layer for layer in scope.layers if request.namespace in (None, layer.name)):
        chosen = Selection(layer.store, request.status, request.category, bool(layer.repo))
        if request.lens == "unread":
            layer.index.retrievals.save()
            chosen = chosen._replace(unread_but_for=list(_on_recent_cards(scope)))
        elif request.lens == "stale":
            chosen = chosen._replace(among=_stale_ids(scope, layer))
        elif request.lens == "disputed":
            pairs = [] if layer.repo else disputes.open_ones(layer.store)
            chosen = chosen._replace(among=[atom_id for pair in pairs for atom_id in pair[:2]])
        selections[layer] = chosen
    return selections


def _stale_ids(scope: Scope, layer: Layer) -> list[str]:
    ids, project = browse.flagged_ids(layer.store), staleness.watched_project(scope, layer)
    for item, citing in browse.hashed_evidence(layer.store) if project else []:
        ids += citing.split() if staleness.is_stale(project, item) else []
    return ids


def _on_recent_cards(scope: Scope) -> set[str]:
    """A start card is no retrieval, yet an agent has read what was on it."""
    sessions = roster.of(scope.home).recent()
    return {atom_id for session in sessions for card in session.deliveries for atom_id in card.atom_ids}


def _ranked(scope: Scope, request: PageRequest, selections: dict[Layer, Selection]) -> list[layering.Found]:
    keys = {layer.index: selection.keys() for layer, selection in selections.items() if request.lens}

    def through_lens(index: Index, question: Question, wanted: Filter, limit: int) -> list[Hit]:
        return rank(index, question, wanted._replace(keys=keys[index]), limit)

    question, wanted = Question(request.query.strip()), Filter(request.status, request.category)
    ranker = through_lens if request.lens else rank
    return layering.search(scope, question, wanted, request.limit, list(selections), ranker)


def _newest(request: PageRequest, selections: dict[Layer, Selection]) -> list[layering.Found]:
    skipped = request.offset if len(selections) == 1 else 0  # by SQLite; several layers must be merged first
    start = request.offset - skipped
    merged = [
        (valid_from, layer, key)
        for layer, selection in selections.items()
        for valid_from, key in selection.newest(start + request.limit, skipped)
    ]
    shown = sorted(merged, key=lambda each: each[0], reverse=True)[start : start + request.limit]
    hits = {}
    for layer in selections:
        atoms = layer.store.by_keys(key for _, holder, key in shown if holder is layer)
        hits[layer] = {key: Hit(atom, 0) for key, atom in atoms.items()}
        rivals.mark(layer.store, list(hits[layer].values()), shared_only=bool(layer.repo))
    return [(layer, hits[layer][key]) for _, layer, key in shown if key in hits[layer]]


def _row(scope: Scope, layer: Layer, hit: Hit) -> Json:
    row: Json = msgspec.to_builtins(recall.to_row(scope, layer, hit, with_status=True))
    more = {"freshness": hit.atom.freshness, "supersededById": hit.atom.superseded_by_id}
    return row | more | {"content": shorten(hit.atom.content, _EXCERPT), "validFrom": hit.atom.valid_from}


@operation
def revision(scope: Scope, request: Nothing) -> list[int]:
    """Cheap enough to poll, and different after any write."""
    return [history.last_change(layer.store) for layer in scope.layers]


@operation
def overview(scope: Scope, request: Nothing) -> Json:
    open_findings = impact.findings(scope, impact.FindingsRequest()) if scope.project else []
    own = [layer for layer in scope.layers if not layer.repo]
    return {
        "project": scope.project and scope.project.root.name,
        "writable": list(dict.fromkeys([scope.default_namespace, *(layer.name for layer in own)])),
        "counts": [
            {"namespace": layer.name, "status": status, "category": category, "count": count}
            for layer, selection in _select(scope, PageRequest(status=None)).items()
            for status, category, count in selection.counts()
        ],
        "lenses": {
            lens: sum(selection.size() for selection in _select(scope, PageRequest(lens=lens)).values())
            for lens in get_args(Lens)
        },
        "toReview": len(open_findings) + sum(len(disputes.open_ones(layer.store)) for layer in own),
    }


@operation
def atom(scope: Scope, request: AtomRequest) -> Json:
    layer, found = scope.find(request.id)
    private = not layer.repo  # a linked repository shares neither its history nor its use
    if private:
        layer.index.retrievals.save()
    pairs = disputes.involving(layer.store, [found.id], shared_only=not private)
    chain = _chain(layer, found)
    return {
        "atom": recall.query(scope, recall.QueryRequest(id=found.id))[0],
        "evidence": evidence.of_atom(scope, request),
        "rivals": [pair.other(found.id) for pair in pairs if pair.is_open],
        "retrievals": browse.times_retrieved(layer.store, found.id) if private else None,
        "assertions": history.assertions(layer.store, found.id) if private else [],
        "changes": history.changes_of(layer.store, found.id) if private else [],
        "replacements": _replacements(layer, chain) if private else [],
        "latest": Mention.of(chain[-1]),
    }


def _replacements(layer: Layer, chain: list[Atom]) -> list[Json]:
    """Each step of the chain, with the successor as it was worded then."""
    steps, by_id = [], {each.id: each for each in chain}
    for old in chain:
        if new := by_id.get(old.superseded_by_id or ""):
            changes = history.changes_of(layer.store, old.id)
            at = max(
                (change.at for change in changes if change.action == "supersede"), default=old.updated_at
            )
            texts = {"before": old.content, "after": (history.as_it_was(layer.store, new, at) or new).content}
            steps.append({"at": at, "old": Mention.of(old), "new": Mention.of(new), **texts})
    return steps


def _chain(layer: Layer, middle: Atom) -> list[Atom]:
    """All that it replaced, itself, and what replaced it. Each atom comes before its successor."""
    chain = [middle]
    for later in chain:
        if len(chain) < _MAX_CHAIN:
            chain += [each for each in history.predecessors(layer.store, later.id) if each not in chain]
    chain.reverse()
    for _ in range(_MAX_CHAIN):
        if (successor := layer.store.get(chain[-1].superseded_by_id or "")) and successor not in chain:
            chain.append(successor)
    return [each for each in chain if layer.shows(each)]


@operation
def neighbours(scope: Scope, request: AtomRequest) -> Json:
    layer, centre = scope.find(request.id)

    def rows(atoms: list[Atom], limit: int | None = None) -> list[Json]:
        return [_row(scope, layer, Hit(each, 0)) for each in atoms if layer.shows(each)][:limit]

    chain = _chain(layer, centre)
    files = {}
    for path in list(dict.fromkeys(map(cited_file, centre.affected_paths)))[:_MAP_FILES]:
        citing = browse.latest_citing(layer.store, path, _MAP_PER_FILE + 2)
        files[path] = rows([each for each in citing if each not in chain], _MAP_PER_FILE)
    placed = {each.id for each in chain} | {row["id"] for sharing in files.values() for row in sharing}
    vector = None
    if embedder := layer.index.embedder:
        layer.index.catch_up(embedder)
        vector = embedder.start_opening(centre.text)[0]
    near = nearest(layer.index, centre, embedder, vector, len(placed) + _MAP_SIMILAR, _MAP_CLOSENESS)
    similar = rows([each.atom for each in near if each.atom.id not in placed], _MAP_SIMILAR)
    return {"id": centre.id, "chain": rows(chain), "files": list(files.items()), "similar": similar}


@operation
def reopen(scope: Scope, request: KeepBothRequest) -> None:
    """Take back `disputes.keep_both`."""
    (layer, one), (_, other) = scope.find(request.id, to_change=True), scope.find(request.other_id)
    with layer.store.transaction():
        pair = disputes.between(layer.store, one.id, other.id)
        if not (pair and pair.settled):
            raise Refused(f"{one.id} and {other.id} were not kept side by side, so there is nothing to undo")
        older, newer = (one, other) if pair.older_id == one.id else (other, one)
        kind: disputes.Kind = "rival" if rivals.may_override(newer, older) else "contested"
        disputes.record(layer.store, older.id, newer.id, kind)


@operation
def vitals(scope: Scope, request: Nothing) -> Json:
    return {
        "hosts": health.of(scope.home).report(),
        "gate": impact.precision(scope, request) if scope.project else None,
        "gateMode": scope.config["impact.gate"] if scope.config["impact.enabled"] else "off",
    }
