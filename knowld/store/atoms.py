"""A store: one namespace's atoms in one file. Every write of an atom passes through `put`."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from knowld import clock
from knowld.atoms import Atom, Category, Status, new_id
from knowld.errors import Refused
from knowld.screen import find_secret
from knowld.store.database import Database, read_migrations
from knowld.words import terms

MIGRATIONS = read_migrations(Path(__file__).parent / "schema")
_decode = msgspec.json.Decoder(Atom).decode
_CLAIM = ("title", "content", "reasoning", "confidence")
_FREE_TEXT = (
    *("content", "title", "reasoning", "alternatives", "steps", "tags", "source", "source_commit"),
    *("affected_paths", "conflict_key", "conflict_scope", "author"),
)
_WIRE_NAMES = {field.name: field.encode_name for field in msgspec.structs.fields(Atom)}


def as_json(values: Iterable[Any]) -> str:
    """For `IN (SELECT value FROM json_each(?))`, which takes any number of values in one statement."""
    return msgspec.json.encode(list(values)).decode()


def searchable(atom: Atom) -> str:
    extras = (atom.reasoning or "", *atom.alternatives, *atom.steps, *atom.tags, *atom.affected_paths)
    return "\n".join((atom.text, *extras, atom.source or ""))


def refuse_secret(field: str, text: str) -> None:
    if kind := find_secret(text):
        raise Refused(f"{field} holds a secret ({kind}), so nothing was stored; say where it is kept instead")


def screen(atom: Atom, before: Atom | None = None) -> None:
    """Only what changed is screened, so that a rule added later can't make an atom impossible to retire."""
    for name in _FREE_TEXT:
        value = getattr(atom, name)
        if value and (before is None or value != getattr(before, name)):
            if isinstance(value, dict):
                value = [f"{key}={item}" for key, item in value.items()]
            for text in [value] if isinstance(value, str) else value:
                refuse_secret(_WIRE_NAMES[name], text)
    if " " not in atom.content and (before is None or atom.text != before.text) and atom.text != atom.content:
        refuse_secret("content", f"{atom.title}: {atom.content}")  # a bare value, which only its title names


def _digest(atom: Atom) -> int:
    claim = f"{atom.title}\0{atom.content}".encode()
    return int.from_bytes(hashlib.blake2b(claim, digest_size=8).digest(), signed=True)


class Journal:
    """Keys of the atoms that changed since the in-memory index last looked."""

    def __init__(self) -> None:
        self.added: set[int] = set()
        self.touched: set[int] = set()  # only the status, category or visibility can differ
        self.rewritten: set[int] = set()  # the text differs, or the atom is gone
        self.embedded: set[int] = set()
        self.terms: set[str] | None = set()  # that rewritten atoms gained or lost; None if unknown

    def note_undone(self, keys: list[int]) -> None:
        """These atoms are gone, or back at a text that is not at hand."""
        if keys:
            self.rewritten.update(keys)
            self.terms = None


