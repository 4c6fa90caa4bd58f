"""Telling a session what a pull brought in."""

from knowld.sessions import cards
from knowld.sessions.cards import Message
from knowld.store import ledger

_BUDGET = 1_100
_LONGEST = 200  # characters of one atom
_SHOWN = 5


def tell(message: Message) -> None:
    """Each running session hears of it once. One that starts later does only if no other has."""
    scope, marks = message.scope, message.session.marks
    for layer in scope.layers:
        if layer.repo or not (news := ledger.news(layer.store)):
            continue
        key = f"pulled {layer.store.id}"
        told = marks.setdefault(key, news.announced)
        if told >= news.arrived:
            continue
        count, atoms = ledger.arrived_after(layer.store, told, _SHOWN)
        if count:
            source = "the team" if layer.namespace == "project" else "the user's other machines"
            card = message.card("change", f"Arrived from {source}.", _BUDGET)
            card.note(f"A pull from {source} added or changed {count:,} atom{'s' * (count > 1)}.")
            for _, hit in cards.marked(layer, list(filter(message.is_new, atoms))):
                card.add(cards.item(scope, layer, hit, _LONGEST), layer, hit.atom)
            if not card.text:
                return  # no room, so the next event tells it
        marks[key] = news.arrived
        ledger.announce(layer.store, news.arrived)
