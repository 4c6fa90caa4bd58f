"""Setting a project up, its settings and its status."""

from collections import Counter
from typing import Any

from knowld import config
from knowld.atoms import Label, Request
from knowld.operations import Nothing, impact, operation
from knowld.paths import replace_file
from knowld.projects import Project, can_be_project, make_folder
from knowld.recall import loss
from knowld.recall.library import model_name
from knowld.recall.scope import Layer, Scope
from knowld.sessions import pausing


@operation
def ping(scope: Scope, request: Nothing) -> None:
    """Starts the daemon, or replaces an older one, as any request does."""


class InitRequest(Request):
    machine_wide: bool = False


def project_to_initialise(scope: Scope) -> Project:
    """The folder that `init` runs in; a git worktree's twin in the main checkout."""
    found = scope.project
    if found is None:
        return Project(scope.cwd, scope.cwd)
    return Project(found.root / scope.cwd.relative_to(found.worktree), scope.cwd)


@operation
def init(scope: Scope, request: InitRequest) -> dict[str, Any]:
    project = scope.project = None if request.machine_wide else project_to_initialise(scope)
    if project and not (project.root.is_dir() and can_be_project(str(project.root), scope.home)):
        scope.notices.append(f"{project.root} cannot be a project, so this sets up global memory instead.")
        project = scope.project = None
    from knowld.transfer import migrate, sources  # only `init` needs these

    migrated = migrate.migrate(scope)
    loss.mention(scope)
    existed = scope.layer(scope.default_namespace) is not None
    layer = scope.writable()
    folder = project.folder if project else scope.home
    if not (folder / "config.json").exists():
        config.save(folder, "version", 1)
    _ = scope.links  # notes where the project is
    return {
        "namespace": layer.namespace,
        "root": project and str(project.worktree),
        "store": str(layer.store.path),
        "created": not existed,
        "migrated": migrated,
        "importable": sources.unimported(project, layer.store) if project else [],
        "transport": scope.config["hooks.transport"],
        # Never a project's own choice, which a cloned repository could have made.
        "model": model_name(config.load(scope.home)),
    }


class ModelRequest(Request):
    name: Label


@operation
def load_model(scope: Scope, request: ModelRequest) -> dict[str, Any]:
    """Load a model that was just fetched or chosen, and start filling in its vectors."""
    models = scope.library.models
    loaded = models.get(request.name) is not None
    scope.library.work_waiting.set()
    return {"loaded": loaded, "problem": None if loaded else models.why_missing(request.name)}


class SettingRequest(Request):
    key: Label
    value: Label | None = None  # null goes back to the default
    machine_wide: bool = False


@operation
def set_setting(scope: Scope, request: SettingRequest) -> dict[str, Any]:
    config.setting(request.key)
    value = None if request.value is None else config.parse(request.key, request.value)
    project = None if request.machine_wide else scope.project
    if project:
        make_folder(project, scope.home)
    folder = project.folder if project else scope.home
    config.save(folder, request.key, value)
    if project:
        replace_file(loss.shelf_of(scope, "project").settings, (folder / "config.json").read_bytes())
    if request.key.startswith("search.vector"):
        for layer in scope.layers:
            _describe(layer)  # finds the vectors that are now missing
    return {
        "key": request.key,
        "value": config.load(scope.home, folder)[request.key],
        "file": f"{folder}/config.json",
    }


@operation
def settings(scope: Scope, request: InitRequest) -> dict[str, Any]:
    return config.load(scope.home) if request.machine_wide else scope.config


@operation
def status(scope: Scope, request: Nothing) -> dict[str, Any]:
    loss.mention(scope)
    name = model_name(scope.config)
    models = scope.library.models
    return {
        "project": scope.project and str(scope.project.root),
        "home": str(scope.home),
        "paused": pausing.is_paused(scope),
        "search": "by meaning and keyword"
        if models.get(name)
        else f"by keyword only: {models.why_missing(name) if name else 'vector search is off'}",
        "layers": [_describe(layer) for layer in scope.layers],
        **(impact.reports(scope) if scope.project else {}),
    }


def _describe(layer: Layer) -> dict[str, Any]:
    described: dict[str, Any] = {"namespace": layer.name, "store": str(layer.store.path)}
    if layer.repo:
        return described | {"repo": layer.repo, "active": layer.store.count_shared()}
    statuses: Counter[str] = Counter()
    categories: Counter[str] = Counter()
    for atom_status, category, count in layer.store.counts():
        statuses[atom_status] += count
        categories[category] += count if atom_status == "active" else 0
    embedder = layer.index.embedder
    return described | {
        "active": statuses["active"],
        "statuses": statuses,
        "categories": +categories,
        "model": layer.index.model_name,
        "unembedded": layer.index.unembedded(embedder) if embedder else statuses.total(),
        "indexing": layer.index.is_working,
    }
