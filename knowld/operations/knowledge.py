"""Writing knowledge."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from knowld.atoms import (
    Atom,
    Category,
    Freshness,
    Label,
    Labels,
    Namespace,
    Reply,
    Request,
    Status,
    Text,
    Texts,
)
from knowld.errors import NotFound, Refused
from knowld.operations import operation
from knowld.recall.scope import Layer, Scope
from knowld.store import transfer
from knowld.truth import write
from knowld.truth.drafts import Draft, clean_paths, clean_tags, derived_title, require_text
from knowld.truth.write import Mention, Stored


def _require_own(scope: Scope, repo: str | None) -> None:
    if repo is not None and repo != scope.repo_name:
        raise Refused(f"repo can only be this one, {scope.repo_name}; write to another from its own folder")


class StoreRequest(Draft):
    repo: Label | None = None
    namespace: Namespace | None = None
    atoms: (
        Annotated[list[Draft], Meta(min_length=1, max_length=50, description="Several, all or none")] | None
    ) = None


@operation
def store(scope: Scope, request: StoreRequest) -> Stored | list[Stored]:
    _require_own(scope, request.repo)
    single = Draft(*msgspec.structs.astuple(request)[: len(Draft.__struct_fields__)])
    if request.atoms and single != Draft():
        raise Refused("atoms cannot be combined with one atom's own fields; put those inside each atom")
    for position, draft in enumerate(request.atoms or [single]):  # before a first write makes a store
        require_text(f"atoms[{position}].content" if request.atoms else "content", draft.content)
    layer = scope.writable(request.namespace)
    replies = write.remember(scope, layer, request.atoms or [single])
    if layer.namespace == "global" and scope.project is None:
        scope.notices.append("Stored in global memory, since this folder is not in a project.")
    elif layer.namespace == "global" and not scope.links.use_global:
        scope.notices.append("This project does not read global memory until you run `knowlctl link global`.")
    return replies if request.atoms else replies[0]


class UpdateRequest(Request):
    id: Label
    title: Text | None = None
    content: Text | None = None
    category: Category | None = None
    status: Status | None = None
    reasoning: Text | None = None
    alternatives: Texts | None = None
    steps: Texts | None = None
    tags: Labels | None = None
    affected_paths: Labels | None = None
    source: Label | None = None
    source_commit: Label | None = None
    freshness: Freshness | None = None
    supersede_id: Annotated[Label, Meta(description="Id of the atom that `id` replaces")] | None = None
    keep_with_id: Annotated[Label, Meta(description="Id of a rival that also holds")] | None = None
    if_version: Annotated[int, Meta(description="Refuse if it changed since")] | None = None
    repo: Label | None = None


class Updated(Reply):
    id: str
    status: Status
    version: int
    retired: list[Mention]


@operation
def update(scope: Scope, request: UpdateRequest) -> Updated:
    _require_own(scope, request.repo)
    layer, atom = scope.find(request.id, to_change=True)
    changes: dict[str, Any] = {
        name: value
        for name, value in msgspec.structs.asdict(request).items()
        if value is not None and name not in ("id", "supersede_id", "keep_with_id", "if_version", "repo")
    }
    if not changes and request.supersede_id is None and request.keep_with_id is None:
        raise Refused("nothing to update; give a field to change, such as content or status")
    changes |= {name: require_text(name, changes[name]) for name in ("title", "content") if name in changes}
    if "content" in changes and atom.title in (atom.content, derived_title(atom.content)):
        changes.setdefault(
            "title", derived_title(changes["content"])
        )  # or it would go on saying the old thing
    if request.tags is not None:
        changes["tags"] = clean_tags(request.tags)
    if request.affected_paths is not None:
        changes["affected_paths"] = clean_paths(scope, layer, request.affected_paths)
    old = write.named_predecessor(scope, layer, request.supersede_id, "supersedeId")
    with layer.store.transaction():
        if request.if_version not in (None, version := write.current(layer, atom.id).version):
            raise Refused(f"{atom.id} has changed meanwhile and is now at version {version}; read it again")
        atom = write.revise(scope, layer, atom.id, **changes)
        retired = [write.supersede(scope, layer, old, atom.id)] if old else []
        if request.keep_with_id is not None:
            write.keep_both(scope, layer, atom.id, request.keep_with_id)
    return Updated(atom.id, atom.status, atom.version, list(map(Mention.of, retired)))


class ForgetRequest(Request):
    id: Label
    dry_run: bool = False


def _wherever_kept(scope: Scope, atom_id: str) -> tuple[Layer, Atom]:
    """After a `gc` or a restore, an atom may be left only in snapshots."""
    try:
        return scope.find(atom_id, to_change=True)
    except NotFound:
        layers = [layer for layer in (*scope.layers, scope.layer("global")) if layer and not layer.repo]
        found = {
            atom.id: (layer, atom)
            for layer in layers
            for atom in layer.index.store.shelf.with_prefix(layer.store.id, atom_id.strip().lower())
        }
        if len(found) != 1:
            raise
        return found.popitem()[1]


@operation
def forget(scope: Scope, request: ForgetRequest) -> dict[str, str]:
    layer, atom = _wherever_kept(scope, request.id)
    if request.dry_run:
        return {"id": atom.id, "title": atom.title}
    transfer.unbury_collected(layer.store, atom.id)
    write.forget(layer, [atom.id], "forget")
    for path in layer.index.store.holders(atom.content[:200]):
        scope.notices.append(f"{path} was set aside and still holds its text; delete that file too.")
    return {"id": atom.id, "outcome": "forgotten"}
