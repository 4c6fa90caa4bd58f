"""Which Markdown files there are to import."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from knowld.code import git
from knowld.errors import Refused
from knowld.projects import FOLDER, Project
from knowld.store import transfer
from knowld.store.atoms import Store
from knowld.transfer.readable import MARK

TAG = "imported"  # on each atom that came from such a file
ADR_FOLDERS = ("adr", "adrs", "decisions", "decision-records", "architecture-decisions")
_MAX_FILES = 5_000
_MAX_BYTES = 20 << 20
SCOPED_TO_FOLDER = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")
_USUAL = (
    *(*SCOPED_TO_FOLDER, ".claude/CLAUDE.md", ".claude/rules"),
    *(".cursorrules", ".cursor/rules", ".windsurfrules", ".clinerules", ".windsurf/rules"),
    *(".github/copilot-instructions.md", ".github/instructions"),
    *(
        f"{top}{name}"
        for top in ("", "doc/", "docs/", "doc/architecture/", "docs/architecture/")
        for name in ADR_FOLDERS
    ),
)
_NOT_OURS = {".git", ".knowl", ".venv", "node_modules", "vendor", "third_party"}
_MARKDOWN = re.compile(r"\.(?:md|mdc|mdx|markdown|cursorrules)(?:\.txt)?$", re.IGNORECASE)
_OTHER_MARKUP = (".rst", ".adoc", ".asciidoc")
_NOT_A_RECORD = re.compile(r"readme\.|index\.|(?:adr|madr|decision|record|[-_0xn])*template\.", re.IGNORECASE)


def memory_folder(root: Path) -> Path:
    name = re.sub(r"[^a-zA-Z0-9]", "-", str(root))
    return (Path.home() / ".claude" / "projects" / name / "memory").resolve()


def unfit(path: Path) -> str:
    """Why a file that was found is not read, if it isn't."""
    if path.suffix in _OTHER_MARKUP:
        return "it is not Markdown; convert it first"
    with path.open("rb") as file:
        exported = MARK.encode() in file.read(100)
    # Its atoms would come back as copies, and without their never-publish marks.
    return "it is an export for reading; import a JSONL export instead" if exported else ""


def usual(root: Path) -> list[Path]:
    """A project's instruction files, rule and ADR folders, and Claude Code's memory of it."""
    # A link in a cloned repository could lead to any file of the user's.
    names = (*_USUAL, *_nested(root))
    own = [root / name for name in names if Path(os.path.realpath(root / name)).is_relative_to(root)]
    found = [
        path.resolve()
        for path in (*own, memory_folder(root))
        if path.is_file() or (path.is_dir() and any(path.iterdir()))
    ]
    return list(dict.fromkeys(found))


def _nested(root: Path) -> Iterator[str]:
    """The instructions of its subfolders, unless one is a project of its own."""
    with suppress(Refused):  # without git
        for name in git.files_matching(str(root), [f"*/**/{name}" for name in SCOPED_TO_FOLDER]):
            folders = Path(name).parents[:-1]
            if not any(one.name in _NOT_OURS or (root / one / FOLDER).exists() for one in folders):
                yield name


def unimported(project: Project, store: Store) -> list[str]:
    known = {project.worktree / (atom.source or "") for atom in transfer.tagged(store, TAG)}
    fresh = [path for path in usual(project.worktree) if not any(file.is_relative_to(path) for file in known)]
    return [project.relative(str(path), path) or str(path) for path in fresh]


def files(paths: list[Path]) -> list[Path]:
    """A project's folder stands for its usual files, and any other for all the Markdown in it."""
    found: dict[Path, int] = {}
    for path in paths:
        is_project = (path / ".git").exists() or (path / ".knowl").exists()
        for file in (file for part in (usual(path) if is_project else [path]) for file in _within(part)):
            found[file] = file.stat().st_size
            if len(found) > _MAX_FILES:
                raise Refused(f"{path} holds over {_MAX_FILES:,} Markdown files; import a part of it")
    if sum(found.values()) > _MAX_BYTES:
        raise Refused(f"these files are over the limit of {_MAX_BYTES >> 20} MB of Markdown; import fewer")
    return list(found)


def _within(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(set(folders) - _NOT_OURS)
        records = any(name[0].isdigit() for name in names) or Path(folder).name.lower() in ADR_FOLDERS
        wanted = [
            name for name in names if _MARKDOWN.search(name) or (records and name.endswith(_OTHER_MARKUP))
        ]
        for file in (Path(folder, name) for name in sorted(wanted)):
            if file.is_file() and not file.is_symlink() and not (records and _NOT_A_RECORD.match(file.name)):
                yield file
