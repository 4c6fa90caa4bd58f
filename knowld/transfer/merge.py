"""Records into a store: all checked and screened first, then merged in one transaction."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict, replace

from knowld import clock, courtesy
from knowld.atoms import Assertion, Atom, Change, Request, shorten
from knowld.errors import Refused
from knowld.screen import find_secret
from knowld.store import history, transfer
from knowld.store.atoms import Store, screen
from knowld.store.snapshots import KeptStore
from knowld.store.transfer import Dispute, Entry, Record, Tombstone

Policy = Literal["newer", "skip", "theirs", "fail"]
Progress = Callable[[str, int, int], None]
ACTOR = "import"
_LISTED = 1_000
_ID = re.compile(r"[0-9a-z_-]{4,64}")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", re.ASCII)
_BOOKKEEPING = ("version", "created_at", "updated_at", "valid_from")
_decode = msgspec.json.Decoder(Record).decode


class Omission(Request):
    id: str  # or a file and line
    title: str
    reason: str


class Report(Request):
    added: int = 0
    updated: int = 0
    retired: int = 0
    unchanged: int = 0
    kept_ours: int = 0  # differ, and the policy chose this store's
    tombstoned: int = 0  # forgotten here, and so not brought back
    disputed: int = 0  # contradict an atom that was stored here
    removed: list[str] = []  # by the file's tombstones
    snapshot: str | None = None  # that still has those
    left_out: list[Omission] = []
    left_out_count: int = 0
    dry_run: bool = False

    def leave_out(self, name: str, title: str, reason: object) -> None:
        self.left_out_count += 1
        if len(self.left_out) < _LISTED:
            cause = str(reason).partition(", so nothing was stored")[0]
            self.left_out.append(Omission(name, "" if find_secret(title) else shorten(title, 80), cause))

    def admits(self, atom: Atom, name: str) -> bool:
        try:
            screen(atom)
        except Refused as error:
            self.leave_out(name, "", error)  # not even its title, which may quote the start of the secret
            return False
        return True


@contextmanager
def spooled(records: Iterable[Record], home: Path, report: Report) -> Iterator[tuple[Iterator[Record], int]]:
    """Read the records to their end, and give the fit ones back with their number, from a nameless file."""
    with tempfile.TemporaryFile(dir=home) as spool:
        count = 0
        for record in records:
            courtesy.give_way()
            _check(record)
            if isinstance(record, Entry):
                if not report.admits(record.atom, record.atom.id):
                    continue
                _drop_secret_past(record, report)
            elif isinstance(record, Tombstone) and find_secret(record.reason):
                record.reason = "forget"
            spool.write(msgspec.json.encode(record) + b"\n")
            count += 1
        spool.seek(0)
        yield map(_decode, spool), count


def counted(records: Iterable[Any], progress: Progress, what: str, total: int) -> Iterator[Any]:
    for done, record in enumerate(records):
        if done % 500 == 0:
            progress(what, done, total)
        courtesy.give_way()
        yield record


class _Rehearsed(Exception):
    pass


@contextmanager
def all_or_nothing(store: Store, report: Report) -> Iterator[None]:
    """A dry run does the same work and rolls it back, so that it can't tell a different story."""
    try:
        with transfer.arriving(store):
            yield
            if report.dry_run:
                raise _Rehearsed
    except _Rehearsed:
        pass


def merge(store: Store, records: Iterable[Record], policy: Policy, report: Report) -> None:
    """The caller scrubs the store if the report says that atoms were removed."""
    with all_or_nothing(store, report):
        for record in records:
            if isinstance(record, Entry):
                _merge_entry(store, record, policy, report)
            elif isinstance(record, Dispute):
                transfer.add_dispute(store, record)
            elif not transfer.is_buried(store, record.id):
                _merge_tombstone(store, record, policy, report)
        if report.removed and not report.dry_run and isinstance(store, KeptStore):
            report.snapshot = store.shelf.take_from(store, "before-import").id  # nothing is committed yet


def _merge_entry(store: Store, entry: Entry, policy: Policy, report: Report) -> None:
    theirs, ours = entry.atom, store.get(entry.atom.id)
    if ours is None and transfer.is_buried(store, theirs.id):
        report.tombstoned += 1
        return
    if ours is None:
        transfer.put_with_past(store, theirs, entry.assertions, entry.changes)
        transfer.add_signals(store, entry)
        report.added += 1
        return
    # Knowl's export has neither of these, and no import may lift a never-publish mark.
    local = ours.local or theirs.local
    theirs = replace(theirs, local=local, steps=theirs.steps or ours.steps)
    completed = replace(ours, local=local, steps=ours.steps or theirs.steps)
    newer = (theirs.updated_at, theirs.version) > (ours.updated_at, ours.version)
    if _substance(theirs) == _substance(completed):
        if completed != ours:
            store.put(completed, ACTOR, actor=ACTOR)
        report.updated += completed != ours
        report.unchanged += completed == ours
    elif not _theirs_wins(policy, newer, ours):
        store.revise(ours, ACTOR, actor=ACTOR, local=local)
        report.kept_ours += 1
        return
    else:
        _take(store, ours, replace(entry, atom=theirs))
        report.updated += 1
    transfer.add_signals(store, entry)


