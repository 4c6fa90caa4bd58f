"""The one write path: storing, revising, retiring and forgetting."""

from concurrent.futures import wait
from typing import Any, Literal

from msgspec.structs import replace

from knowld import clock
from knowld.atoms import STATUS_ACTIONS, Atom, Reply, shorten
from knowld.errors import NotFound, Refused
from knowld.recall.arrays import pack
from knowld.recall.rivals import is_vouched_for, may_override
from knowld.recall.scope import Layer, Scope
from knowld.store import disputes, search
from knowld.truth import corrections, staleness
from knowld.truth.drafts import Draft, to_atom
from knowld.truth.judge import read_ahead
from knowld.truth.neighbours import Neighbour, nearest

# A write waits for the vector of this many tokens. A longer atom is embedded whole just afterwards.
_OPENING_TOKENS = 48
_MAX_BACKLOG = 16  # atoms; past this a writer helps to embed, so that it can't outrun the model
_ADDITIVE = ("alternatives", "tags", "affected_paths")
_OPTIONAL = ("reasoning", "steps", "source", "source_commit", "provenance", "local")
_KEYED = ("conflict_key", "conflict_scope", "conflict_exclusive")


Outcome = Literal["stored", "duplicate"]


class Mention(Reply):
    id: str
    title: str

    @staticmethod
    def of(atom: Atom) -> "Mention":
        return Mention(atom.id, shorten(atom.title, 200))


class Stored(Reply):
    id: str
    outcome: Outcome
    retired: list[Mention]
    related: list[Mention]


def remember(scope: Scope, layer: Layer, drafts: list[Draft]) -> list[Stored]:
    """Store all the drafts, or none."""
    atoms = [to_atom(scope, layer, draft) for draft in drafts]
    atoms = [replace(atom, created_at=atoms[0].created_at) for atom in atoms]  # marks them as of one origin
    named = [named_predecessor(scope, layer, draft.supersedes, "supersedes") for draft in drafts]
    store, embedder = layer.store, layer.index.embedder
    openings = [
        embedder.start_opening(atom.text, _OPENING_TOKENS) if embedder else (None, False) for atom in atoms
    ]
    wait(vector for vector, _ in openings[:-1] if vector)  # a batch's would hold the store for too long
    replies = []
    with store.transaction():
        for atom, predecessor, (vector, whole) in zip(atoms, named, openings, strict=True):
            twin = store.twin_of(atom)
            if twin and not _keyed_apart(twin, atom):
                replies.append(_repeat(scope, layer, twin, atom, predecessor))
                continue
            corrections.require_free_key(store, atom, replacing=predecessor)
            key = store.put(atom, "store", actor=scope.session)
            scope.given.append((layer, atom))
            staleness.observe(scope, layer, atom)
            read_ahead(atom)
            near = [n for n in nearest(layer.index, atom, embedder, vector) if n.atom.id != predecessor]
            if embedder and vector and whole:
                search.put_vectors(store, key, embedder.fingerprint, [pack(vector.result())])
            retired = [supersede(scope, layer, predecessor, atom.id)] if predecessor else []
            effects = corrections.weigh(store, atom, near, actor=scope.session, may_retire=not predecessor)
            for old in effects.contested:
                scope.notices.append(
                    f"{atom.id} is contested: {old.id} was {str(old.provenance).replace('_', '-')} and "
                    "still ranks first. Check which is right, and supersede the other."
                )
            retired += effects.retired
            if not atom.local and (private := next((old for old in retired if old.local), None)):
                store.revise(atom, "update", actor=scope.session, local=True)
                scope.notices.append(f"{atom.id} is never shared, like {private.id}, which it replaces.")
            replies.append(_reply(atom, "stored", retired, effects.related))
    if embedder and layer.index.unembedded(embedder) > _MAX_BACKLOG:
        layer.index.embed_some(embedder, newest=1)
    return replies


def _reply(atom: Atom, outcome: Outcome, retired: list[Atom], related: list[Atom]) -> Stored:
    return Stored(atom.id, outcome, list(map(Mention.of, retired)), list(map(Mention.of, related)))


def _keyed_apart(one: Atom, other: Atom) -> bool:
    """The same words can answer two different keys or scopes."""
    differ = (one.conflict_key, one.conflict_scope) != (other.conflict_key, other.conflict_scope)
    return bool(one.conflict_key and other.conflict_key and differ)


def _repeat(scope: Scope, layer: Layer, twin: Atom, repeat: Atom, predecessor: str | None) -> Stored:
    atom = _absorb(scope, layer, twin, repeat)
    retired = (
        [supersede(scope, layer, predecessor, atom.id)] if predecessor and predecessor != atom.id else []
    )
    if (atom.conflict_key, atom.conflict_exclusive) != (twin.conflict_key, twin.conflict_exclusive):
        corrections.require_free_key(layer.store, atom)
    if is_vouched_for(atom) and not is_vouched_for(twin):
        _reconsider(scope, layer, atom)
    rivals = [d.other(atom.id) for d in disputes.involving(layer.store, [atom.id]) if d.is_open]
    return _reply(atom, "duplicate", retired, [current(layer, rival) for rival in rivals])


