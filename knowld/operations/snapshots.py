"""Taking, listing and restoring snapshots."""

import os
from pathlib import Path
from typing import Any

from knowld.atoms import Label, Namespace, Request
from knowld.operations import operation
from knowld.recall.loss import lost
from knowld.recall.scope import Scope
from knowld.store.snapshots import Shelf, Snapshot, discard, shelved
from knowld.transfer import restore as restoring


class StoreChoice(Request):
    namespace: Namespace | None = None


class SnapshotChoice(StoreChoice):
    id: Label | None = None


@operation
def create(scope: Scope, request: StoreChoice) -> Snapshot:
    layer = scope.existing(request.namespace)
    layer.index.retrievals.save()
    return layer.index.store.shelf.take_from(layer.store, "manual")


@operation
def listing(scope: Scope, request: StoreChoice) -> list[Snapshot]:
    return restoring.snapshots(scope, request.namespace or scope.default_namespace)


@operation
def choose(scope: Scope, request: SnapshotChoice) -> dict[str, Any]:
    """The snapshot that `restore` would use, and whether that would recover a lost or damaged store."""
    namespace = request.namespace or scope.default_namespace
    snapshot = restoring.choose(scope, namespace, request.id)
    return {
        "snapshot": snapshot,
        "recovers": bool(restoring.damage(scope, namespace) or lost(scope, namespace)),
    }


@operation
def restore(scope: Scope, request: SnapshotChoice) -> dict[str, Any]:
    namespace = request.namespace or scope.default_namespace
    return restoring.restore(scope, namespace, restoring.choose(scope, namespace, request.id))


@operation
def dismiss(scope: Scope, request: StoreChoice) -> dict[str, bool]:
    """Stop offering a lost store's snapshots. They are kept."""
    namespace = request.namespace or scope.default_namespace
    offered = lost(scope, namespace) is not None
    if offered:
        store = scope.writable(namespace).index.store
        store.shelf.set_owner(store.id)
    return {"dismissed": offered}


class PruneRequest(Request):
    ids: list[Label] = []  # from a first call, which only lists


@operation
def prune(scope: Scope, request: PruneRequest) -> list[Snapshot]:
    """The snapshots of projects whose folder is gone. One that was only cleaned or has moved keeps them."""

    def is_orphan(snapshot: Snapshot) -> bool:
        folder = Path(snapshot.store).parent
        roots = (str(folder.parent), scope.library.registry.get(snapshot.store_id).root)
        return folder.name == ".knowl" and not any(map(os.path.exists, roots))

    with Shelf.lock:
        orphans = list(filter(is_orphan, shelved(scope.home)))
        chosen = [snapshot for snapshot in orphans if snapshot.id in request.ids]
        for snapshot in chosen:
            discard(snapshot)
    return chosen if request.ids else orphans
