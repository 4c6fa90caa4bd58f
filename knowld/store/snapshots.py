"""Whole copies of stores, in the Knowl home. Take a store's lock before this module's, never after."""

import hashlib
import os
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Literal

import apsw
import msgspec

from knowld import clock
from knowld.atoms import Atom
from knowld.errors import Damaged, KnowlError, Unusable
from knowld.paths import replace_file
from knowld.store import typescript
from knowld.store.atoms import Store
from knowld.store.database import damaged, set_aside_from
from knowld.store.transfer import Reader, Tombstone, forgotten

Reason = Literal["manual", "automatic", "before-restore", "before-gc", "before-import", "before-migration"]
_COPY_BYTES_PER_SECOND = 400_000  # on average, so that a large store is copied less often
_MARK = "SELECT seq || ' ' || at FROM changes ORDER BY seq DESC LIMIT 1"


class Snapshot(msgspec.Struct, rename="camel"):
    id: str
    reason: Reason
    created_at: str
    atoms: int
    store: str  # the file that it is a copy of
    store_id: str
    last_change: str
    size: int = 0
    sha256: str = ""
    path: str = ""


class Shelf:
    """The snapshots of whichever stores have been at one path."""

    lock = threading.RLock()

    def __init__(self, home: Path, store: Path | str) -> None:
        self._store = str(store)
        self.folder = home / "snapshots" / hashlib.sha256(os.fsencode(store)).hexdigest()[:16]

    @property
    def owner(self) -> str | None:
        """The id of the store that belongs at this path. If another is there, this one was lost."""
        try:
            return (self.folder / "owner").read_text()
        except FileNotFoundError:
            return None

    def set_owner(self, store_id: str) -> None:
        self._make_folder()
        replace_file(self.folder / "owner", store_id.encode())

    @property
    def settings(self) -> Path:
        """A copy of the project's, since whatever deletes its store deletes those too."""
        self._make_folder()
        return self.folder / "config.json"

    def all(self, store_id: str | None = None) -> list[Snapshot]:
        """Newest first. Given a store's id, also those taken before its project moved here."""
        return [
            one
            for one in shelved(self.folder.parent.parent, "*" if store_id else self.folder.name)
            if Path(one.path).parent == self.folder
            or (one.store_id == store_id and not os.path.exists(one.store))
        ]

    def with_prefix(self, store_id: str, prefix: str) -> list[Atom]:
        """The atoms that any snapshot has under this id, or start of one."""
        found: dict[str, Atom] = {}
        with self.lock:
            for snapshot in self.all(store_id):
                with suppress(Unusable), closing(Reader(Path(snapshot.path))) as reader:
                    found = {atom.id: atom for atom in reader.with_prefix(prefix)} | found
        return list(found.values())

    def take(self, source: apsw.Connection, reason: Reason) -> Snapshot:
        """Raises Damaged rather than let a damaged store push the sound snapshots out."""
        with self._draft("taking") as draft:
            with closing(apsw.Connection(str(draft))) as copy:
                with copy.backup("main", source, "main") as backup:
                    backup.step()
                copy.pragma("journal_mode", "delete")
                if (verdict := copy.pragma("quick_check", 1)) != "ok":
                    raise damaged(Path(self._store), " ".join(verdict.split()))
                facts = f"SELECT count(*), (SELECT value FROM meta WHERE name = 'id'), ({_MARK}) FROM atoms"
                atoms, store_id, mark = copy.execute(facts).get
            now = clock.now()
            name = f"{now[:19].replace('-', '').replace(':', '')}-{os.urandom(2).hex()}"
            snapshot = Snapshot(name, reason, now, atoms, self._store, store_id, mark or "")
            snapshot.path = f"{self.folder}/{name}.db"
            _shelve(draft, snapshot)
            if self.owner is None:
                self.set_owner(store_id)
            self._rotate(snapshot)
            return snapshot

    def take_from(self, store: Store, reason: Reason) -> Snapshot:
        """On a connection of its own, so that the store can be used meanwhile."""
        with self.lock, Reader.of(store) as reader, reader:
            return self.take(reader.connection, reason)

    def catch_up(self, store: Store) -> None:
        """Take an automatic snapshot, unless the newest one has the store's last change."""
        with store, self.lock:  # read under the lock, so that no copy can miss a `forget`
            mark = store.value(_MARK)
            if mark and [snapshot.last_change for snapshot in self.all()[:1]] != [mark]:
                self.take(store.connection, "automatic")

    @contextmanager
    def working_copy(self, snapshot: Snapshot, also_gone: Sequence[Tombstone] = ()) -> Iterator[Store]:
        """A verified copy of a snapshot, in today's format and without the atoms forgotten since."""
        with self._draft("working") as draft, closing(Store(draft)) as copy:
            with suppress(FileNotFoundError):
                shutil.copyfile(snapshot.path, draft)
            if _digest(draft) != snapshot.sha256:
                raise Damaged(
                    f"snapshot {snapshot.id} does not match its checksum, so nothing was changed; "
                    "choose another from `knowlctl snapshot list`"
                )
            gone = [*self._forgotten(Path(snapshot.path).parent), *also_gone]
            held = any(copy.key_of(tombstone.id) for tombstone in gone)
            with copy.transaction():
                for tombstone in gone:
                    copy.delete(tombstone.id, tombstone.reason, tombstone.deleted_at)
            if held:
                copy.scrub()
            yield copy

    def forget(self, store: Store) -> None:
        """Take the store's forgotten atoms out of every snapshot, and bar them from any restore."""
        gone = {tombstone.id: tombstone for tombstone in forgotten(store)}
        with self.lock:
            snapshots = self.all(store.id) if gone else []
            for folder in {Path(snapshot.path).parent for snapshot in snapshots}:
                known = {tombstone.id: tombstone for tombstone in self._forgotten(folder)}
                replace_file(folder / "forgotten.json", msgspec.json.encode(list((known | gone).values())))
            for snapshot in snapshots:
                try:
                    with closing(Reader(Path(snapshot.path))) as reader:
                        held = sum(1 for atom_id in gone if reader.key_of(atom_id))
                    # One taken since the deletion has the text in its free pages.
                    if held or snapshot.last_change == store.value(_MARK):
                        with self.working_copy(snapshot) as copy:
                            if not held:
                                copy.scrub()
                            copy.close()
                            _shelve(copy.path, msgspec.structs.replace(snapshot, atoms=snapshot.atoms - held))
                except Unusable:  # it may hold the text, and can't be cleaned
                    discard(snapshot)

    def _forgotten(self, folder: Path) -> list[Tombstone]:
        try:
            return msgspec.json.decode((folder / "forgotten.json").read_bytes(), type=list[Tombstone])
        except (FileNotFoundError, msgspec.DecodeError):  # the snapshots themselves are clean already
            return []

    def _make_folder(self) -> None:
        for folder in (self.folder.parent, self.folder):  # never the home: one that was removed stays so
            folder.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def _draft(self, name: str) -> Iterator[Path]:
        """Under a fixed name, so that what a killed daemon left behind goes with the next use."""
        with self.lock:
            self._make_folder()
            folder = self.folder / name
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
            try:
                (folder / "copy.db").touch(mode=0o600)
                yield folder / "copy.db"
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def _rotate(self, new: Snapshot) -> None:
        """Of automatic ones keep the last two, and the first of this hour and of the last three days."""
        if new.reason == "manual":
            return
        alike = [snapshot for snapshot in self.all(new.store_id) if snapshot.reason == new.reason]
        if new.reason == "automatic":  # a lost store's must outlast those of the one that took its place
            alike = [snapshot for snapshot in alike if snapshot.store_id == new.store_id]
        kept = [new, *alike[:2]]
        for digits, periods in ((13, 1), (10, 3)) if new.reason == "automatic" else ():
            kept += list({snapshot.created_at[:digits]: snapshot for snapshot in alike}.values())[:periods]
        for snapshot in alike:
            if snapshot not in kept:
                discard(snapshot)


