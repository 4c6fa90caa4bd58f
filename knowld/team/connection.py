"""Which remote a store is connected to. That is the user's choice, so it is kept in the Knowl home."""

import secrets
import shutil
from dataclasses import dataclass

from knowld.errors import NotFound, Refused
from knowld.recall.scope import Layer, Scope
from knowld.registry import Connection
from knowld.store import ledger
from knowld.store.atoms import Store
from knowld.team.mirror import Mirror
from knowld.team.remote import without_credentials


@dataclass(frozen=True, slots=True)
class Team:
    layer: Layer
    url: str
    mirror: Mirror

    @property
    def store(self) -> Store:
        return self.layer.store

    @property
    def in_project(self) -> bool:
        return self.layer.namespace == "project"

    @property
    def ref(self) -> str:
        """Neither a branch nor a tag, so clones don't fetch it and CI doesn't run on it."""
        return f"refs/knowl/{self.layer.namespace}"

    @property
    def shown_url(self) -> str:
        return without_credentials(self.url)

    def command(self, words: str) -> str:
        return command(words, not self.in_project)


def command(words: str, use_global: bool) -> str:
    return f"`knowlctl cloud {words}{' --global' if use_global else ''}`"


def find(scope: Scope, use_global: bool) -> Team | None:
    if not use_global and scope.project is None:
        raise NotFound(f"{scope.cwd} is not in a project; run this in one, or add --global for global memory")
    layer = scope.layer("global" if use_global else "project")
    connection = scope.library.registry.get(_key(scope, layer)).team if layer else None
    if layer is None or connection is None:
        return None
    ledger.attach(layer.store, connection.token, scope.config_of(layer.namespace)["cloud.autoStage"])
    return Team(layer, connection.url, Mirror(scope.home / "team" / f"{connection.token}.git"))


def require(scope: Scope, use_global: bool) -> Team:
    if team := find(scope, use_global):
        return team
    raise NotFound(f"no remote is connected; name one with {command('connect URL', use_global)}")


def connect(scope: Scope, use_global: bool, url: str) -> None:
    """Connecting again to the same remote only changes the credentials in its URL."""
    team = find(scope, use_global)
    if team and team.shown_url != without_credentials(url):
        raise Refused(f"{team.shown_url} is already connected; run {team.command('disconnect')} first")
    layer = scope.writable("global" if use_global else "project")
    with scope.library.registry.edit(_key(scope, layer)) as links:
        links.team = Connection(url, links.team.token if links.team else secrets.token_hex(8))


def disconnect(scope: Scope, team: Team) -> None:
    with scope.library.registry.edit(_key(scope, team.layer)) as links:
        links.team = None
    ledger.detach(team.store)
    shutil.rmtree(team.mirror.path, ignore_errors=True)


def _key(scope: Scope, layer: Layer) -> str:
    """A copy of a project shares its original's store id, and must not inherit its remote."""
    if layer.namespace == "global":
        return layer.store.id
    root = str(scope.require_project().root)
    own = f"{layer.store.id} {root}"
    is_copy = scope.library.registry.get(own).team or scope.links.root != root
    return own if is_copy else layer.store.id
