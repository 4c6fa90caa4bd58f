"""The one write path: storing, revising, retiring and forgetting."""

from typing import Any, Literal

from knowld import clock
from knowld.atoms import Atom, Reply, shorten
from knowld.errors import NotFound, Refused
from knowld.recall.arrays import pack
from knowld.recall.scope import Layer, Scope
from knowld.store import search
from knowld.truth.drafts import Draft, to_atom

# A write waits for the vector of this many tokens. A longer atom is embedded whole just afterwards.
_OPENING_TOKENS = 48
_MAX_BACKLOG = 16  # atoms; past this a writer helps to embed, so that it can't outrun the model
_ADDITIVE = ("alternatives", "tags", "affected_paths")
_OPTIONAL = ("reasoning", "steps", "source", "source_commit", "provenance", "local")
_STATUS_ACTIONS = {
    "active": "restore",
    "archived": "archive",
    "deprecated": "deprecate",
    "rejected": "reject",
    "superseded": "supersede",
}


class Mention(Reply):
    id: str
    title: str

    @staticmethod
    def of(atom: Atom) -> "Mention":
        return Mention(atom.id, shorten(atom.title, 200))


class Stored(Reply):
    id: str
    outcome: Literal["stored", "duplicate"]
    retired: list[Mention]
    related: list[Mention]


def remember(scope: Scope, layer: Layer, drafts: list[Draft]) -> list[Stored]:
    """Store all the drafts, or none."""
    atoms = [to_atom(scope, layer, draft) for draft in drafts]
    named = [named_predecessor(scope, layer, draft.supersedes, "supersedes") for draft in drafts]
    store, embedder = layer.store, layer.index.embedder
    openings = [embedder.opening(atom.text, _OPENING_TOKENS) if embedder else None for atom in atoms]
    replies = []
    with store.transaction():
        for atom, predecessor, opening in zip(atoms, named, openings, strict=True):
            if twin := store.twin_of(atom):
                atom = _absorb(scope, layer, twin, atom)
            else:
                key = store.put(atom, "store", actor=scope.session)
                if embedder and opening and opening[1]:
                    search.put_vectors(store, key, embedder.fingerprint, [pack(opening[0])])
            retired = []
            if predecessor and predecessor != atom.id:
                retired.append(supersede(scope, layer, predecessor, atom.id))
            replies.append(
                Stored(atom.id, "duplicate" if twin else "stored", list(map(Mention.of, retired)), [])
            )
    if embedder and layer.index.unembedded(embedder) > _MAX_BACKLOG:
        layer.index.embed_some(embedder, newest=1)
    return replies


def current(layer: Layer, atom_id: str) -> Atom:
    """The atom as it is now. Call it inside the transaction that changes it."""
    if atom := layer.store.get(atom_id):
        return atom
    raise NotFound(f"no atom in {layer.name} has the id {atom_id}; a query prints the ids")


def revise(scope: Scope, layer: Layer, atom_id: str, **changes: Any) -> Atom:
    """Change an atom's fields. New wording has to earn its standing again."""
    with layer.store.transaction():
        atom = current(layer, atom_id)
        changes = {name: value for name, value in changes.items() if value != getattr(atom, name)}
        if "title" in changes or "content" in changes:
            changes = {"tier": "asserted", "tier_since": clock.now(), "freshness": "fresh", **changes}
        action = "update"
        if status := changes.get("status"):
            action = _STATUS_ACTIONS[status]
            changes["superseded_by_id"] = None
        revised = layer.store.revise(atom, action, actor=scope.session, **changes)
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
        if old.superseded_by_id not in (None, new.id):
            raise Refused(
                f"{old.id} was already replaced by {old.superseded_by_id}; supersede that one instead"
            )
        return layer.store.revise(
            old, "supersede", actor=scope.session, status="superseded", superseded_by_id=new.id
        )


def forget(layer: Layer, atom_ids: list[str], reason: str) -> None:
    """Destroy atoms and their history, leaving only a tombstone for each id."""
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
    changes |= {name: value for name in _OPTIONAL if (value := getattr(repeat, name))}
    if twin.provenance in ("observed", "user_stated") and repeat.provenance == "inferred":
        del changes["provenance"]
    return layer.store.revise(twin, "update", actor=scope.session, **changes)