class Store(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(path, MIGRATIONS, durable=True)
        self.journal = Journal()
        self._written: list[int] = []  # keys written by the open transaction
        self._id = ""
        self.writes = 0  # of atoms, since this object was made

    @property
    def id(self) -> str:
        """Random, and made with the file."""
        if not self._id:
            self._id = self.value("SELECT value FROM meta WHERE name = 'id'")
        return self._id

    def renew_id(self) -> None:
        self._id = self.value("UPDATE meta SET value = ? WHERE name = 'id' RETURNING value", (new_id(),))

    def close(self) -> None:
        with self._lock:
            self._id = ""  # the next file at this path may be another store
            super().close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self:
            start, outermost = len(self._written), not self.connection.in_transaction
            try:
                with super().transaction():
                    yield
            except BaseException:
                self.journal.note_undone(self._written[start:])  # the index may have seen them
                raise
            finally:
                if outermost:
                    self.writes += len(self._written)
                    self._written.clear()

    def get(self, atom_id: str) -> Atom | None:
        body = self.value("SELECT body FROM atoms WHERE id = ?", (atom_id,))
        return _decode(body) if body else None

    def key_of(self, atom_id: str) -> int | None:
        key: int | None = self.value("SELECT key FROM atoms WHERE id = ?", (atom_id,))
        return key

    def by_keys(self, keys: Iterable[int]) -> dict[int, Atom]:
        sql = "SELECT key, body FROM atoms WHERE key IN (SELECT value FROM json_each(?))"
        return {key: _decode(body) for key, body in self.execute(sql, (as_json(keys),))}

    def select(self, condition: str, values: Sequence[Any] = ()) -> list[Atom]:
        """For the other modules of this package."""
        return [_decode(body) for body in self.column(f"SELECT body FROM atoms WHERE {condition}", values)]

    def with_prefix(self, prefix: str) -> list[Atom]:
        return self.select("id >= ? AND id < ? LIMIT 10", (prefix, prefix + "\U0010ffff"))

    def twin_of(self, atom: Atom) -> Atom | None:
        """The active atom that says exactly the same."""
        twins = self.select("digest = ? AND +status = 'active'", (_digest(atom),))
        same = (atom.category, atom.title, atom.content)
        return next((twin for twin in twins if (twin.category, twin.title, twin.content) == same), None)

    def newest(
        self,
        limit: int,
        *,
        status: Status | None = "active",
        category: Category | None = None,
        other_than: Category | None = None,
        tags: tuple[str, ...] = (),
        shared_only: bool = False,
        offset: int = 0,
    ) -> list[Atom]:
        filters = {
            "status = ?": status,
            "category = ?": category,
            "category != ?": other_than,
            "shared = ?": shared_only,
        }
        tagged = "key IN (SELECT atom_key FROM labels WHERE kind = 'tag' AND value = ?)"
        used = [pair for pair in filters.items() if pair[1]] + [(tagged, tag.casefold()) for tag in tags]
        where = " AND ".join(clause for clause, _ in used) or "1"
        return self.select(
            f"{where} ORDER BY valid_from DESC, key DESC LIMIT ? OFFSET ?",
            (*(value for _, value in used), limit, offset),
        )

    def active_before(self, moment: str) -> list[Atom]:
        return self.select("status = 'active' AND valid_from < ?", (moment,))

    def citing(self, paths: Iterable[str], limit: int = -1) -> list[Atom]:
        """Active atoms that cite any of these exact paths, newest first."""
        cited = (
            "SELECT atom_key FROM labels WHERE kind = 'path' AND value IN (SELECT value FROM json_each(?))"
        )
        return self.select(
            f"key IN ({cited}) AND +status = 'active' ORDER BY valid_from DESC LIMIT ?",
            (as_json(paths), limit),
        )

    def all(self) -> Iterator[Atom]:
        """Every atom in order of arrival, a page at a time."""
        after = 0
        while page := self.execute(
            "SELECT key, body FROM atoms WHERE key > ? ORDER BY key LIMIT 500", (after,)
        ):
            after = page[-1][0]
            yield from (_decode(body) for _, body in page)

    def counts(self) -> list[tuple[Status, Category, int]]:
        return self.execute("SELECT status, category, count(*) FROM atoms GROUP BY status, category")

    def count_shared(self) -> int:
        return int(self.value("SELECT count(*) FROM atoms WHERE status = 'active' AND shared"))

    def put(self, atom: Atom, action: str | None, *, actor: str = "") -> int:
        """Insert or replace an atom exactly as given, and return its key. With no action, add no history."""
        with self.transaction():
            found = self.execute("SELECT key, term_count, body FROM atoms WHERE id = ?", (atom.id,))
            key, term_count, before = (*found[0][:2], _decode(found[0][2])) if found else (None, 0, None)
            screen(atom, before)
            words = None
            if before is None or searchable(before) != searchable(atom):
                words = dict.fromkeys(terms(searchable(atom)))
                term_count = len(words)
            shared = atom.visibility == "workspace" and not atom.local
            key = self.value(
                """INSERT INTO atoms VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
                ON CONFLICT (key) DO UPDATE SET category = ?3, status = ?4, shared = ?5, valid_from = ?6,
                    digest = ?7, conflict_key = ?8, term_count = ?9, body = ?10
                RETURNING key""",
                (
                    *(key, atom.id, atom.category, atom.status, shared, atom.valid_from, _digest(atom)),
                    *(atom.conflict_key, term_count, msgspec.json.encode(atom).decode()),
                ),
            )
            self._written.append(key)
            self._index(key, atom, before, words)
            if action:
                self._record(key, atom, before, action, actor)
            return int(key)

    def revise(self, atom: Atom, action: str, *, actor: str = "", **changes: Any) -> Atom:
        """Change some fields of a stored atom. Its version and times follow; no change writes nothing."""
        revised = msgspec.structs.replace(atom, **changes)
        if revised == atom:
            return atom
        now = max(clock.now(), atom.updated_at)  # a clock that was set back must not reorder its history
        valid_from = now if _restates(revised, atom) else revised.valid_from
        revised = msgspec.structs.replace(
            revised, version=atom.version + 1, updated_at=now, valid_from=valid_from
        )
        self.put(revised, action, actor=actor)
        return revised

    def delete(self, atom_id: str, reason: str, at: str | None = None) -> None:
        """Remove an atom and all that refers to it. Its text is still in the file until `scrub`."""
        with self.transaction():
            now = clock.now()
            self.execute("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?)", (atom_id, at or now, reason))
            if key := self.value("DELETE FROM atoms WHERE id = ? RETURNING key", (atom_id,)):
                self.execute("DELETE FROM keywords WHERE rowid = ?", (key,))
                self.execute(
                    "INSERT INTO changes VALUES (NULL, ?, ?, 'forget', NULL, '', NULL)", (atom_id, now)
                )
                self._written.append(key)
                self.journal.note_undone([key])

    def scrub(self) -> None:
        """Rewrite the file, so that nothing deleted stays in the keyword index, a free page or the WAL."""
        with self:
            self.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")
            self.execute("VACUUM")
            self.connection.wal_checkpoint(mode=3)  # TRUNCATE

    def _index(self, key: int, atom: Atom, before: Atom | None, words: dict[str, None] | None) -> None:
        journal = self.journal
        (journal.added if before is None else journal.touched if words is None else journal.rewritten).add(
            key
        )
        if words is not None:
            verb = "INSERT OR REPLACE" if before else "INSERT"
            self.execute(f"{verb} INTO keywords (rowid, terms) VALUES (?, ?)", (key, " ".join(words)))
        if before and words is not None and journal.terms is not None:
            journal.terms |= words.keys() ^ set(terms(searchable(before)))
        if before and before.text != atom.text:
            self.execute("DELETE FROM vectors WHERE atom_key = ?", (key,))
        if before and (before.tags, before.affected_paths) == (atom.tags, atom.affected_paths):
            return
        if before:
            self.execute("DELETE FROM labels WHERE atom_key = ?", (key,))
        labels = [("tag", tag.casefold(), key) for tag in atom.tags]
        labels += [("path", cited_file(path), key) for path in atom.affected_paths]
        self.execute_many("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", labels)

    def _record(self, key: int, atom: Atom, before: Atom | None, action: str, actor: str) -> None:
        if before is None or _restates(atom, before):
            claim = [getattr(atom, name) for name in _CLAIM]
            self.execute(
                "INSERT INTO assertions VALUES (NULL, ?, ?, ?, ?, ?, ?)", (key, *claim, atom.valid_from)
            )
        self.execute(
            "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (atom.id, atom.updated_at, action, atom.status, actor, atom.superseded_by_id),
        )


def cited_file(path: str) -> str:
    """The file in a cited path, which may be a `symbol://file#Name` locator."""
    return path.removeprefix("symbol://").rpartition("#")[0] if path.startswith("symbol://") else path


def _restates(atom: Atom, before: Atom) -> bool:
    return any(getattr(atom, name) != getattr(before, name) for name in _CLAIM)
