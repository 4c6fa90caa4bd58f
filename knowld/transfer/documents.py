"""Keeping a store in step with Markdown files: a second import adds and retires only what changed."""

import hashlib
import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from knowld import clock, courtesy
from knowld.atoms import MAX_TEXT, STATUS_ACTIONS, Atom, Namespace
from knowld.errors import Refused
from knowld.recall.scope import Scope
from knowld.store import disputes, history, imports, transfer
from knowld.store.atoms import Store
from knowld.store.imports import Imported
from knowld.transfer import decisions, instructions, sources
from knowld.transfer.markdown import Document
from knowld.transfer.merge import ACTOR, Report, all_or_nothing, counted
from knowld.transfer.sources import TAG
from knowld.truth.judge import disagree
from knowld.truth.neighbours import nearest
from knowld.words import terms

_FROM_FILE = ("title", "content", "reasoning", "alternatives", "affected_paths")
_MAX_COMPARISONS = 50_000


@dataclass
class Reading:
    """What some files say now."""

    atoms: dict[str, Atom] = field(default_factory=dict)
    decisions: set[str] = field(default_factory=set)  # ids that stay the same when the text changes
    successors: dict[str, str] = field(default_factory=dict)
    sources: set[str] = field(default_factory=set)


class Importer:
    def __init__(self, scope: Scope, namespace: Namespace, report: Report) -> None:
        self._scope, self._namespace, self._report = scope, namespace, report
        self._project = scope.project if namespace in ("session", "project") else None
        self._shared = namespace == "project" and bool(scope.links.workspace)
        in_worktree = self._project and self._project.worktree != self._project.root
        self._checkout = str(self._project.worktree) if self._project and in_worktree else ""
        self._now = Reading()
        self._before: dict[str, Imported] = {}
        self._known_sources: set[str] = set()
        self._folders: list[Path] = []

    def read(self, paths: list[Path]) -> None:
        self._folders = [path for path in paths if path.is_dir()]
        self._folders += [sources.memory_folder(folder) for folder in self._folders]
        files = sources.files(paths)
        personal = {path for path in files if ".local." in path.name}
        for path in counted(files, self._scope.progress, "Reading", len(files)):
            if cause := sources.unfit(path):
                self._report.leave_out(self._source(path), "", cause)
                continue
            document = Document(path)
            included = [file for file in _included(document) if file not in files]
            files += included
            personal.update(file for file in included if path in personal or ".local." in file.name)
            self._take(document, path in personal)

    def apply(self, store: Store) -> None:
        """Only what this checkout imported can leave: a teammate's or a worktree's file may say more."""
        now, report = self._now, self._report
        with all_or_nothing(store, report):
            self._before = imports.last(store, self._checkout)
            self._known_sources = {row.source for row in self._before.values()}
            left = [
                row._replace(digest=None)
                for row in self._before.values()
                if row.digest and row.atom_id not in now.atoms and self._covers(row.source)
            ]
            gone = [atom for row in left if (atom := store.get(row.atom_id)) and atom.status == "active"]
            if not (now.sources or gone or report.left_out):
                raise Refused(
                    f"{self._folders[0]} holds no instruction file, ADR or Knowl store; name a file"
                )
            leaving = {atom.id for atom in gone}
            atoms = counted(now.atoms.values(), self._scope.progress, "Importing", len(now.atoms))
            added = [atom for atom in atoms if self._bring(store, atom, leaving)]
            for old, new in _pairs(gone, added):
                _set_status(store, old, "superseded" if new else "archived", new.id if new else None)
            report.retired += len(gone)
            for old_id, new_id in now.successors.items():
                earlier = None if old_id in now.atoms else store.get(old_id)
                if earlier and earlier.status == "active" and store.key_of(new_id):
                    _set_status(store, earlier, "superseded", new_id)
                    report.retired += 1
            imports.note(store, self._checkout, [*left, *map(self._as_imported, now.atoms.values())])
            self._dispute(store, added)

    def _as_imported(self, atom: Atom) -> Imported:
        said = [*(getattr(atom, name) for name in _FROM_FILE), atom.status, self._now.successors.get(atom.id)]
        return Imported(atom.id, atom.source or "", hashlib.sha256(msgspec.json.encode(said)).digest()[:8])

    def _dispute(self, store: Store, added: list[Atom]) -> None:
        """A file may be older than what memory says, so neither retires the other: they are contested."""
        layer, new = self._scope.layer(self._namespace), {atom.id for atom in added}
        if layer is None or not new:
            return
        stated = transfer.active_ids(store) - self._before.keys() - self._now.atoms.keys()
        few, many = sorted((stated, new), key=len)
        for atom in counted(
            filter(None, map(store.get, sorted(few))), self._scope.progress, "Comparing", len(few)
        ):
            for other, _ in nearest(layer.index, atom, None, None):
                ours, theirs = (atom, other) if few is stated else (other, atom)
                known = other.id not in many or disputes.between(store, ours.id, theirs.id)
                # The title holds headings, which would read as a narrower subject.
                pair = (replace(a, title=a.content) if TAG in a.tags else a for a in (ours, theirs))
                if not known and disagree(*pair):
                    disputes.record(store, ours.id, theirs.id, "contested")
                    self._report.disputed += 1

    def _source(self, path: Path) -> str:
        return (self._project and self._project.relative(str(path), path.parent)) or str(path)

    def _covers(self, source: str) -> bool:
        """Whether this import speaks for a source: it read that file, or the folder that has lost it."""
        path = (self._project.worktree if self._project else Path("/")) / source
        return source in self._now.sources or (
            any(map(path.is_relative_to, self._folders)) and not os.path.lexists(path)
        )

    def _take(self, document: Document, personal: bool) -> None:
        source, now, moment = self._source(document.path), self._now, clock.now()
        now.sources.add(source)
        personal = personal or os.path.isabs(source)  # not the team's file
        decision = decisions.claim(document, self._project)
        for claim in [decision] if decision else instructions.claims(document, self._project):
            courtesy.give_way()
            times = dict.fromkeys(("tier_since", "created_at", "updated_at", "valid_from"), moment)
            fields: dict[str, Any] = times | claim.fields | {"source": source[-1_000:], "tags": [TAG]}
            atom = Atom(
                id=_id(source, claim.identity),
                local=personal and self._project is not None,
                visibility="workspace" if self._shared and not personal else "repo",
                **fields,
            )
            place = f"{source}:{claim.line}"
            if len(atom.content) > MAX_TEXT:
                self._report.leave_out(place, atom.title, f"it is over {MAX_TEXT:,} characters; split it")
            elif atom.content and self._report.admits(atom, place):
                now.atoms[atom.id] = atom
        if decision:
            own = _id(source, "")
            now.decisions.add(own)
            for name in decision.replaced_by[:1]:
                now.successors[own] = _id(self._source(_beside(document, name)), "")
            for name in decision.replaces:
                now.successors.setdefault(_id(self._source(_beside(document, name)), ""), own)

    def _bring(self, store: Store, atom: Atom, leaving: set[str]) -> bool:
        """Add the atom, or bring the stored one up to date. True if it is active and wasn't before."""
        report, ours = self._report, store.get(atom.id)
        if self._before.get(atom.id) == self._as_imported(atom):
            report.unchanged += 1
            return False
        successor = self._now.successors.get(atom.id, "")
        if successor in self._now.atoms or store.key_of(successor):
            atom = replace(atom, status="superseded", superseded_by_id=successor)
        if ours is None:
            twin = store.twin_of(atom) if atom.id not in self._now.decisions else None
            if transfer.is_buried(store, atom.id):
                report.tombstoned += 1
            elif twin and twin.id not in leaving:
                report.unchanged += 1
            else:
                store.put(atom, "store", actor=ACTOR)
                report.added += 1
                return atom.status == "active"
            return False
        changes: dict[str, Any] = {}
        is_decision, is_edit = atom.id in self._now.decisions, atom.source in self._known_sources
        if is_decision and _follows_its_file(store, ours, is_edit, "update"):
            changes = {name: getattr(atom, name) for name in _FROM_FILE}
        # A status that a person or an agent chose stands, and so does one from a record that wasn't read now.
        other = ours.superseded_by_id if is_decision else None
        follows = (is_decision or is_edit) and _follows_its_file(
            store, ours, is_edit, *STATUS_ACTIONS.values()
        )
        if follows and (not other or other in self._now.atoms):
            changes |= {"status": atom.status, "superseded_by_id": atom.superseded_by_id}
        status = changes.get("status", ours.status)
        revised = store.revise(
            ours, "update" if status == ours.status else STATUS_ACTIONS[status], actor=ACTOR, **changes
        )
        overruled = ours.status != atom.status or (is_decision and ours.content != atom.content)
        if revised == ours and overruled and not other:
            report.kept_ours += 1
        elif revised == ours:
            report.unchanged += 1
        elif ours.status == "active" != status:
            report.retired += 1
        else:
            report.updated += 1
        return ours.status != "active" == status