def _reconsider(scope: Scope, layer: Layer, atom: Atom) -> None:
    """Judge a restated atom as the newer claim. Its vector is not ready, so its words find the others."""
    others = [current(layer, d.other(atom.id)) for d in disputes.involving(layer.store, [atom.id])]
    near = {n.atom.id: n for n in nearest(layer.index, atom, None, None)}
    near |= {other.id: Neighbour(other, 1) for other in others}
    disputes.drop_open(layer.store, atom.id)
    corrections.weigh(layer.store, atom, list(near.values()), actor=scope.session, may_retire=False)


def current(layer: Layer, atom_id: str) -> Atom:
    """The atom as it is now. Call it inside the transaction that changes it."""
    if atom := layer.store.get(atom_id):
        return atom
    raise NotFound(f"no atom in {layer.name} has the id {atom_id}; a query prints the ids")


def revise(scope: Scope, layer: Layer, atom_id: str, **changes: Any) -> Atom:
    """Change an atom's fields. New wording has to earn its standing again."""
    with layer.store.transaction():
        atom = current(layer, atom_id)
        checked = changes.get("freshness") == "fresh"
        changes = {name: value for name, value in changes.items() if value != getattr(atom, name)}
        if "title" in changes or "content" in changes:
            changes = {"tier": "asserted", "tier_since": clock.now(), "freshness": "fresh", **changes}
        action = "review" if changes.keys() == {"freshness"} else "update"
        if status := changes.get("status"):
            action = STATUS_ACTIONS[status]
            changes["superseded_by_id"] = None
            if status == "active":
                corrections.on_restore(layer.store, atom)
        revised = layer.store.revise(atom, action, actor=scope.session, **changes)
        staleness.observe(scope, layer, revised, atom, afresh=checked)
        if revised.status == "active" and revised.content != atom.content:
            _reconsider(scope, layer, revised)
    scope.library.work_waiting.set()
    return revised


def supersede(scope: Scope, layer: Layer, old_id: str, new_id: str) -> Atom:
    """Retire one atom in favour of another, and return the retired one."""
    with layer.store.transaction():
        old, new = current(layer, old_id), current(layer, new_id)
        if old.id == new.id:
            raise Refused(f"{old.id} cannot supersede itself; name the atom that replaces it")
        if new.status != "active":
            raise Refused(f"{new.id} is {new.status}, so it cannot replace anything; restore it first")
        if old.superseded_by_id != new.id and layer.store.get(old.superseded_by_id or ""):
            raise Refused(
                f"{old.id} was already replaced by {old.superseded_by_id}; supersede that one instead"
            )
        return layer.store.revise(
            old, "supersede", actor=scope.session, status="superseded", superseded_by_id=new.id
        )


def keep_both(scope: Scope, layer: Layer, atom_id: str, other_id: str) -> list[Atom]:
    other_id = named_predecessor(scope, layer, other_id, "the other id") or ""
    with layer.store.transaction():
        pair = [current(layer, atom_id), current(layer, other_id)]
        corrections.keep_both(layer.store, *pair)
    return pair


def forget(layer: Layer, atom_ids: list[str], reason: str) -> None:
    """Destroy atoms and their history, leaving only a tombstone for each id."""
    with layer.store:
        with layer.store.transaction():
            for atom_id in atom_ids:
                layer.store.delete(atom_id, reason)
        layer.index.scrub()


def named_predecessor(scope: Scope, layer: Layer, atom_id: str | None, field: str) -> str | None:
    if atom_id is None:
        return None
    try:
        holder, atom = scope.find(atom_id, to_change=True)
    except (NotFound, Refused) as error:
        raise type(error)(f"{field}: {error}") from None
    if holder.index is not layer.index:
        raise Refused(f"{field}: {atom.id} is in {holder.name}; store its replacement in that namespace")
    return atom.id


def _absorb(scope: Scope, layer: Layer, twin: Atom, repeat: Atom) -> Atom:
    """Keep what a repeat adds to its twin. An exact one adds nothing, and so writes nothing."""
    changes = {name: list(dict.fromkeys(getattr(twin, name) + getattr(repeat, name))) for name in _ADDITIVE}
    changes |= {name: value for name in _OPTIONAL + _KEYED if (value := getattr(repeat, name))}
    if not may_override(repeat, twin):
        del changes["provenance"]
    merged = layer.store.revise(twin, "update", actor=scope.session, **changes)
    staleness.observe(scope, layer, merged, twin)
    return merged
