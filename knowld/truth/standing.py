"""An atom starts asserted, and becomes verified by proving useful on different days."""

import os
from contextlib import suppress
from itertools import islice

from knowld import clock
from knowld.atoms import Atom
from knowld.errors import Unusable
from knowld.recall.scope import Layer, Scope
from knowld.store import evidence, feedback
from knowld.store.atoms import Store, cited_file
from knowld.truth import corrections, staleness

_USEFUL_DAYS = 2
_RETRIEVAL_DAYS = 3
_MAX_PROMOTIONS = 10  # in one review
_MAX_SIBLINGS = 12


def promote_if_useful(store: Store, atom: Atom, actor: str) -> Atom:
    earned = feedback.useful_days(store, atom.id).get(atom.id, 0) >= _USEFUL_DAYS
    return _promote(store, atom, actor) if earned else atom


def demote(store: Store, atom: Atom, actor: str) -> tuple[Atom, list[Atom]]:
    """The atom misled someone. Returns it, and the atoms of the same origin that are now in doubt too."""
    freshness = "needs_review" if atom.freshness == "fresh" else atom.freshness
    demoted = store.revise(
        atom, "demote", actor=actor, tier="asserted", tier_since=clock.now(), freshness=freshness
    )
    siblings = feedback.siblings(store, atom, _MAX_SIBLINGS)
    return demoted, [store.revise(one, "flag", actor=actor, freshness="needs_review") for one in siblings]


def review(scope: Scope) -> str:
    """At a session's start: repair ties and promote the backlog. Returns a sentence for the card, if any."""
    promoted: list[Atom] = []
    for layer in scope.layers:
        if not layer.repo:
            with suppress(Unusable):  # a read-only store still gives its card
                corrections.repair_ties(layer.store)
                promoted += _promote_backlog(scope, layer, _MAX_PROMOTIONS - len(promoted))
    count = f"{len(promoted)} atom{'s' * (len(promoted) > 1)}"
    return (
        f"STANDING: {count} promoted to verified, after proving useful on several days." if promoted else ""
    )


def _promote_backlog(scope: Scope, layer: Layer, limit: int) -> list[Atom]:
    """Most days first. Mere use counts only while the cited files are as they were."""
    store = layer.store
    layer.index.retrievals.save()
    useful = {atom_id: days for atom_id, days in feedback.useful_days(store).items() if days >= _USEFUL_DAYS}
    days = feedback.retrieval_days(store, _RETRIEVAL_DAYS) | useful
    atoms = filter(None, map(store.get, sorted(days, key=lambda atom_id: (-days[atom_id], atom_id))))
    earned = list(islice((a for a in atoms if a.id in useful or _files_stand(scope, layer, a)), limit))
    if not earned:
        return []
    with store.transaction():
        return [_promote(store, atom, scope.session) for atom in earned if store.get(atom.id) == atom]


def _files_stand(scope: Scope, layer: Layer, atom: Atom) -> bool:
    project = staleness.watched_project(scope, layer)
    if project is None or not all(
        os.path.exists(project.worktree / cited_file(p)) for p in atom.affected_paths
    ):
        return False
    return not any(staleness.is_stale(project, item) for item in evidence.of(layer.store, atom.id))


def _promote(store: Store, atom: Atom, actor: str) -> Atom:
    return store.revise(atom, "promote", actor=actor, tier="verified", tier_since=clock.now())
