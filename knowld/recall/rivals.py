"""Ordering and marking the rows of an answer that disagree with each other."""

from collections.abc import Iterable

from knowld.atoms import Atom
from knowld.recall.question import Hit
from knowld.store import disputes
from knowld.store.atoms import Store
from knowld.store.disputes import Dispute

_ANSWERS_TOO = (
    0.7  # of the older row's score; below it, the question is about something that only that row says
)


def is_vouched_for(atom: Atom) -> bool:
    return atom.provenance in ("user_stated", "observed")


def may_override(newer: Atom, older: Atom) -> bool:
    """A guess never retires or outranks what a user stated or a tool observed."""
    return newer.provenance != "inferred" or not is_vouched_for(older)


def _prevails(newer: Hit, older: Hit) -> bool:
    return newer.score >= _ANSWERS_TOO * older.score or not may_override(older.atom, newer.atom)


def mark(
    store: Store, hits: list[Hit], *, shared_only: bool = False, suspected: Iterable[tuple[Atom, Atom]] = ()
) -> list[Dispute]:
    """Set `outdated_by` and `contested`, and return the disputes behind them.

    `suspected` adds (older, newer) pairs that the question showed to be rivals. What is stored comes first.
    """
    by_id = {hit.atom.id: hit for hit in hits}
    stored = disputes.involving(store, by_id, shared_only=shared_only)
    known = {frozenset(dispute[:2]) for dispute in stored}
    found = [
        Dispute(older.id, newer.id, "rival" if may_override(newer, older) else "contested", "", settled=False)
        for older, newer in suspected
        if frozenset((older.id, newer.id)) not in known
    ] + [dispute for dispute in stored if dispute.is_open]
    for dispute in found:
        if dispute.kind == "contested":
            for atom_id in by_id.keys() & dispute[:2]:
                by_id[atom_id].contested = True
        elif dispute.older_id in by_id:
            by_id[dispute.older_id].outdated_by = dispute.newer_id
    return found


def arrange(
    store: Store, hits: list[Hit], *, shared_only: bool = False, suspected: Iterable[tuple[Atom, Atom]] = ()
) -> list[Hit]:
    """Mark the rows, and lift each above the rivals that it prevails over. Cut to the limit afterwards."""
    waiting = {hit.atom.id: hit for hit in hits}
    above: dict[str, list[Hit]] = {}
    for dispute in reversed(mark(store, hits, shared_only=shared_only, suspected=suspected)):
        older, newer = waiting.get(dispute.older_id), waiting.get(dispute.newer_id)
        if older and newer and dispute.kind == "contested":
            above.setdefault(dispute.newer_id, []).append(older)
        elif older and newer and _prevails(newer, older):
            above.setdefault(dispute.older_id, []).append(newer)
    if not above:
        return hits
    ordered: list[Hit] = []

    def place(hit: Hit) -> None:
        if waiting.pop(hit.atom.id, None):
            for winner in above.get(hit.atom.id, ()):
                winner.weak = winner.weak and hit.weak
                place(winner)
            ordered.append(hit)

    for hit in hits:
        place(hit)
    return ordered
