"""The knowledge that a git diff may invalidate."""

from collections.abc import Iterator

import msgspec

from knowld.atoms import Atom, Reply, shorten
from knowld.code import files, git
from knowld.code.symbols import split_locator
from knowld.projects import Project
from knowld.recall.scope import Layer, Scope
from knowld.store import evidence
from knowld.truth import staleness


class Touched(Reply):
    path: str  # as the atom cites it
    change: str  # modified, deleted or renamed
    now: str | None = None  # what to cite after a rename


class Drifted(Reply):
    id: str
    title: str
    paths: list[Touched]


def since(project: Project, layer: Layer, diff: git.Diff) -> list[Drifted]:
    atoms = filter(None, map(layer.store.get, evidence.ids_citing(layer.store, diff.moves)))
    found = [
        Drifted(atom.id, shorten(atom.title, 200), list(_touched(project, layer, atom, diff)))
        for atom in atoms
    ]
    return [drifted for drifted in found if drifted.paths]


def flag(scope: Scope, layer: Layer, found: list[Drifted]) -> None:
    """Mark each atom as needing review, and have it cite its renamed files by their new names."""
    store = layer.store
    with store.transaction():
        for drifted in found:
            if atom := store.get(drifted.id):
                renamed = {touched.path: touched.now for touched in drifted.paths if touched.now}
                paths = list(dict.fromkeys(renamed.get(path, path) for path in atom.affected_paths))
                store.revise(
                    atom, "drift", actor=scope.session, freshness="needs_review", affected_paths=paths
                )
                moved = [
                    msgspec.structs.replace(item, locator=renamed.get(item.locator, item.locator))
                    for item in evidence.of(store, atom.id)
                ]
                evidence.replace(store, atom.id, moved)


def _touched(project: Project, layer: Layer, atom: Atom, diff: git.Diff) -> Iterator[Touched]:
    root = str(project.worktree)
    for item in staleness.cited(atom, evidence.of(layer.store, atom.id)):
        path, name = split_locator(item.locator)
        if item.locator not in atom.affected_paths:
            continue
        if path not in diff.moves:
            if any(files.covers(path, changed) for changed in diff.moves):
                yield Touched(item.locator, "modified")
        elif (now := diff.moves[path]) and now != path:
            yield Touched(item.locator, "renamed", f"symbol://{now}#{name}" if name else now)
        elif staleness.is_stale(project, item) is False:
            continue  # it was written or reviewed against the code as it is now
        elif not now:
            yield Touched(item.locator, "deleted")
        elif not name or _symbol_differs(root, diff.base, path, name):
            yield Touched(item.locator, "modified")


def _symbol_differs(root: str, base: str, path: str, name: str) -> bool:
    before = staleness.symbol_hash(path, name, git.content_at(root, base, path))
    return before in (None, files.GONE) or before != staleness.current_hash(root, f"symbol://{path}#{name}")
