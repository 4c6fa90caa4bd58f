"""Bringing what was fetched into the store: a three-way merge of each atom, which never drops a version."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice

from msgspec.structs import replace

from knowld import clock
from knowld.atoms import Atom, Reply, new_id, shorten
from knowld.errors import Refused
from knowld.screen import find_secret
from knowld.store import disputes, ledger
from knowld.store.transfer import is_buried
from knowld.team import git, records
from knowld.team.connection import Team
from knowld.team.outgoing import Approved
from knowld.team.records import DETAILS, STANDING, WORDING, Record
from knowld.truth import corrections, write
from knowld.truth.contrast import RIVAL
from knowld.truth.neighbours import nearest

_BATCH = 500  # atoms in one transaction, so that hooks and queries get their turn during a first pull


class Pulled(Reply, omit_defaults=False):
    added: int = 0
    updated: int = 0
    retracted: list[str] = []
    disputes: list[tuple[str, str]] = []
    skipped: dict[str, str] = {}  # why, by the file's path
    notes: list[str] = []


class Pull:
    """Doing it twice changes nothing, so an interrupted one is simply done again.

    Within a push, `approved` follows each listed atom through the merge.
    """

    def __init__(self, team: Team, approved: Approved | None = None) -> None:
        self.team, self.store = team, team.store
        self.report = Pulled()
        self.tip = team.mirror.tip()
        self._approved = {} if approved is None else approved
        self._retired: list[str] = []
        self._clashes: list[tuple[str, str]] = []  # the team's atom, and ours
        self._told: list[tuple[str, str, disputes.Kind]] = []

    def run(self, progress: Callable[[str, int, int], None]) -> Pulled:
        if self.tip == (before := ledger.pulled(self.store)) and before:
            return self.report
        atoms, retractions = self._changed_files(before)
        blobs = [*retractions.values(), *atoms.values()]
        contents = self.team.mirror.read([f"{self.tip}:{records.FORMAT_FILE}", *blobs])
        if not records.check_version(next(contents)) and self.tip:
            self.report.skipped[records.FORMAT_FILE] = "it is missing or names no version"
        self._retract(list(zip(retractions, contents, strict=False)))
        # A clash shows only once, so an atom that may have one is merged together with its dispute, last.
        files, last = zip(atoms, contents, strict=True), list[tuple[Record, Atom]]()
        for done in range(0, len(atoms), _BATCH):
            if done:
                progress("Reading atoms", done, len(atoms))
            batch = []
            for atom_id, content in islice(files, _BATCH):
                with self._skipping("atoms", atom_id):
                    batch.append(self._read(atom_id, content))
            with self.store.transaction():
                for record, atom in batch:
                    if self._may_clash(atom.id):
                        last.append((record, atom))
                        continue
                    with self._skipping("atoms", atom.id):
                        self._merge(record, atom)
        with self.store.transaction():
            for record, atom in last:
                with self._skipping("atoms", atom.id):
                    self._merge(record, atom)
            self._open_disputes()
        self._compare_with_private(progress)
        if retractions:
            git.purge(self.team.mirror.path)
        ledger.set_pulled(self.store, self.tip)
        return self.report

    def _changed_files(self, before: str) -> tuple[dict[str, str], dict[str, str]]:
        """The blobs of atoms and of retractions, by id."""
        difference = self.team.mirror.difference(before, self.tip)
        found: dict[str, dict[str, str]] = {"atoms": {}, "retracted": {}}
        missing = set(ledger.published_ids(self.store) if difference.is_everything else ())
        for path, blob in difference.files.items():
            if (match := records.PATH.fullmatch(path)) and blob:
                found[match["folder"]][match["id"]] = blob
            elif match and match["folder"] == "atoms":
                missing.add(match["id"])
            elif blob and path != records.FORMAT_FILE:
                name = "a file with a secret in its name" if find_secret(path) else shorten(path, 100)
                self.report.skipped[name] = "it is not part of the format"
        # Only a retraction destroys. What the remote merely lost is private again, and can be staged.
        if missing := missing - found["atoms"].keys() - found["retracted"].keys():
            ledger.unpublish(self.store, missing)
            self.report.notes.append(
                f"The remote lacks {len(missing)} of the atoms that it had. They are kept here, and "
                f"{self.team.command('stage --all')} would stage them with the rest."
            )
        return found["atoms"], found["retracted"]

    @contextmanager
    def _skipping(self, folder: str, atom_id: str) -> Iterator[None]:
        try:
            yield
        except Refused as error:
            self.report.skipped[records.path_of(folder, atom_id)] = str(error)

    def _retract(self, files: list[tuple[str, bytes]]) -> None:
        barred = []
        for atom_id, content in files:
            with self._skipping("retracted", atom_id):
                barred.append(records.decode(content, records.Retraction, atom_id).id)
        for atom_id in barred:
            self._approved.pop(atom_id, None)
            entry = ledger.entry(self.store, atom_id)
            if entry.published or entry.sending:
                self.report.retracted.append(atom_id)
            elif self.store.get(atom_id) is None:
                self.store.delete(atom_id, "retracted")  # only a tombstone, which bars an import too
            elif not entry.retracted:
                self.report.notes.append(f"{atom_id} was retracted, but your copy was private and is kept.")
        if self.report.retracted:
            write.forget(self.team.layer, self.report.retracted, "retracted")
        ledger.save(self.store, *(ledger.Entry(atom_id, retracted=True) for atom_id in barred))

    def _read(self, atom_id: str, content: bytes) -> tuple[Record, Atom]:
        atom = records.to_atom(record := records.decode(content, Record, atom_id))
        if objection := records.objection(atom, in_project=self.team.in_project):
            raise Refused(objection)
        return record, atom if self.team.in_project else replace(atom, author=None)

    def _may_clash(self, atom_id: str) -> bool:
        ours = self.store.get(atom_id)
        return ours is not None and records.digest(ours) != ledger.entry(self.store, atom_id).published

    def _merge(self, record: Record, theirs: Atom) -> None:
        store, version = self.store, records.digest(theirs)
        entry, ours = ledger.entry(store, theirs.id), store.get(theirs.id)
        if entry.retracted:
            raise Refused(f"it was retracted; run {self.team.command(f'retract {theirs.id}')} again")
        if theirs.superseded_by_id:
            self._retired.append(theirs.id)
        if ours and version == entry.sending:  # our own push, coming back
            if ours.author and entry.published and WORDING in records.differing(version, entry.published):
                store.put(replace(ours, author=None), "push")
        elif ours:
            ours = self._reconcile(entry, ours, theirs)
        elif not is_buried(store, theirs.id):
            store.put(theirs, "pull")
            self.report.added += 1
        staged = bool(entry.staged and (ours is None or records.digest(ours) != version))
        ledger.save(store, ledger.Entry(theirs.id, version, None, staged))
        for other, how in record.disputes.items():
            pair = (theirs.id, other) if how == "outdatedBy" else (other, theirs.id)
            self._told.append((*pair, "contested" if how == "contested" else "rival"))

    def _reconcile(self, entry: ledger.Entry, ours: Atom, theirs: Atom) -> Atom:
        our_digest, their_digest = records.digest(ours), records.digest(theirs)
        apart = records.differing(our_digest, their_digest)
        mine = apart & records.differing(our_digest, entry.published)
        taken = apart & records.differing(their_digest, entry.published)
        if not taken:
            return ours
        was_listed = self._approved.get(ours.id) == our_digest.hex()
        # New wording on one side would be buried by a retirement on the other.
        buried = (WORDING in mine and STANDING in taken) or (STANDING in mine and WORDING in taken)
        if mine & taken or buried:
            taken, survivor = apart, ours.superseded_by_id
            if mine & {WORDING, DETAILS} or ours.status == "active":
                copy = replace(ours, id=new_id(), author=None, updated_at=clock.now())
                self.store.put(copy, "fork")
                ledger.save(self.store, ledger.Entry(copy.id, staged=entry.staged))
                survivor = copy.id
                if was_listed:
                    self._approved[copy.id] = our_digest.hex()
                self.report.notes.append(f"A teammate changed {ours.id} too. Your version is now {copy.id}.")
            elif theirs.status == "active":
                self.report.notes.append(f"{ours.id} is active again: a teammate changed what you retired.")
            if survivor:
                self._clashes.append((theirs.id, survivor))
        changes = records.fields(theirs, *taken)
        if WORDING in taken:
            changes |= records.fields(theirs, ("author", "tier", "tier_since", "freshness"))
        if WORDING in taken or theirs.confidence != ours.confidence:
            changes["valid_from"] = max(theirs.valid_from, ours.valid_from)
        merged = replace(ours, **changes, version=ours.version + 1, updated_at=theirs.updated_at)
        self.store.put(merged, "pull")
        self.report.updated += 1
        if was_listed:
            self._approved[ours.id] = records.digest(merged).hex()
        return merged

    def _line(self, atom_id: str) -> list[Atom]:
        """An atom and its successors, as far as they are here."""
        line: dict[str, Atom] = {}
        while atom_id not in line and (atom := self.store.get(atom_id)):
            line[atom_id], atom_id = atom, atom.superseded_by_id or ""
        return list(line.values())

    def _open_disputes(self) -> None:
        """Once every atom is in, since a successor or a rival may come after the atom that names it."""
        for atom_id in self._retired:
            line = self._line(atom_id)
            if len(line) > 1 and line[-1].superseded_by_id == atom_id:  # each side retired the other's choice
                for atom in (line[0], line[-1]):
                    back = self.store.revise(atom, "restore", status="active", superseded_by_id=None)
                    if atom.id in self._approved:
                        self._approved[atom.id] = records.digest(back).hex()
                self._clashes.append((atom_id, line[-1].id))
        for clash in self._clashes:
            theirs, ours = (self._line(atom_id)[-1:] for atom_id in clash)
            if theirs and ours:
                self._dispute(theirs[0].id, ours[0].id, "contested")
        for older, newer, kind in self._told:
            if not disputes.between(self.store, older, newer):
                self._dispute(older, newer, kind)

    def _dispute(self, older: str, newer: str, kind: disputes.Kind) -> None:
        atoms = map(self.store.get, (older, newer))
        if older != newer and all(atom and atom.status == "active" for atom in atoms):
            disputes.record(self.store, older, newer, kind)
            self.report.disputes.append((older, newer))

    def _compare_with_private(self, progress: Callable[[str, int, int], None]) -> None:
        """An arrival that rivals a private atom neither retires nor outranks it: both are contested."""
        arrived = set(ledger.newly_pulled_ids(self.store))
        private = set(ledger.private_ids(self.store) if arrived else ())
        few, many = sorted((private, arrived), key=len)
        for number, atom_id in enumerate(sorted(few), 1):
            if number % _BATCH == 0:
                progress("Comparing with your own", number, len(few))
            with self.store.transaction():
                if (atom := self.store.get(atom_id)) is None:
                    continue
                near = [n for n in nearest(self.team.layer.index, atom, None, None) if n.atom.id in many]
                for rival, verdict in corrections.judge_near(self.store, atom, near):
                    pair = (atom_id, rival.id) if few is private else (rival.id, atom_id)
                    if verdict >= RIVAL and rival.id in many and not disputes.between(self.store, *pair):
                        self._dispute(*pair, "contested")
