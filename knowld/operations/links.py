"""Linking a project to global memory, an organization's store and the repositories of a workspace."""

import os
from pathlib import Path
from typing import Any

from knowld import config
from knowld.atoms import Category, Label, Labels, Request
from knowld.errors import Damaged, NotFound, Refused
from knowld.operations import Nothing, operation
from knowld.recall.library import model_name
from knowld.recall.scope import Scope
from knowld.store.snapshots import Shelf
from knowld.truth.drafts import require_text


def _store_id(scope: Scope) -> str:
    store_id = scope.writable("project").store.id
    _ = scope.links  # notes where the project is
    return store_id


class GlobalRequest(Request):
    linked: bool


@operation
def link_global(scope: Scope, request: GlobalRequest) -> dict[str, Any]:
    store_id = _store_id(scope)
    if request.linked:
        scope.writable("global")
    with scope.library.registry.edit(store_id) as links:
        links.use_global = request.linked
    return {"namespace": "global", "linked": request.linked, "store": scope.store_path("global")}


class OrganizationRequest(Request):
    path: Label | None  # null unlinks


@operation
def link_organization(scope: Scope, request: OrganizationRequest) -> dict[str, Any]:
    project, path = scope.require_project(), None
    if request.path is not None:
        path = Path(os.path.realpath(scope.cwd / os.path.expanduser(require_text("path", request.path))))
        if path.is_dir() or request.path.endswith("/"):
            path /= "organization.db"
        if (
            path.is_relative_to(project.root)
            or path.parent.name == ".knowl"
            or path == scope.home / "global.db"
        ):
            raise Refused(f"{path} is in a project or is another namespace's store; name a path of its own")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            scope.library.create(str(path), model_name(config.load(scope.home)))
        except Damaged:
            if Shelf(scope.home, path).all():
                raise
            raise Refused(f"{path} is not a store; name one, or a path where there is no file yet") from None
    with scope.library.registry.edit(_store_id(scope)) as links:
        links.organization = str(path) if path else None
    return {"namespace": "organization", "linked": path is not None, "store": links.organization}


class JoinRequest(Request):
    workspace: Label | None = None  # the caller's own, if left out
    path: Label = "."
    name: Label | None = None
    create: bool = False


@operation
def join_workspace(scope: Scope, request: JoinRequest) -> dict[str, Any]:
    registry = scope.library.registry
    workspace = (
        scope.links.workspace if request.workspace is None else require_text("workspace", request.workspace)
    )
    members = {
        key: links for key, links in registry.all().items() if workspace and links.workspace == workspace
    }
    if not workspace or not (members or request.create):
        raise NotFound(
            f"there is no workspace {workspace or 'here'}; start one with `knowlctl workspace init NAME`"
        )
    joining = Scope(scope.library, str(scope.cwd / os.path.expanduser(request.path)))
    store_id = _store_id(joining)
    if joining.links.workspace not in (None, workspace):
        raise Refused(
            f"that project is in the workspace {joining.links.workspace}; `workspace remove` it first"
        )
    name = require_text("name", request.name or joining.repo_name)
    if any(links.name == name for key, links in members.items() if key != store_id):
        raise Refused(f"{workspace} already has a repository called {name}; choose another with --name")
    if joining.links.workspace is None:
        _share(
            joining,
            [atom.id for atom in joining.writable().store.all() if atom.visibility == "workspace"],
            False,
        )
    with registry.edit(store_id) as links:
        links.workspace, links.name = workspace, name
    scope.notices.append(f"What {name} holds so far stays private until `knowlctl workspace promote`.")
    return _members(scope, workspace)


class LeaveRequest(Request):
    repo: Label | None = None  # a member's name or folder; the caller's own project, if left out


@operation
def leave_workspace(scope: Scope, request: LeaveRequest) -> dict[str, Any]:
    workspace = _own_workspace(scope)
    wanted = request.repo or scope.links.name
    for store_id, member in scope.library.registry.all().items():
        named = wanted == member.name or os.path.realpath(scope.cwd / wanted) == member.root
        if member.workspace == workspace and named:
            with scope.library.registry.edit(store_id) as links:
                links.workspace, links.name = None, ""
            return _members(scope, workspace)
    raise NotFound(f"{workspace} has no repository {wanted}; `knowlctl workspace status` lists them")


@operation
def workspace_status(scope: Scope, request: Nothing) -> dict[str, Any]:
    return _members(scope, scope.links.workspace)


class PromoteRequest(Request):
    ids: Labels = []
    category: Category | None = None
    everything: bool = False
    undo: bool = False


@operation
def promote(scope: Scope, request: PromoteRequest) -> dict[str, Any]:
    _own_workspace(scope)
    if not (request.ids or request.category or request.everything):
        raise Refused("nothing to promote; give ids, a --category or --all")
    ids = []
    for layer, atom in (scope.find(atom_id, to_change=True) for atom_id in request.ids):
        if layer.namespace != "project" or (atom.local and not request.undo):
            raise Refused(
                f"{atom.id} is {'local' if atom.local else f'in {layer.name}'}, and is never shared"
            )
        ids.append(atom.id)
    if request.category or request.everything:
        atoms = scope.writable().store.newest(
            -1, status=None if request.undo else "active", category=request.category
        )
        ids += [atom.id for atom in atoms if not atom.local]
    return {"shared": not request.undo, "ids": _share(scope, ids, not request.undo)}


def _share(scope: Scope, ids: list[str], shared: bool) -> list[str]:
    store, visibility = scope.writable().store, "workspace" if shared else "repo"
    with store.transaction():
        atoms = [
            atom for atom in map(store.get, dict.fromkeys(ids)) if atom and atom.visibility != visibility
        ]
        for atom in atoms:
            store.revise(atom, "share" if shared else "unshare", visibility=visibility)
    return [atom.id for atom in atoms]


def _own_workspace(scope: Scope) -> str:
    scope.require_project()
    if scope.links.workspace is None:
        raise NotFound("this project is in no workspace; start one with `knowlctl workspace init NAME`")
    return scope.links.workspace


def _members(scope: Scope, workspace: str | None) -> dict[str, Any]:
    repos = []
    for store_id, links in scope.library.registry.all().items():
        if workspace and links.workspace == workspace:
            layer = scope.linked_repository(store_id, links)
            repos.append(
                {"name": links.name, "root": links.root, "shared": layer and layer.store.count_shared()}
            )
    return {"workspace": workspace, "repos": repos}
