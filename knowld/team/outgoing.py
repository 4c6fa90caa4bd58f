"""The queue, and turning it or a retraction into a commit."""

from typing import NamedTuple

from knowld import clock
from knowld.atoms import Atom
from knowld.errors import NotFound, Refused
from knowld.store import disputes, ledger
from knowld.store.atoms import Store, refuse_secret
from knowld.team import records
from knowld.team.connection import Team
from knowld.team.mirror import Identity

Approved = dict[str, str]  # the digest of each atom on the list that a push was started with


class Item(NamedTuple):
    entry: ledger.Entry
    atom: Atom
    digest: bytes


class Queue(NamedTuple):
    ready: dict[str, Item]
    held: dict[str, str]  # why each of these stays behind
    gone: list[str]


def queue(team: Team) -> Queue:
    found, staged = Queue({}, {}, []), ledger.staged(team.store)
    successors = {atom.superseded_by_id for _, atom in staged if atom}
    for entry, atom in staged:
        if atom is None:
            found.gone.append(entry.id)
        elif (digest := records.digest(atom)) == entry.published or atom.local or entry.retracted:
            continue
        elif atom.status == "archived" and not (entry.published or entry.sending or atom.id in successors):
            continue  # taken back before the team saw it
        elif objection := records.objection(atom, in_project=team.in_project):
            found.held[atom.id] = objection
        else:
            found.ready[atom.id] = Item(entry, atom, digest)
    for item in reversed(list(found.ready.values())):
        if successor := _missing_successor(team.store, item.atom, found.ready):
            found.held[item.atom.id] = f"its replacement {successor} is not shared"
            del found.ready[item.atom.id]
    return found


def _missing_successor(store: Store, atom: Atom, ready: dict[str, Item]) -> str | None:
    """The team must not lose an atom to one that it will never see."""
    seen = {atom.id}
    while (successor := atom.superseded_by_id) and successor not in seen:
        if successor not in ready:
            entry = ledger.entry(store, successor)
            return None if entry.published or entry.retracted else successor
        seen.add(successor)
        atom = ready[successor].atom
    return None


def stage(team: Team, atoms: list[Atom]) -> list[str]:
    """Returns the ids of those that may be shared, and that the team lacks or has in another version."""
    with team.store.transaction():
        entries = [(ledger.entry(team.store, atom.id), atom) for atom in atoms if not atom.local]
        staged = [
            entry._replace(staged=True)
            for entry, atom in entries
            if not entry.retracted and entry.published != records.digest(atom)
        ]
        ledger.save(team.store, *staged)
    return [entry.id for entry in staged]


def resolve(team: Team, typed: str) -> str:
    """An id or a unique prefix, also of an atom that is gone and that only the ledger remembers."""
    prefix = typed.strip().lower()
    if len(prefix) < 4:
        raise Refused("id must be an atom's id, or at least its first 4 characters")
    ids = {atom.id for atom in team.store.with_prefix(prefix)} | {*ledger.with_prefix(team.store, prefix)}
    if len(ids) > 1:
        raise Refused(f"id {prefix} fits several atoms ({', '.join(sorted(ids))}); give more of it")
    if not ids:
        raise NotFound(f"no atom in {team.layer.name} has the id {prefix[:64]}; a query prints the ids")
    return ids.pop()


def refuse_additions(team: Team, approved: Approved) -> None:
    if added := queue(team).ready.keys() - approved.keys():
        raise Refused(f"{_some(added)} joined the queue while you were deciding; {_again(team)}")


def commit(team: Team, parent: str, approved: Approved, by: Identity) -> tuple[str, list[str]]:
    """Commit exactly what was approved, less what the team has by now."""
    store, ready = team.store, queue(team).ready
    items = [item for item in ready.values() if item.digest.hex() == approved.get(item.atom.id)]
    sent = {item.atom.id: item for item in items}
    changed = {
        atom_id
        for atom_id in approved.keys() - sent.keys()
        if (ledger.entry(store, atom_id).published or b"").hex() != approved[atom_id]
    }
    changed |= {item.atom.id for item in items if _missing_successor(store, item.atom, sent)}
    if changed:
        raise Refused(f"{_some(changed)} changed after the list was made; {_again(team)}")
    if not items:
        return "", []
    refuse_secret("git's user.name", by.name)
    outgoing = {}
    for entry, atom, digest in items:
        reworded = entry.published and records.WORDING in records.differing(digest, entry.published)
        outgoing[atom.id] = records.to_record(atom, by.name if reworded else atom.author or by.name)
    for dispute in disputes.involving(store, outgoing):
        if dispute.is_open and all(one in sent or ledger.entry(store, one).published for one in dispute[:2]):
            for atom_id in outgoing.keys() & dispute[:2]:
                is_older = atom_id == dispute.older_id
                outgoing[atom_id].disputes[dispute.other(atom_id)] = (
                    "contested" if dispute.kind == "contested" else "outdatedBy" if is_older else "outdates"
                )
    with store.transaction():
        ledger.save(store, *(ledger.entry(store, key)._replace(sending=sent[key].digest) for key in sent))
    files = {records.path_of("atoms", key): records.encode(record) for key, record in outgoing.items()}
    # No title goes into a message, where a retraction would not reach it.
    message = f"Share {len(files)} atom{'s' * (len(files) > 1)}"
    made = team.mirror.commit(parent, {records.FORMAT_FILE: records.FORMAT, **files}, message, by)
    return made, list(sent)


def retraction(team: Team, atom_id: str, reason: str, by: Identity) -> str:
    """A history that never had the atom, ending in a commit that bars its id."""
    entry = ledger.entry(team.store, atom_id)
    if not entry.published and not entry.retracted:
        raise Refused(f"the remote does not have {atom_id}; `knowlctl forget {atom_id}` destroys it here")
    notice = records.encode(records.Retraction(atom_id, reason, by.name, clock.now()))
    files = {records.FORMAT_FILE: records.FORMAT, records.path_of("retracted", atom_id): notice}
    parent = team.mirror.without(records.path_of("atoms", atom_id))
    return team.mirror.commit(parent, files, f"Retract {atom_id}", by)


def _some(ids: set[str]) -> str:
    return ", ".join(sorted(ids)[:3]) + (f" and {len(ids) - 3} more" if len(ids) > 3 else "")


def _again(team: Team) -> str:
    return f"nothing was sent, so run {team.command('push')} again"
