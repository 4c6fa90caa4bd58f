"""Reading the past: assertions, the change log, and what was believed at a given time."""

import msgspec

from knowld.atoms import Assertion, Atom, Change, Status
from knowld.store.atoms import Store


def assertions(store: Store, atom_id: str) -> list[Assertion]:
    rows = store.execute(
        """SELECT title, content, reasoning, confidence, assertions.valid_from
        FROM assertions JOIN atoms ON key = atom_key WHERE id = ? ORDER BY seq""",
        (atom_id,),
    )
    return [Assertion(*row) for row in rows]


def changes_of(store: Store, atom_id: str) -> list[Change]:
    return [
        Change(*row)
        for row in store.execute("SELECT * FROM changes WHERE atom_id = ? ORDER BY seq", (atom_id,))
    ]


def changes_after(store: Store, seq: int, limit: int) -> list[Change]:
    return [
        Change(*row)
        for row in store.execute("SELECT * FROM changes WHERE seq > ? ORDER BY seq LIMIT ?", (seq, limit))
    ]


def last_change(store: Store) -> int:
    return int(store.value("SELECT max(seq) FROM changes") or 0)


def predecessors(store: Store, atom_id: str) -> list[Atom]:
    """The atoms that this one replaced."""
    replaced = store.select("id IN (SELECT atom_id FROM changes WHERE other_id = ?)", (atom_id,))
    return [atom for atom in replaced if atom.superseded_by_id == atom_id]


def changed_after(store: Store, moment: str) -> list[tuple[Status | None, bool, str]]:
    """The atoms that have changed since, grouped by their status then and by whether they were restated.

    The status is None for those that did not exist. Keys are comma-separated.
    """
    return store.execute(
        """SELECT (SELECT status FROM changes WHERE atom_id = id AND +at <= ?1 ORDER BY seq DESC LIMIT 1),
            valid_from > ?1, group_concat(key)
        FROM atoms WHERE id IN (SELECT atom_id FROM changes WHERE at > ?1) GROUP BY 1, 2""",
        (moment,),
    )


def as_it_was(store: Store, atom: Atom, moment: str) -> Atom | None:
    """The atom with the text and status that it had then; None if it did not exist yet."""
    claims = [claim for claim in assertions(store, atom.id) if claim.valid_from <= moment]
    changes = [change for change in changes_of(store, atom.id) if change.at <= moment]
    if not claims or not changes:
        return None
    then = {"status": changes[-1].status, "superseded_by_id": changes[-1].other_id}
    return msgspec.structs.replace(atom, **msgspec.structs.asdict(claims[-1]), **then)
