"""Whether the code that an atom rests on is still what it was when the atom was written."""

from collections.abc import Iterable
from functools import lru_cache

import msgspec

from knowld import clock
from knowld.atoms import Atom
from knowld.code import files
from knowld.code.symbols import outline, split_locator
from knowld.code.tokens import digest
from knowld.projects import Project
from knowld.recall.scope import Layer, Scope
from knowld.store import evidence
from knowld.store.evidence import Evidence

_NAMED = 3
_SYMBOL_HASH = "tokens:"  # tells ours from an imported hash, which was made another way
_MAX_REMEMBERED = 10_000
_hashes: dict[tuple[str, str], tuple[files.Stamp, str | None]] = {}


def listing(names: list[str]) -> str:
    """As in "a.py, b.py, c.py and 2 more"."""
    named = names if len(names) <= _NAMED else [*names[:_NAMED], f"{len(names) - _NAMED} more"]
    return " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))


def watched_project(scope: Scope, layer: Layer) -> Project | None:
    """The project whose files this layer's paths name, if they are watched."""
    return scope.project if layer.namespace in ("session", "project") and not layer.repo else None


def observe(
    scope: Scope, layer: Layer, atom: Atom, before: Atom | None = None, *, afresh: bool = False
) -> None:
    """Bring a written atom's evidence in line with its paths, hashing those that a session has opened.

    Hashes that it already has are kept, unless the claim was restated or `afresh` says that it was checked.
    """
    project = watched_project(scope, layer)
    if not project or not (atom.affected_paths or before or afresh):
        return
    afresh = afresh or bool(before and before.text != atom.text)
    earlier = set(before.affected_paths if before else ())
    added, dropped = set(atom.affected_paths) - earlier, earlier - set(atom.affected_paths)
    stored = evidence.of(layer.store, atom.id)
    kept = []
    for item in cited(atom, stored):
        if item.locator in dropped:
            continue
        if item.type in ("file", "symbol"):
            path = split_locator(item.locator)[0]
            due = afresh or item.locator in added
            due = due and (is_hashed(item) or scope.library.reads.was_opened(project.root, path))
            now = current_hash(str(project.worktree), item.locator) if due else None
            if now == files.GONE and not is_hashed(item):
                scope.notices.append(f"{item.locator} was not found, so it is not watched for changes.")
            elif now and now != item.content_hash:
                item = msgspec.structs.replace(item, content_hash=now, observed_at=clock.now())
        if item.content_hash or item in stored:
            kept.append(item)
    if kept != stored:
        evidence.replace(layer.store, atom.id, kept)


def cited(atom: Atom, stored: list[Evidence]) -> list[Evidence]:
    """The stored evidence, then the paths that were only declared."""
    known = {item.locator for item in stored}
    return stored + [
        Evidence(
            type="symbol" if split_locator(path)[1] else "file", locator=path, observed_at=atom.valid_from
        )
        for path in atom.affected_paths
        if path not in known
    ]


def is_stale(project: Project | None, item: Evidence) -> bool | None:
    """None where it can't be told."""
    now = current_hash(str(project.worktree), item.locator) if project and is_hashed(item) else None
    return None if now is None else now != item.content_hash


def marker(scope: Scope, layer: Layer, atom: Atom) -> str | None:
    """The `pathsChanged` sentence. It leads with what to do, since agents pass over a mere condition."""
    project = watched_project(scope, layer)
    if not project or not atom.affected_paths or not scope.config["search.pathsChanged"]:
        return None
    changed = _files(item.locator for item in evidence.of(layer.store, atom.id) if is_stale(project, item))
    if not changed:
        return None
    total = len(_files([*atom.affected_paths, *changed]))
    count = f"{len(changed)} of {total} cited path{'s' * (total > 1)}"
    return f"Open {listing(changed)} to check that this still holds: {count} changed since it was written."


def current_hash(root: str, locator: str) -> str | None:
    path, name = split_locator(locator)
    stamp, found = _hashes.get((root, locator), (None, None))
    if stamp != files.stamp_of(root, path):
        version = files.snapshot(root, path)
        if version is None:
            return None
        found = (
            symbol_hash(path, name, version.data) if name and version.digest != files.GONE else version.digest
        )
        if len(_hashes) >= _MAX_REMEMBERED:
            _hashes.clear()
        if version.stamp is not None:
            _hashes[root, locator] = version.stamp, found
    return found


def symbol_hash(path: str, name: str, source: bytes | None) -> str | None:
    """None if the file can't be parsed well enough to tell."""
    found = _outline(path, source)
    if found and (symbols := found.named(name)):
        return _SYMBOL_HASH + digest(sorted(symbol.body_hash for symbol in symbols))
    return files.GONE if found and found.complete else None


_outline = lru_cache(maxsize=4)(outline)  # atoms often cite several symbols of one file


def is_hashed(item: Evidence) -> bool:
    known = item.content_hash or ""
    return (
        bool(known)
        if item.type == "file"
        else item.type == "symbol" and known.startswith((_SYMBOL_HASH, files.GONE))
    )


def _files(locators: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(split_locator(locator)[0] for locator in locators))
