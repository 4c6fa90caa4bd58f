"""Noticing that a store has been deleted while its snapshots live on."""

from pathlib import Path

from knowld.atoms import Namespace
from knowld.errors import NotFound
from knowld.recall.scope import Scope
from knowld.store.snapshots import Shelf, Snapshot


def shelf_of(scope: Scope, namespace: Namespace) -> Shelf:
    if not (path := scope.store_path(namespace)):
        raise NotFound(f"there is no {namespace} memory here; `knowlctl status` shows what there is")
    return Shelf(scope.home, path)


def lost(scope: Scope, namespace: Namespace) -> Snapshot | None:
    """The newest snapshot of the store that belongs here, if that store is gone. Cheap when it isn't."""
    layer = scope.layer(namespace)  # first: finding the file gone takes its last snapshot
    shelf = layer.index.store.shelf if layer else shelf_of(scope, namespace)
    owner = shelf.owner
    if owner is None or (layer and layer.store.id == owner):
        return None
    elsewhere = scope.library.registry.get(owner).root
    if elsewhere and not Path(scope.store_path(namespace)).is_relative_to(elsewhere):
        return None  # its project has moved
    newest = next((snapshot for snapshot in shelf.all() if snapshot.store_id == owner), None)
    return newest if newest and newest.atoms else None


def offer(scope: Scope) -> str:
    """The sentence for `status`, `init`, a query or a card, if the caller's memory was deleted."""
    snapshot = lost(scope, scope.default_namespace)
    if snapshot is None:
        return ""
    return (
        f"This memory was deleted (by `git clean`, perhaps), but a snapshot of {snapshot.created_at[:10]} "
        f"holds {snapshot.atoms} of its atoms. The user can get it back with `knowlctl snapshot restore`, "
        "or decline with `knowlctl snapshot dismiss`."
    )


def mention(scope: Scope) -> None:
    if sentence := offer(scope):
        scope.notices.append(sentence)