class KeptStore(Store):
    """A store that keeps its shelf of snapshots current, and clean of what it has forgotten."""

    def __init__(self, path: Path, home: Path) -> None:
        super().__init__(path)
        self.shelf = Shelf(home, path)
        self._kept_writes = 0
        self._next_copy = 0.0
        self.keep_failure = ""  # why the last automatic snapshot was not taken

    def _open(self) -> apsw.Connection:
        connection = super()._open()
        self._kept_writes = -1  # an earlier daemon may have been killed before its snapshot
        return connection

    def before_migration(self, connection: apsw.Connection) -> None:
        self.shelf.take(connection, "before-migration")

    def scrub(self) -> None:
        with self, self.shelf.lock:
            self.shelf.forget(self)
            super().scrub()
            for original in set_aside_from(self.path, "typescript"):
                with suppress(Unusable):  # `holders` tells of it
                    typescript.erase(original, [tombstone.id for tombstone in forgotten(self)])

    def holders(self, text: str) -> list[Path]:
        """The files that were set aside and still hold this text. A damaged one can't be edited."""
        found = []
        for path in set_aside_from(self.path, ""):
            with (
                suppress(ValueError),
                path.open("rb") as file,
                mmap(file.fileno(), 0, access=ACCESS_READ) as data,
            ):
                found += [path] if data.find(text.encode()) >= 0 else []
        return found

    def keep(self, *, now: bool = False) -> None:
        """Take an automatic snapshot if there were writes since the last one, and it is time."""
        writes = self.writes
        early = not now and time.monotonic() < self._next_copy
        if early or writes == self._kept_writes or self.path.name == "session.db":
            return
        try:
            if now and self.is_open:  # this connection still reads a file that has just been deleted
                with self:
                    self.shelf.catch_up(self)
            elif self.path.exists():
                self._next_copy = time.monotonic() + self.path.stat().st_size / _COPY_BYTES_PER_SECOND
                with Reader.of(self) as reader:
                    self.shelf.catch_up(reader)
        except (KnowlError, OSError, apsw.Error) as error:
            self.keep_failure = f"the last one failed: {error}"
        else:
            self._kept_writes, self.keep_failure = writes, ""


def shelved(home: Path, shelves: str = "*") -> list[Snapshot]:
    """Newest first."""
    found = []
    for manifest in (home / "snapshots").glob(f"{shelves}/2*.json"):
        with suppress(OSError, msgspec.DecodeError):
            found.append(msgspec.json.decode(manifest.read_bytes(), type=Snapshot))
            found[-1].path = str(manifest.with_suffix(".db"))
    return sorted(found, key=lambda snapshot: snapshot.created_at, reverse=True)


def overwrite(store: Store, source: Store) -> None:
    """Give the store the source's whole content, in one transaction."""
    with store, store.connection.backup("main", source.connection, "main") as backup:
        backup.step()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _shelve(draft: Path, snapshot: Snapshot) -> None:
    snapshot.size, snapshot.sha256 = draft.stat().st_size, _digest(draft)
    draft.replace(snapshot.path)
    replace_file(Path(snapshot.path).with_suffix(".json"), msgspec.json.encode(snapshot))


def discard(snapshot: Snapshot) -> None:
    for suffix in (".db", ".json"):
        Path(snapshot.path).with_suffix(suffix).unlink(missing_ok=True)