def _take(store: Store, ours: Atom, entry: Entry) -> None:
    """Their history is appended if it carries on from ours. Otherwise this is a change made today."""
    theirs, since = entry.atom, history.changes_of(store, ours.id)[-1].at
    claims = history.assertions(store, ours.id)
    later = [claim for claim in entry.assertions if claim.valid_from > claims[-1].valid_from]
    changes = [change for change in entry.changes if change.at > since]
    if changes and claims[-1] in entry.assertions and theirs.version > ours.version:
        transfer.put_with_past(store, theirs, later, changes)
    else:
        store.revise(ours, ACTOR, actor=ACTOR, **_substance(theirs))


def _merge_tombstone(store: Store, tombstone: Tombstone, policy: Policy, report: Report) -> None:
    ours = store.get(tombstone.id)
    if ours and not _theirs_wins(policy, tombstone.deleted_at >= ours.updated_at, ours):
        report.kept_ours += 1
        return
    if ours:  # nobody forgot it here, so it stays in snapshots
        tombstone.reason = f"{transfer.GC}an imported file had its tombstone"
        report.removed.append(ours.id)
    transfer.bury(store, tombstone)


def _theirs_wins(policy: Policy, newer: bool, ours: Atom) -> bool:
    if policy == "fail":
        raise Refused(
            f"{ours.id} differs from the atom here, so nothing was imported; "
            "choose --on-divergence newer, skip or theirs"
        )
    return policy == "theirs" or (policy == "newer" and newer)


def _substance(atom: Atom) -> dict[str, Any]:
    return {name: value for name, value in asdict(atom).items() if name not in _BOOKKEEPING}


def _check(record: Record) -> None:
    """What the rest of the product takes for granted, and the types can't say."""
    changes: list[Change] = []
    if isinstance(record, Dispute):
        name, times = record.older_id, [record.at]
    elif isinstance(record, Tombstone):
        name, times, changes = record.id, [record.deleted_at], record.changes
    else:
        atom, changes = record.atom, record.changes
        name, times = atom.id, [atom.created_at, atom.updated_at, atom.valid_from, atom.tier_since]
        times += [claim.valid_from for claim in record.assertions]
        times += [item.at for item in record.feedback] + [item.last_at for item in record.retrievals]
        times += [item.observed_at for item in record.evidence]
    refuse = partial(unfit, name)
    if not _ID.fullmatch(name):
        raise refuse("its id is not 4 to 64 lower-case letters and digits")
    if isinstance(record, Entry) and not (record.assertions and changes):
        raise refuse("it has no history")
    if any(change.atom_id != name or abs(change.seq) >> 53 for change in changes):
        raise refuse("its change log is not its own")
    for moment in {*times, *(change.at for change in changes)}:
        if not _TIME.fullmatch(moment) or clock.parse(moment, f"a time of {name}") != moment:
            raise refuse("a time is not written as 2027-01-31T09:30:00.000Z")


def unfit(name: object, cause: object) -> Refused:
    return Refused(f"record {str(name)[:64]!r} can't be imported: {cause}; nothing was changed")


def _drop_secret_past(entry: Entry, report: Report) -> None:
    """An atom whose secret was edited out is worth having, without the wording that held it."""

    def is_clean(what: str, *texts: str | None) -> bool:
        kind = next(filter(None, map(find_secret, filter(None, texts))), None)
        if kind:
            reason = f"{what} holds a secret ({kind}); the atom itself was imported"
            report.leave_out(entry.atom.id, entry.atom.title, reason)
        return not kind

    atom = entry.atom
    entry.assertions = [
        claim
        for claim in entry.assertions
        if (texts := (claim.title, claim.content, claim.reasoning))
        == (atom.title, atom.content, atom.reasoning)
        or is_clean("an earlier wording", *texts)
    ] or [Assertion(atom.title, atom.content, atom.reasoning, atom.confidence, atom.valid_from)]
    entry.evidence = [
        item
        for item in entry.evidence
        if is_clean(
            "a piece of evidence", item.locator, item.excerpt, msgspec.json.encode(item.metadata).decode()
        )
    ]
