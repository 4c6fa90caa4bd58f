"""An atom starts asserted, and becomes verified by proving useful on different days."""

from collections.abc import Callable

from knowld import clock
from knowld.atoms import Atom
from knowld.recall.scope import Layer
from knowld.store import feedback
from knowld.store.atoms import Store

USEFUL_DAYS = 2
_RETRIEVAL_DAYS = 3
_MAX_PROMOTIONS = 10  # in one review
_MAX_SIBLINGS = 12


def promote_if_useful(store: Store, atom: Atom, actor: str) -> Atom:
    earned = feedback.useful_days(store, atom.id).get(atom.id, 0) >= USEFUL_DAYS
    return _promote(store, atom, actor) if earned else atom


def demote(store: Store, atom: Atom, actor: str) -> tuple[Atom, list[Atom]]:
    """The atom misled someone. Returns it, and the atoms of the same origin that are now in doubt too."""
    freshness = "needs_review" if atom.freshness == "fresh" else atom.freshness
    demoted = store.revise(
        atom, "demote", actor=actor, tier="asserted", tier_since=clock.now(), freshness=freshness
    )
    siblings = feedback.siblings(store, atom, _MAX_SIBLINGS)
    return demoted, [store.revise(one, "flag", actor=actor, freshness="needs_review") for one in siblings]


def review(layer: Layer, actor: str, files_unchanged: Callable[[Atom], bool]) -> list[Atom]:
    """Promote the backlog, most days first. Use alone counts only while the cited files are as they were."""
    store = layer.store
    layer.index.retrievals.save()
    useful = {atom_id: days for atom_id, days in feedback.useful_days(store).items() if days >= USEFUL_DAYS}
    days = feedback.retrieval_days(store, _RETRIEVAL_DAYS) | useful
    earned: list[Atom] = []
    for atom_id in sorted(days, key=lambda atom_id: (-days[atom_id], atom_id)):
        if (atom := store.get(atom_id)) and (atom_id in useful or files_unchanged(atom)):
            earned.append(atom)
            if len(earned) == _MAX_PROMOTIONS:
                break
    if not earned:
        return []
    with store.transaction():
        return [_promote(store, atom, actor) for atom in earned if store.get(atom.id) == atom]


def _promote(store: Store, atom: Atom, actor: str) -> Atom:
    return store.revise(atom, "promote", actor=actor, tier="verified", tier_since=clock.now())