def _id(source: str, identity: str) -> str:
    """Derived, so that a forgotten passage stays forgotten and teammates arrive at the same atoms."""
    return hashlib.sha256(f"{source}\0{identity}".encode(errors="replace")).hexdigest()[:16]


def _beside(document: Document, name: str) -> Path:
    return Path(os.path.realpath(document.path.parent / name))


def _included(document: Document) -> list[Path]:
    """The files that lines such as `@AGENTS.md` pull in, from the document's own folder down."""
    folder = document.path.parent
    paragraphs = [block for section in document.sections for block in section.blocks if block.type != "fence"]
    names = [
        match[1]
        for word in document.text(*paragraphs).split()
        if (match := instructions.INCLUDE.fullmatch(word))
    ]
    paths = dict.fromkeys(_beside(document, name) for name in names)
    return [path for path in paths if path.is_relative_to(folder) and os.path.isfile(path)]


def _follows_its_file(store: Store, atom: Atom, is_edit: bool, *actions: str) -> bool:
    """Whether no one has overruled the file. A pull has, unless the file was edited here too."""
    for change in reversed(history.changes_of(store, atom.id)):
        if change.action == "pull" or change.action in actions:
            return is_edit if change.action == "pull" else change.actor == ACTOR
    return True


def _set_status(store: Store, atom: Atom, status: str, successor_id: str | None) -> None:
    store.revise(atom, STATUS_ACTIONS[status], actor=ACTOR, status=status, superseded_by_id=successor_id)


def _pairs(gone: list[Atom], added: list[Atom]) -> list[tuple[Atom, Atom | None]]:
    """Each passage that has left its file, with the new one that is most likely its rewording."""
    if len(gone) * len(added) > _MAX_COMPARISONS:
        added = []
    words = {atom.id: set(terms(atom.content)) for atom in (*gone, *added)}

    def likeness(old: Atom, new: Atom) -> float:
        shared = len(words[old.id] & words[new.id])
        return (
            2 * shared / (len(words[old.id]) + len(words[new.id]))
            if shared and old.source == new.source
            else 0
        )

    best = [(old, max(added, key=partial(likeness, old), default=None)) for old in gone]
    return [(old, new if new and likeness(old, new) >= 0.5 else None) for old, new in best]
