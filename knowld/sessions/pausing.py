"""Turning everything off: for one run by KNOWL_DISABLED, or for a project until further notice."""

from collections.abc import Mapping

from knowl_shim.wire import is_on
from knowld.recall.scope import Scope


def is_disabled(environment: Mapping[str, str]) -> bool:
    return is_on(environment.get("KNOWL_DISABLED", ""))


def is_paused(scope: Scope) -> bool:
    """A repository that has no store yet is known by its path."""
    project = scope.project
    return project is not None and (
        scope.library.registry.get(str(project.root)).paused or scope.links.paused
    )


def set_paused(scope: Scope, paused: bool) -> None:
    registry, path = scope.library.registry, str(scope.require_project().root)
    own = scope.layer("project")
    if own:
        with registry.edit(own.store.id) as links:
            links.paused = paused
    if not own or registry.get(path).paused:
        with registry.edit(path) as links:
            links.paused = paused and not own
