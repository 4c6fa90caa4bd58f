"""Which project a directory belongs to."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from knowld.errors import NotFound, Refused, Unusable

FOLDER = ".knowl"


class Project(NamedTuple):
    root: Path  # where `.knowl/` is, or will be after the first write
    worktree: Path  # where this caller's files are: the root, or its twin in a git worktree

    @property
    def folder(self) -> Path:
        return self.root / FOLDER

    def relative(self, path: str, cwd: Path) -> str | None:
        """A file's name within the project, or None for one outside it."""
        real = os.path.realpath(os.path.join(cwd, os.path.expanduser(path)))
        for base in (self.worktree, self.root):
            if f"{real}/".startswith(f"{base}/"):
                return os.path.relpath(real, base)
        return None


def find_project(cwd: str, home: Path) -> Project | None:
    """The nearest folder that has a `.knowl/` or is a git repository. `cwd` is a real path."""
    if not os.path.isdir(cwd):
        raise NotFound(f"the working directory {cwd} no longer exists; change to one that does")
    visited = []
    folder = cwd
    while folder != "/":
        visited.append(folder)
        if os.path.lexists(f"{folder}/.git") and (main := _main_checkout(folder)):
            return _in_worktree(visited, main, home)
        if _is_initialised(folder, home):
            # It may yet be a subproject in a worktree, whose `.knowl/config.json` was committed.
            return _in_enclosing_worktree(folder, home) or Project(Path(folder), Path(folder))
        # A submodule has a `.git` file, and belongs to the repository around it.
        if os.path.isdir(f"{folder}/.git") and can_be_project(folder, home):
            return Project(Path(folder), Path(folder))
        folder = os.path.dirname(folder)
    checkouts = [top for top in visited if os.path.isfile(f"{top}/.git") and can_be_project(top, home)]
    return _standing_alone(checkouts[-1]) if checkouts else None


def _standing_alone(folder: str) -> Project:
    """A checkout whose git directory is elsewhere. What is said in it is never for global memory."""
    private = _git_directory(folder)
    if not os.path.isdir(private) or os.path.exists(f"{private}/commondir"):
        raise Unusable(
            f"{folder}/.git has lost its link to the main checkout, which holds this project's memory; "
            f"run `git worktree repair {folder}` there, or `mkdir {FOLDER}` here for a memory of its own"
        )
    return Project(Path(folder), Path(folder))


def can_be_project(folder: str, home: Path) -> bool:
    """A project at the user's home would take in everything below it, and sit on the Knowl home."""
    is_home = f"{folder}/".startswith(f"{home}/") or os.path.exists(f"{folder}/{FOLDER}/run")
    return not is_home and folder not in ("/", _real(os.path.expanduser("~")))


_real = cache(os.path.realpath)  # only for the user's home, which every hook event asks about


def make_folder(project: Project, home: Path) -> None:
    if not can_be_project(str(project.root), home):
        raise Refused(f"{project.root} cannot be a project; run this in one, or use `knowlctl init --global`")
    project.folder.mkdir(mode=0o700, exist_ok=True)
    ignore = project.folder / ".gitignore"
    if not os.path.lexists(ignore):
        ignore.write_text("*\n")


def _is_initialised(folder: str, home: Path) -> bool:
    marker = f"{folder}/{FOLDER}"
    if not os.path.isdir(marker) or not can_be_project(folder, home):
        return False
    if os.path.islink(marker):  # a cloned repository must not point us at another store
        raise Unusable(
            f"{marker} is a symbolic link, which could lead to another project's memory; remove it"
        )
    return True


def _main_checkout(folder: str) -> str | None:
    """For a linked git worktree, the main checkout (or the bare repository) that it belongs to."""
    if not os.path.isfile(f"{folder}/.git"):
        return None
    try:
        private = _git_directory(folder)
        common = os.path.realpath(os.path.join(private, _first_line(f"{private}/commondir")))
        listed_as = os.path.realpath(os.path.join(private, _first_line(f"{private}/gitdir")))
    except (OSError, ValueError):
        return None
    # The repository must list this worktree itself, or any unpacked archive could claim to be one.
    if listed_as != f"{folder}/.git" or os.path.dirname(os.path.realpath(private)) != f"{common}/worktrees":
        return None
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def _git_directory(folder: str) -> str:
    return os.path.join(folder, _first_line(f"{folder}/.git").removeprefix("gitdir: "))


def _first_line(path: str) -> str:
    with open(path, errors="surrogateescape") as file:
        return file.readline(4096).rstrip("\r\n")


def _in_worktree(visited: list[str], main: str, home: Path) -> Project | None:
    """`visited` runs from the caller's directory up to the worktree's top."""
    for folder in visited:
        twin = main + folder.removeprefix(visited[-1])
        if _is_initialised(twin, home):
            return Project(Path(twin), Path(folder))
    return Project(Path(main), Path(visited[-1])) if can_be_project(main, home) else None


def _in_enclosing_worktree(project: str, home: Path) -> Project | None:
    top = project
    while top != "/" and not os.path.lexists(f"{top}/.git"):
        top = os.path.dirname(top)
    main = _main_checkout(top)
    twin = f"{main}{project.removeprefix(top)}"
    return Project(Path(twin), Path(project)) if main and _is_initialised(twin, home) else None
