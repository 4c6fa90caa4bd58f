"""The change card: someone else changed an atom that this session was given."""

from collections.abc import Iterator

from knowld.atoms import Atom
from knowld.recall.scope import Layer
from knowld.sessions import cards, roster
from knowld.sessions.cards import Message
from knowld.sessions.state import UNNAMED, Known, claim_of
from knowld.store import disputes, history

_BUDGET = 1_500
_LONGEST = 500  # characters of one atom
_LOG_PAGE = 200  # changes; past this it is quicker to look at each known atom
_MAX_SUCCESSORS = 20

_News = tuple[str, Atom | None]  # a line, and the atom that it gives


def tell(message: Message, *, just_wrote: bool = False, just_acted: bool = True) -> None:
    """After a write of the session's own, `just_wrote` claims those of calls that could not be traced.

    Subagents write under their parent's id, so only a context that `just_acted` on memory can claim those.
    """
    session, card = message.session, None
    for layer in message.scope.layers if session.known else ():
        mark, latest = session.marks.get(layer.store.id), history.last_change(layer.store)
        if mark is None or mark == latest:
            continue
        # A restored snapshot takes the log backwards.
        if 0 < latest - mark <= _LOG_PAGE:
            actors = {
                each.atom_id: each.actor for each in history.changes_after(layer.store, mark, _LOG_PAGE)
            }
        else:
            actors = {key: "" for key, known in session.known.items() if known.store_id == layer.store.id}
        may_be_own = just_acted or not any(
            other.id == session.id and other is not session
            for other in roster.of(message.scope.home).recent()
        )
        own = {
            atom_id
            for atom_id, actor in actors.items()
            if (may_be_own and actor == session.id) or (just_wrote and actor.startswith(UNNAMED))
        }
        for line, atom in _news(message, layer, list(actors), own):
            card = card or message.card("change", "Memory that you were given has changed.", _BUDGET)
            if not card.add(line, layer, atom):
                return  # the mark stays, so the next event tells the rest
        session.marks[layer.store.id] = latest


def _news(message: Message, layer: Layer, touched: list[str], own: set[str]) -> Iterator[_News]:
    """A change is noted as known only once its line has been taken."""
    store, known = layer.store, message.session.known
    for atom_id in touched:
        if atom_id not in known or known[atom_id].store_id != store.id:
            continue
        atom = store.get(atom_id)
        atom = atom if atom and layer.shows(atom) else None
        if atom and claim_of(atom) == known[atom_id].claim:
            continue
        if atom_id not in own:
            yield _describe(message, layer, atom_id, atom)
        if atom:
            known[atom_id] = Known(store.id, claim_of(atom))
        else:
            del known[atom_id]
    others = set(touched) - own
    for dispute in disputes.involving(store, others, shared_only=bool(layer.repo)) if others else ():
        is_news = dispute.is_open and dispute.older_id in known and dispute.newer_id in others - known.keys()
        if is_news and (rival := store.get(dispute.newer_id)) and message.is_new(rival):
            yield _giving(message, layer, f"{dispute.older_id} is disputed by a newer claim", rival)


def _describe(message: Message, layer: Layer, atom_id: str, atom: Atom | None) -> _News:
    if atom is None:
        return f"{atom_id} was withdrawn. Don't rely on it.", None
    if atom.status == "active":
        return _giving(message, layer, f"{atom_id} now says", atom)
    successor: Atom | None = atom
    for _ in range(_MAX_SUCCESSORS):
        if successor and successor.superseded_by_id:
            successor = layer.store.get(successor.superseded_by_id)
    if not successor or successor.status != "active" or not layer.shows(successor):
        return f"{cards.label(layer, atom)} is now {atom.status}. Don't rely on it.", None
    if not message.is_new(successor):
        return f"{atom_id} was replaced by {successor.id}, which you have.", None
    return _giving(message, layer, f"{atom_id} was replaced by", successor)


def _giving(message: Message, layer: Layer, lead: str, atom: Atom) -> _News:
    [(_, hit)] = cards.marked(layer, [atom])
    return f"{lead}: {cards.item(message.scope, layer, hit, _LONGEST)}", atom
