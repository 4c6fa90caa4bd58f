"""Import and export."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from msgspec import Meta

from knowld.atoms import Label, Namespace, Request
from knowld.errors import NotFound, Refused
from knowld.operations import operation
from knowld.paths import replace_file
from knowld.recall.scope import Scope
from knowld.store import transfer, typescript
from knowld.store.atoms import Store
from knowld.store.transfer import Record
from knowld.transfer import jsonl, knowl, merge, readable
from knowld.transfer.merge import Policy, Report, counted

_MAX_BYTES = 1 << 30
_SQLITE = b"SQLite format 3\0"


class ImportRequest(Request):
    paths: Annotated[list[Label], Meta(min_length=1, max_length=5_000)]
    namespace: Namespace | None = None
    dry_run: bool = False
    on_divergence: Policy = "newer"


@operation
def bring_in(scope: Scope, request: ImportRequest) -> Report:
    namespace, report = request.namespace or scope.default_namespace, Report(dry_run=request.dry_run)
    paths = [_source(scope, name) for name in request.paths]
    if request.namespace is None and namespace == "project" and paths[0].is_file():
        _require_namespace(paths[0], _start(scope, paths[0]))
    readers = [_records(scope, path, report) for path in paths]
    if not any(readers):
        from knowld.transfer.documents import Importer  # the Markdown parser is slow to load

        importer = Importer(scope, namespace, report)
        importer.read(paths)
        with _target(scope, namespace, report) as store:
            importer.apply(store)
    elif len(paths) == 1 and readers[0]:
        with (
            merge.spooled(readers[0], scope.home, report) as (fit, count),
            _target(scope, namespace, report) as store,
        ):
            merge.merge(
                store, counted(fit, scope.progress, "Importing", count), request.on_divergence, report
            )
    else:
        raise Refused("only Markdown files can be imported together; import a store or an export by itself")
    return report


def _require_namespace(path: Path, start: bytes) -> None:
    """Personal memory must not slip into a project, which may share it. Nor may a file choose its store."""
    if path.name == "global.db" or re.match(rb'[^\n]*"namespace":"global"', start):
        raise Refused(f"{path} is global memory; say where it goes with --namespace global or project")


def _path(scope: Scope, name: str) -> Path:
    if "\0" in name or not name:
        raise Refused("that is not a file's path; name a file")
    return Path(os.path.realpath(scope.cwd / os.path.expanduser(name)))


def _source(scope: Scope, name: str) -> Path:
    path = _path(scope, name)
    path = next((path / store for store in ("knowl.db", "global.db") if (path / store).is_file()), path)
    if not (path.is_file() or path.is_dir()):
        raise NotFound(f"{name} is not a file or a folder; check the path")
    return path


def _is_open_store(scope: Scope, path: Path) -> bool:
    """Such a file must not even be read: closing it would drop SQLite's locks."""
    main = re.sub(r"-(?:wal|shm)$", "", str(path))
    return any(main == str(index.store.path) for index in scope.library.open_indexes())


def _records(scope: Scope, path: Path, report: Report) -> Iterator[Record] | None:
    """None for Markdown."""
    if path.is_dir():
        return None
    if path.stat().st_size > _MAX_BYTES:
        raise Refused(f"{path} is over the import limit of {_MAX_BYTES >> 30} GB; nothing was read")
    start = _start(scope, path)
    if start.startswith(_SQLITE):
        if _is_open_store(scope, path) or not typescript.is_knowls(path):
            raise Refused(
                f"{path} is not a Knowl store; if it is knowld's, import what `knowlctl export` writes"
            )
        return knowl.from_store(path, report, scope.progress)
    if path.suffix == ".db":
        raise Refused(f"{path} is not an SQLite database, or is damaged; import an export of it")
    if path.suffix in (".jsonl", ".json", ".ndjson") or start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b'{"'):
        if b'"knowl-jsonl"' in start:
            scope.notices.append(
                "Knowl's export has no skill steps or never-publish marks; its knowl.db has."
            )
        return jsonl.read(path, report, scope.progress)
    return None


def _start(scope: Scope, path: Path) -> bytes:
    if _is_open_store(scope, path):
        return _SQLITE
    with path.open("rb") as file:
        return file.read(100)


@contextmanager
def _target(scope: Scope, namespace: Namespace, report: Report) -> Iterator[Store]:
    if report.dry_run and scope.store_path(namespace) and scope.layer(namespace) is None:
        with TemporaryDirectory(dir=scope.home) as folder, closing(Store(Path(folder, "dry.db"))) as store:
            store.create()
            yield store
        return
    index = scope.writable(namespace).index
    with index.store:
        yield index.store
        if report.removed and not report.dry_run:
            index.scrub()
    if not report.dry_run:
        if embedder := index.embedder:
            index.unembedded(embedder)  # starts the embedding
        index.store.keep()


class ExportRequest(Request):
    path: Label
    format: Literal["jsonl", "markdown"] | None = None  # by the file's name, if left out
    namespace: Namespace | None = None
    force: bool = False


@operation
def export(scope: Scope, request: ExportRequest) -> dict[str, Any]:
    namespace, path = request.namespace or scope.default_namespace, _path(scope, request.path)
    kind = request.format or ("markdown" if path.suffix.lower() in (".md", ".markdown") else "jsonl")
    layer = scope.existing(namespace)
    taken = path.exists() and (not path.is_file() or _start(scope, path).startswith(_SQLITE))
    if taken or not path.parent.is_dir():
        raise Refused(f"{path} is not a place for an export; name a file in a folder that exists")
    start = _start(scope, path) if path.exists() and not request.force else b""
    if start and not any(mark.encode() in start for mark in (jsonl.FORMAT, readable.MARK)):
        raise Refused(f"{path} exists and is not an earlier export; name another file, or pass --force")
    layer.index.retrievals.save()
    with transfer.Reader.of(layer.store) as store:
        if kind == "jsonl":
            count = transfer.size(store)
            content = jsonl.encode(
                counted(transfer.records(store), scope.progress, "Exporting", count), namespace
            )
        else:
            count = sum(number for status, _, number in store.counts() if status == "active")
            content = readable.render(store, namespace)
        replace_file(path, content)
    return {"path": str(path), "format": kind, "namespace": namespace, "atoms": count}
