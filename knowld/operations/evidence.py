"""Checking knowledge against the code that it cites."""

import os
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from knowld.atoms import Freshness, Label, Reply, Request, shorten
from knowld.code import files, git
from knowld.code.grammars import LANGUAGES, grammar_of
from knowld.code.symbols import MAX_PARSED, outline, split_locator
from knowld.errors import NotFound, Refused
from knowld.operations import operation
from knowld.recall.scope import Scope
from knowld.store import evidence
from knowld.truth import drift, staleness, write


class AtomRequest(Request):
    id: Label


@operation
def of_atom(scope: Scope, request: AtomRequest) -> list[dict[str, Any]]:
    layer, atom = scope.find(request.id)
    project = staleness.watched_project(scope, layer)
    stored = [] if layer.repo else evidence.of(layer.store, atom.id)  # evidence is never shared
    return [
        {
            **msgspec.to_builtins(item),
            "relationship": item.relationship,
            "hashed": staleness.is_hashed(item),
            "stale": bool(staleness.is_stale(project, item)),
        }
        for item in staleness.cited(atom, stored)
    ]


@operation
def reviewed(scope: Scope, request: AtomRequest) -> dict[str, str]:
    """The atom still holds against the code as it is now."""
    layer, atom = scope.find(request.id, to_change=True)
    write.revise(scope, layer, atom.id, freshness="fresh")
    return {"id": atom.id, "outcome": "reviewed"}


class StaleRequest(Request):
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 200


class Stale(Reply):
    id: str
    title: str
    freshness: Freshness
    paths_changed: str | None = None


@operation
def stale(scope: Scope, request: StaleRequest) -> list[Stale]:
    """The active atoms whose evidence has changed or that are flagged for review, newest first."""
    found = []
    for layer in scope.layers:
        for atom in evidence.doubtful_atoms(layer.store) if staleness.watched_project(scope, layer) else []:
            if (marker := staleness.marker(scope, layer, atom)) or atom.freshness != "fresh":
                found.append(Stale(atom.id, shorten(atom.title, 200), atom.freshness, marker))
            if len(found) == request.limit:
                return found
    return found


class DriftRequest(Request):
    since: Label
    dry_run: bool = False


class Drift(Reply):
    base: str
    changed_files: int
    flagged: bool
    atoms: list[drift.Drifted]


@operation
def pull_request(scope: Scope, request: DriftRequest) -> Drift:
    project = scope.require_project()
    diff = git.diff_since(str(project.worktree), request.since.strip())
    atoms = []
    for layer in scope.layers:
        if staleness.watched_project(scope, layer):
            atoms += (found := drift.since(project, layer, diff))
            if not request.dry_run:
                drift.flag(scope, layer, found)
    return Drift(diff.base, len(diff.moves), not request.dry_run, atoms)


class SymbolsRequest(Request):
    path: Label


class Located(Reply):
    locator: str
    name: str
    kind: str
    signature: str
    line: int
    last_line: int


@operation
def symbols(scope: Scope, request: SymbolsRequest) -> list[Located]:
    project = scope.require_project()
    root, (given, name) = str(project.worktree), split_locator(request.path)
    path = files.relative(
        root, given if "://" in request.path else str(scope.cwd / os.path.expanduser(given))
    )
    if path is None:
        raise Refused(f"{given} is outside the project; name a file in {root}")
    version = files.snapshot(root, path)
    if version is None or version.digest == files.GONE:
        raise NotFound(f"{given} is not a file that can be read; name one source file")
    if not grammar_of(path):
        raise Refused(f"{given} is in another language; symbols are known for {LANGUAGES}")
    found = outline(path, version.data)
    if found is None:
        raise Refused(f"{given} cannot be parsed, or is over {MAX_PARSED:,} bytes; cite it as a whole file")
    if not found.complete:
        scope.notices.append(f"{given} has a syntax error, so some symbols may be missing.")
    return [
        Located(
            f"symbol://{path}#{each.name}",
            each.name,
            each.kind,
            each.signature,
            each.signature_line,
            each.last_line,
        )
        for each in (found.named(name) if name else found.symbols)
    ]
