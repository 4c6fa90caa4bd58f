"""The daemon's part of `knowlctl doctor`: settings, the model, the stores and hook events."""

from collections.abc import Callable, Iterator
from functools import partial

from knowld.atoms import Namespace
from knowld.checks import Check
from knowld.errors import KnowlError
from knowld.operations import Nothing, operation
from knowld.recall import loss
from knowld.recall.library import model_name
from knowld.recall.scope import Scope
from knowld.sessions import health
from knowld.store import transfer
from knowld.transfer import restore


@operation
def check(scope: Scope, request: Nothing) -> list[Check]:
    parts: dict[str, Callable[[Scope], Iterator[Check]]] = {"model": _model}
    namespaces: tuple[Namespace, ...] = ("project", "session", "organization", "global")
    parts |= {f"{namespace} store": partial(_store, namespace) for namespace in namespaces}
    parts |= {"links": _links, "hook events": _hook_events}
    checks: list[Check] = []
    for name, part in parts.items():
        try:
            checks += part(scope)
        except (KnowlError, OSError) as error:
            fault = Check.failed(name, error)
            if not any(known.detail == fault.detail for known in checks):  # one cause can fail many parts
                checks.append(fault)
    return checks


def _model(scope: Scope) -> Iterator[Check]:
    name, models = model_name(scope.config), scope.library.models
    if name and not models.get(name):
        raise KnowlError(models.why_missing(name))
    yield Check("model", name or "search by meaning is switched off")


def _store(namespace: Namespace, scope: Scope) -> Iterator[Check]:
    if not scope.store_path(namespace):
        return
    name = f"{namespace} store"
    option = "" if namespace == scope.default_namespace else f" --namespace {namespace}"
    if cause := restore.damage(scope, namespace):
        raise KnowlError(cause)
    if lost := loss.lost(scope, namespace):
        restoring = f"`knowlctl snapshot restore{option}` gets it back, and `snapshot dismiss` declines"
        yield Check(name, f"it was deleted; a snapshot holds {lost.atoms} atoms", restoring)
    layer = scope.layer(namespace)
    if layer is None:
        if namespace == scope.default_namespace and not lost:
            yield Check(name, "none yet; `knowlctl init` or the first write makes it")
        return
    index, total = layer.index, transfer.size(layer.store)
    yield Check(name, f"{layer.store.path} is sound, with {total:,} atoms")
    if embedder := index.embedder:
        index.catch_up(embedder)
        missing = index.unembedded(embedder)
        waiting = ", and the rest are being embedded" if missing else ""
        yield Check(f"{namespace} vectors", f"{total - missing:,} of {total:,} atoms have one{waiting}")
    if namespace != "session":
        newest = index.store.shelf.all()[:1]
        remedy = "check the free space and permissions of the Knowl home, then run `knowlctl snapshot create`"
        detail = f"the newest is of {newest[0].created_at}" if newest else "none yet"
        failure = index.store.keep_failure
        yield Check(f"{namespace} snapshots", failure or detail, remedy if failure else "")


def _links(scope: Scope) -> Iterator[Check]:
    if scope.project and scope.layers:
        for notice in scope.notices:
            yield Check(
                "links", notice, "mend that store, or unlink it with `knowlctl link` or `knowlctl workspace`"
            )
        scope.notices.clear()


def _hook_events(scope: Scope) -> Iterator[Check]:
    for host in health.of(scope.home).report():
        last = f" (the last at {host.last_received})" if host.received else ""
        detail = f"{host.received:,} received{last}, {host.dropped:,} dropped"
        if host.dropped and not host.failing:
            detail += f" (the last at {host.last_dropped}: {host.remedy})"
        remedy = f"{host.remedy}, then start a session" if host.failing else ""
        yield Check(f"{host.host} events", detail, remedy)
