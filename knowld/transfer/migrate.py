"""Taking over the TypeScript Knowl's files where they sit at our paths. Each original stays beside."""

import json
import os
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from knowld import config
from knowld.errors import Refused
from knowld.paths import replace_file
from knowld.projects import make_folder
from knowld.recall.scope import Scope
from knowld.store import typescript
from knowld.store.atoms import Store
from knowld.store.database import set_aside
from knowld.transfer import knowl, merge

_ONLY_KNOWLS = ("security.", "updateCheck.", "search.vector.preset", "search.vector.provider", "memory.")
_one_at_a_time = threading.Lock()


def migrate(scope: Scope) -> list[dict[str, Any]]:
    """Call it before the scope's settings are read."""
    folders = {scope.home: ["global.db"]}
    if scope.project and scope.project.folder.is_dir() and not scope.project.folder.is_symlink():
        make_folder(scope.project, scope.home)
        folders[scope.project.folder] = ["knowl.db", "session.db"]
    migrated = []
    with _one_at_a_time:
        in_use = {index.store.path for index in scope.library.open_indexes()}
        for folder, names in folders.items():
            paths = [path for name in names if (path := folder / name) not in in_use and _is_plain_file(path)]
            stores = list(filter(typescript.is_knowls, paths))
            _migrate_settings(scope, folder / "config.json", beside_knowls_store=bool(stores))
            migrated += [_migrate_store(scope, path) for path in stores]
    return migrated


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _migrate_store(scope: Scope, path: Path) -> dict[str, Any]:
    report, draft = merge.Report(), path.with_name(f".{path.name}.migrating")
    draft.unlink(missing_ok=True)
    try:
        records = knowl.from_store(path, report, scope.progress, lenient=True)
        with merge.spooled(records, scope.home, report) as (fit, count), closing(Store(draft)) as store:
            store.create()
            merge.merge(store, merge.counted(fit, scope.progress, "Migrating", count), "newer", report)
        original = set_aside(path, "typescript")
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    return {"store": str(path), "original": str(original), **msgspec.to_builtins(report)}


def _migrate_settings(scope: Scope, path: Path, *, beside_knowls_store: bool) -> None:
    """Knowl's names a model that we may not run, and settings that we lack. Ours keeps what fits."""
    theirs = dict(_flattened(config.read(path))) if _is_plain_file(path) else {}
    if not (beside_knowls_store or any(key.startswith(_ONLY_KNOWLS) for key in theirs)):
        return
    kept: dict[str, Any] = {"version": 1}
    for key, value in theirs.items():
        with suppress(Refused):
            if key != "search.vector.model" and config.setting(key).accepts(value):
                section = kept
                *parents, leaf = key.split(".")
                for name in parents:
                    section = section.setdefault(name, {})
                section[leaf] = value
    dropped = sorted(theirs.keys() - dict(_flattened(kept)).keys())
    if not dropped:
        return
    original = path.with_name("config.typescript.json")
    if not os.path.lexists(original):
        replace_file(original, path.read_bytes())
    replace_file(path, json.dumps(kept, indent=2).encode() + b"\n")
    scope.notices.append(
        f"These settings of Knowl's don't apply, and stay in {original}: {', '.join(dropped)}"
    )
    for name, argument in (("global", ""), ("organization", " PATH")):
        if theirs.get(f"memory.{name}.enabled"):  # a repository's file can't be trusted to link stores
            scope.notices.append(
                f"Knowl read {name} memory here; `knowlctl link {name}{argument}` does that."
            )


def _flattened(section: dict[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    return [
        pair
        for name, value in section.items()
        for pair in (
            _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
        )
    ]
