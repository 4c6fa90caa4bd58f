"""Feedback on what memory said."""

from knowld import clock
from knowld.atoms import Atom, Freshness, Label, Reply, Request, Tier
from knowld.errors import Refused
from knowld.operations import operation
from knowld.recall.scope import Scope
from knowld.store.feedback import add
from knowld.truth import standing, write
from knowld.truth.write import Mention


class FeedbackRequest(Request):
    item_id: Label
    used: bool | None = None
    useful: bool | None = None
    caused_correction: bool | None = None


class Standing(Reply):
    id: str
    tier: Tier
    freshness: Freshness
    promoted: bool = False
    needs_review: list[Mention] = []  # others of the same origin


@operation
def feedback(scope: Scope, request: FeedbackRequest) -> Standing:
    said = (request.used, request.useful, request.caused_correction)
    if said == (None, None, None):
        raise Refused("no feedback was given; say whether it was used, was useful or caused a correction")
    layer, atom = scope.find(request.item_id, to_change=True)
    store, doubted = layer.store, list[Atom]()
    with store.transaction():
        atom = before = write.current(layer, atom.id)
        add(store, atom.id, clock.now(), *said)
        if request.caused_correction:
            atom, doubted = standing.demote(store, atom, scope.session)
        elif request.useful:
            atom = standing.promote_if_useful(store, atom, scope.session)
    promoted = (before.tier, atom.tier) == ("asserted", "verified")
    return Standing(atom.id, atom.tier, atom.freshness, promoted, list(map(Mention.of, doubted)))
