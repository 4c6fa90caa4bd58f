"""The change card: someone else changed an atom that this session was given."""

from knowld.atoms import Atom
from knowld.recall.ranking import Hit
from knowld.recall.scope import Layer
from knowld.sessions import cards
from knowld.sessions.cards import Message
from knowld.sessions.state import UNNAMED, Known, claim_of
from knowld.store import history

_BUDGET = 1_500
_LONGEST = 500  # characters of one atom
_LOG_PAGE = 200  # changes; past this it is quicker to look at each known atom
_MAX_SUCCESSORS = 20


def tell(message: Message, *, just_wrote: bool = False) -> None:
    """After a write of the session's own, `just_wrote` claims those of calls that could not be traced."""
    session, card = message.session, None
    for layer in message.scope.layers if session.known else ():
        store, store_id = layer.store, layer.store.id
        mark, latest = session.marks.get(store_id), history.last_change(store)
        if mark is None or mark == latest:
            continue
        if 0 < latest - mark <= _LOG_PAGE:
            suspects = dict.fromkeys(each.atom_id for each in history.changes_after(store, mark, _LOG_PAGE))
        else:
            suspects = dict.fromkeys(session.known)
        for atom_id in suspects:
            known = session.known.get(atom_id)
            if known is None or known.store_id != store_id:
                continue
            atom = store.get(atom_id)
            atom = atom if atom and layer.shows(atom) else None
            if atom and claim_of(atom) == known.claim:
                continue
            actor = _last_actor(layer, atom_id, mark)
            if actor != session.id and not (just_wrote and actor.startswith(UNNAMED)):
                card = card or message.card("change", "Memory that you were given has changed.", _BUDGET)
                if not card.add(*_describe(message, layer, atom_id, atom)):
                    return  # the mark stays, so the next event tells the rest
            if atom:
                session.known[atom_id] = Known(store_id, claim_of(atom))
            else:
                del session.known[atom_id]
        session.marks[store_id] = latest


def _last_actor(layer: Layer, atom_id: str, mark: int) -> str:
    since = [change for change in history.changes_of(layer.store, atom_id) if change.seq > mark]
    return since[-1].actor if since else ""


def _describe(
    message: Message, layer: Layer, atom_id: str, atom: Atom | None
) -> tuple[str, Layer, Atom | None]:
    """The line, and the atom that it gives."""
    if atom is None:
        return f"{atom_id} was withdrawn. Don't rely on it.", layer, None
    if atom.status == "active":
        return f"{atom_id} now says: {cards.item(message.scope, layer, Hit(atom, 0), _LONGEST)}", layer, atom
    successor: Atom | None = atom
    for _ in range(_MAX_SUCCESSORS):
        if successor and successor.superseded_by_id:
            successor = layer.store.get(successor.superseded_by_id)
    if not successor or successor.status != "active" or not layer.shows(successor):
        return (
            cards.as_data(f"{cards.label(layer, atom)} is now {atom.status}. Don't rely on it."),
            layer,
            None,
        )
    if not message.is_new(successor):
        return f"{atom_id} was replaced by {successor.id}, which you have.", layer, None
    line = cards.item(message.scope, layer, Hit(successor, 0), _LONGEST)
    return f"{atom_id} was replaced by: {line}", layer, successor
