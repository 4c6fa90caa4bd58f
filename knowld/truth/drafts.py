"""What a caller asks to store, and checking it into an atom."""

import os
import re
from typing import Annotated

import msgspec
from msgspec import Meta

from knowld import clock
from knowld.atoms import (
    Atom,
    Category,
    Confidence,
    ConflictScope,
    Label,
    Labels,
    Provenance,
    Request,
    Text,
    Texts,
    new_id,
    shorten,
)
from knowld.code.symbols import split_locator
from knowld.errors import Refused
from knowld.recall.scope import Layer, Scope
from knowld.screen import INVISIBLE
from knowld.store.atoms import refuse_secret

CARD_OPENING, CARD_CLOSING = "<knowl-memory>", "</knowl-memory>"  # around all that memory tells an agent
_DERIVED_TITLE = 120


class Draft(Request):
    content: Text | None = None
    title: Text | None = None
    category: Category = "fact"
    reasoning: Text | None = None
    alternatives: Texts = []
    steps: Texts = []
    tags: Labels = []
    affected_paths: Annotated[Labels, Meta(description="Files it is about")] = []
    source: Label | None = None
    source_commit: Label | None = None
    confidence: Confidence = 1.0
    provenance: Provenance | None = None
    supersedes: Annotated[Label, Meta(description="Id of the atom it replaces")] | None = None
    conflict_key: Label | None = None
    conflict_scope: ConflictScope | None = None
    conflict_exclusive: bool = False
    local: Annotated[bool, Meta(description="Never share")] = False


def require_text(field: str, text: str | None) -> str:
    if text is None or not text.translate(INVISIBLE).strip():
        raise Refused(f"{field} is {'missing' if text is None else 'blank'}; give it some text")
    return text.replace("\r\n", "\n").strip()


def derived_title(content: str) -> str:
    return shorten(content.partition("\n")[0].strip(), _DERIVED_TITLE)


def clean_tags(tags: list[str]) -> list[str]:
    return list(dict.fromkeys(require_text("tags", tag) for tag in tags))


def clean_paths(scope: Scope, layer: Layer, paths: list[str]) -> list[str]:
    """Relative to the project in its own stores, and absolute in those that span projects."""
    paths = [require_text("affectedPaths", path).replace("\0", "") for path in paths]
    if layer.namespace in ("session", "project"):
        return list(dict.fromkeys(_within_project(scope, path) for path in paths))
    paths = [os.path.expanduser(path) for path in paths]
    if not all(map(os.path.isabs, paths)):
        raise Refused(
            f"affectedPaths must be absolute in {layer.namespace}, where a relative path names nothing"
        )
    if paths:
        scope.notices.append(
            f"Paths in {layer.namespace} are kept for reference and are not watched for changes."
        )
    return list(dict.fromkeys(paths))


def _within_project(scope: Scope, path: str) -> str:
    project = scope.require_project()
    if not any(os.path.lexists(os.path.join(base, path)) for base in (scope.cwd, project.worktree)):
        path = re.sub(r"(?::\d+(?:[-:]\d+)?|#L\d+(?:-L?\d+)?)$", "", path)  # agents cite a.py:12 for a.py
    file, symbol = split_locator(path)
    base = scope.cwd if os.path.lexists(os.path.join(scope.cwd, file)) else project.worktree
    relative = project.relative(file, base)
    if relative is None:
        raise Refused(
            f"affectedPaths: {shorten(path, 80)} is outside the project; cite a file in {project.worktree}"
        )
    return f"symbol://{relative}#{symbol}" if symbol else relative


def clean_conflict_key(draft: Draft) -> str | None:
    if draft.conflict_key is None:
        if draft.conflict_exclusive:
            raise Refused("conflictExclusive needs a conflictKey; give one, such as db.engine")
        return None
    refuse_secret("conflictKey", draft.conflict_key)  # while it still has its shape
    return require_text("conflictKey", re.sub(r"[\W_]+", ".", draft.conflict_key.lower()).strip("."))


def to_atom(scope: Scope, layer: Layer, draft: Draft) -> Atom:
    content = require_text("content", draft.content)
    if content.startswith(CARD_OPENING) and content.endswith(CARD_CLOSING):
        raise Refused("content is one of memory's own cards, so it is stored already; store only what is new")
    now = clock.now()
    fields = msgspec.structs.asdict(draft)
    del fields["supersedes"]
    fields |= {
        "content": content,
        "title": derived_title(content) if draft.title is None else require_text("title", draft.title),
        "conflict_key": clean_conflict_key(draft),
        "tags": clean_tags(draft.tags),
        "affected_paths": clean_paths(scope, layer, draft.affected_paths),
    }
    shared = layer.namespace == "project" and scope.links.workspace and not draft.local
    return Atom(
        id=new_id(),
        visibility="workspace" if shared else "repo",
        tier_since=now,
        created_at=now,
        updated_at=now,
        valid_from=now,
        **fields,
    )
