"""One request's view of memory: its project, its settings and the layers that it may read."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from knowld import clock, config
from knowld.atoms import Atom, Namespace
from knowld.config import Config
from knowld.errors import NotFound, Refused, Unusable
from knowld.projects import Project, find_project, make_folder
from knowld.recall.index import Index
from knowld.recall.library import Library, model_name
from knowld.registry import Links
from knowld.store import ledger
from knowld.store.atoms import Store

_ID = re.compile(r"[\w-]{4,64}", re.ASCII)
_Value = TypeVar("_Value")


class _Once(Generic[_Value]):
    """Python 3.11's `cached_property` locks for all instances, so a busy store would stall every project."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _owner: type) -> _Value:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


@dataclass(frozen=True, slots=True)
class Layer:
    namespace: Namespace
    index: Index
    repo: str = ""  # set for a linked repository, which is read-only and shows only what it shared

    @property
    def store(self) -> Store:
        return self.index.store

    @property
    def name(self) -> str:
        return "workspace" if self.repo else self.namespace

    def shows(self, atom: Atom) -> bool:
        return not self.repo or (atom.visibility == "workspace" and not atom.local)


class Scope:
    def __init__(self, library: Library, cwd: str, session: str = "") -> None:
        self.library = library
        self.home = library.home
        self.session = session  # the calling agent session, where the host tells; recorded as the actor
        self.notices: list[str] = []  # shown to the caller after the reply
        self.given: list[tuple[Layer, Atom]] = []  # what the caller now knows, to tell it of changes
        self.progress: Callable[[str, int, int], None] = lambda _what, _done, _total: None
        self._cwd = cwd

    @_Once
    def cwd(self) -> Path:
        if not os.path.isabs(self._cwd):
            raise NotFound("the working directory no longer exists; change to one that does")
        return Path(os.path.realpath(self._cwd))

    @_Once
    def project(self) -> Project | None:
        return find_project(str(self.cwd), self.home)

    @_Once
    def config(self) -> config.Config:
        return config.load(self.home, self.project.folder) if self.project else config.load(self.home)

    @_Once
    def links(self) -> Links:
        own = self.layer("project")
        if own is None or self.project is None:
            return Links()
        links = self.library.registry.get(own.store.id)
        if links.root != str(self.project.root):
            if self._is_copy(own.store, links.root):
                own.store.renew_id()  # it must not inherit the original's links, remote or consent
            elif links.root:
                self.library.reads.follow_move(links.root, str(self.project.root))
            with self.library.registry.edit(own.store.id) as links:
                links.root = str(self.project.root)
        return links

    @property
    def default_namespace(self) -> Namespace:
        return "project" if self.project else "global"

    @property
    def repo_name(self) -> str:
        return self.links.name or self.require_project().root.name

    def require_project(self) -> Project:
        if self.project is None:
            raise NotFound(f"{self.cwd} is not in a project; run `knowlctl init` in the project's folder")
        return self.project

    def layer(self, namespace: Namespace) -> Layer | None:
        """A namespace's store, linked or not, if it exists."""
        path = self.store_path(namespace)
        index = self.library.open(path, self._model(namespace)) if path else None
        if index and namespace == "session":
            self._expire(index.store)
        elif index:
            ledger.follow_setting(index.store, self.config_of(namespace)["cloud.autoStage"])
        return Layer(namespace, index) if index else None

    def existing(self, namespace: Namespace | None) -> Layer:
        if layer := self.layer(namespace := namespace or self.default_namespace):
            return layer
        raise NotFound(f"there is no {namespace} memory here yet; `knowlctl status` shows what there is")

    def writable(self, namespace: Namespace | None = None) -> Layer:
        """A namespace's store, made if this is its first write."""
        namespace = namespace or self.default_namespace
        if layer := self.layer(namespace):
            return layer
        path = self.store_path(namespace)
        if namespace == "organization":
            state = f"is missing from {path}" if path else "is not linked"
            raise NotFound(f"the organization store {state}; run `knowlctl link organization PATH`")
        if namespace != "global":
            make_folder(self.require_project(), self.home)
        return Layer(namespace, self.library.create(path, self._model(namespace)))

    def store_path(self, namespace: Namespace) -> str:
        """Empty where this scope has no such namespace."""
        if namespace == "global":
            return f"{self.home}/global.db"
        if namespace == "organization":
            return self.links.organization or ""
        name = "knowl.db" if namespace == "project" else "session.db"
        return f"{self.project.root}/.knowl/{name}" if self.project else ""

    @_Once
    def layers(self) -> list[Layer]:
        """What a query reads, in order of precedence. Only the scope's own store may fail the request."""
        own = self.layer(self.default_namespace)
        if self.project is None:
            return [own] if own else []
        found = [self._optional("session", lambda: self.layer("session"), may_be_absent=True), own]
        for store_id, peer in self.peers().items():
            found.append(self.linked_repository(store_id, peer))
        if self.links.organization:
            found.append(self._optional("organization", lambda: self.layer("organization")))
        if self.links.use_global:
            found.append(self._optional("global", lambda: self.layer("global")))
        return [layer for layer in found if layer]

    def peers(self) -> dict[str, Links]:
        """The other repositories of this project's workspace, by store id."""
        mine = self.links
        everyone = self.library.registry.all().items() if mine.workspace else ()
        return {
            key: other
            for key, other in everyone
            if other.workspace == mine.workspace and other.name != mine.name
        }

    def linked_repository(self, store_id: str, peer: Links) -> Layer | None:
        return self._optional(f"repository {peer.name}", partial(self._peer, store_id, peer))

    def find(self, atom_id: str, *, to_change: bool = False) -> tuple[Layer, Atom]:
        """The atom with this id or unique prefix, in whichever layer holds it."""
        prefix = atom_id.strip()
        if not _ID.fullmatch(prefix):
            raise Refused("id must be an atom's id, or at least its first 4 characters")
        found = [
            (layer, atom)
            for layer in self.layers
            for atom in layer.store.with_prefix(prefix.lower())
            if layer.shows(atom)
        ]
        if not found and not self.links.use_global and (unlinked := self.layer("global")):
            # The id that a write to global printed must work where it was printed, but only in full.
            found = [(unlinked, atom)] if (atom := unlinked.store.get(prefix.lower())) else []
        if not found:
            raise NotFound(f"no atom has the id {prefix}; a query prints the ids")
        if len(ids := {atom.id for _, atom in found}) > 1:
            raise Refused(f"id {prefix} fits several atoms ({', '.join(sorted(ids))}); give more of it")
        if to_change and found[0][0].repo:
            raise Refused(
                f"{prefix} belongs to the linked repository {found[0][0].repo}; change it from there"
            )
        return found[0]

    def config_of(self, namespace: Namespace) -> Config:
        return self.config if namespace in ("session", "project") else config.load(self.home)

    def _model(self, namespace: Namespace) -> str:
        return model_name(self.config_of(namespace))

    def _optional(
        self, name: str, open_layer: Callable[[], Layer | None], may_be_absent: bool = False
    ) -> Layer | None:
        try:
            layer = open_layer()
        except (Unusable, OSError) as error:
            self.notices.append(f"Skipped {name}: {error}")
            return None
        if layer is None and not may_be_absent:
            self.notices.append(f"Skipped {name}: its store is missing or has moved")
        return layer

    def _peer(self, store_id: str, peer: Links) -> Layer | None:
        model = model_name(config.load(self.home, Path(peer.root, ".knowl")))
        index = self.library.open(f"{peer.root}/.knowl/knowl.db", model)
        return Layer("project", index, peer.name) if index and index.store.id == store_id else None

    def _is_copy(self, store: Store, last_root: str) -> bool:
        """Whether a store with this one's id is still where it was last seen. If not, it has moved."""
        try:
            elsewhere = last_root and not store.path.samefile(f"{last_root}/.knowl/knowl.db")
            return bool(elsewhere and self._peer(store.id, Links(root=last_root)))
        except (Unusable, OSError):
            return False

    def _expire(self, store: Store) -> None:
        cutoff = clock.ago(hours=self.config["session.expiryHours"])
        with store:
            if expired := store.active_before(cutoff):
                with store.transaction():
                    for atom in expired:
                        store.revise(atom, "expire", status="archived")
