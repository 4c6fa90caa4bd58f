"""Getting a store back from a snapshot."""

from contextlib import suppress
from os.path import normpath
from pathlib import Path
from typing import Any

from knowld.atoms import Namespace
from knowld.errors import Damaged, NotFound, Refused, Unusable
from knowld.paths import replace_file
from knowld.recall.graph import drop_cached_graphs
from knowld.recall.loss import lost, shelf_of
from knowld.recall.scope import Scope
from knowld.store import ledger, transfer
from knowld.store.database import damaged, set_aside
from knowld.store.snapshots import Snapshot, overwrite
from knowld.transfer import merge


def snapshots(scope: Scope, namespace: Namespace) -> list[Snapshot]:
    """Newest first. This works on a store that can't be opened."""
    shelf, store_id = shelf_of(scope, namespace), None
    with suppress(Unusable):
        store_id = layer.store.id if (layer := scope.layer(namespace)) else None
    if store_id is None and namespace == "project":
        root, known = str(scope.require_project().root), scope.library.registry.all()
        store_id = next((key for key in reversed(known) if known[key].root == root), None)
    return shelf.all(store_id)


def damage(scope: Scope, namespace: Namespace) -> str | None:
    """What is wrong with a store, if anything, after reading all of it."""
    try:
        if layer := scope.layer(namespace):
            with transfer.Reader.of(layer.store) as reader:
                if cause := transfer.damage(reader):
                    raise damaged(reader.path, cause)
    except Damaged as error:
        return str(error)
    return None


def choose(scope: Scope, namespace: Namespace, name: str | None) -> Snapshot:
    """By id, the start of one, or path. Without a name, the one that the situation calls for."""
    known = snapshots(scope, namespace)
    if not known:
        raise NotFound(f"the {namespace} memory has no snapshot; `knowlctl import` reads an export instead")
    if name is None:
        if damage(scope, namespace):
            return known[0]
        return lost(scope, namespace) or next((one for one in known if one.reason == "manual"), known[0])
    found = [one for one in known if one.id.startswith(name) or one.path == normpath(scope.cwd / name)]
    if len(found) != 1:
        problem = "fits several snapshots" if found else "is not a snapshot of this memory"
        raise Refused(f"{name} {problem}; `knowlctl snapshot list` shows their ids")
    return found[0]


def restore(scope: Scope, namespace: Namespace, snapshot: Snapshot) -> dict[str, Any]:
    shelf, path = shelf_of(scope, namespace), Path(scope.store_path(namespace))
    reply: dict[str, Any] = {"restored": snapshot.id, "store": str(path)}
    with shelf.working_copy(snapshot) as copy:
        if cause := transfer.damage(copy):
            raise Damaged(
                f"snapshot {snapshot.id} is damaged ({cause}), so nothing was changed; choose another"
            )
    if damage(scope, namespace):
        scope.library.release(str(path))
        reply["damagedFile"] = str(set_aside(path, "damaged"))
    if namespace == "organization":
        scope.library.create(str(path), "")
    was_deleted = namespace == "project" and lost(scope, namespace)
    index = scope.writable(namespace).index
    store = index.store
    if was_deleted and shelf.settings.exists():  # each change since then has replaced this copy
        replace_file(path.with_name("config.json"), shelf.settings.read_bytes())
    with store, shelf.working_copy(snapshot, transfer.forgotten(store)) as copy:
        index.retrievals.save()
        if transfer.size(store):
            was_lost = shelf.owner == snapshot.store_id != store.id
            reply["previous"] = shelf.take(store.connection, "before-restore").id
            if was_lost:  # what was stored since is wanted as well
                report = merge.Report()
                merge.merge(copy, transfer.records(store), "newer", report)
                reply["keptSince"] = report.added
        with copy.transaction():
            for atom in filter(None, map(copy.get, transfer.never_published(store))):
                copy.revise(atom, "update", local=True)  # going back must not make it shareable again
            ledger.carry_refusals(store, copy)
        overwrite(store, copy)
        index.close()
        drop_cached_graphs(scope.home / "cache", store.id)
        shelf.set_owner(store.id)
        reply["atoms"] = shelf.take(store.connection, "automatic").atoms
    return reply
