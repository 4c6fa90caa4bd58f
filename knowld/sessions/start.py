"""The start card: a pending handoff, the constraints, and the newest knowledge."""

from collections.abc import Callable
from itertools import zip_longest

from knowld import clock
from knowld.atoms import Atom, Category
from knowld.recall.ranking import Hit
from knowld.recall.scope import Layer, Scope
from knowld.sessions import cards, health
from knowld.sessions.cards import Card, Message
from knowld.truth import standing

_BUDGET = 3_000
_SUBAGENT_BUDGET = 1_500
_CANDIDATES = 40  # more than a card can hold
_CONSTRAINTS_SHARE = 0.6
_SHORTEST_LINE = 50
_FOOTER = "This is not all: knowl_query finds the rest."
_EMPTY = "Memory is empty here. When you settle a decision or learn a constraint, save it with knowl_store."

# Each gives a sentence for a main session's start card, or nothing. None may wait for the model or git.
NOTICES: list[Callable[[Scope], str]] = [standing.review]


def brief(message: Message, since: str = "") -> None:
    """`since` is when a resumed session was last briefed: it still has that card, and gets only the news."""
    scope, session = message.scope, message.session
    budget = (_SUBAGENT_BUDGET if session.agent else _BUDGET) - message.characters
    card = message.card("start", "Memory for this session.", budget)
    notices = [] if session.agent else [notice(scope) for notice in NOTICES]
    constraints = _candidates(message, "constraint", since)
    knowledge = _candidates(message, None, since)
    for sentence in (health.of(scope.home).take_notice(session.host), *notices, *scope.notices):
        card.note(sentence)
    if _fill(message, card, constraints, knowledge):
        card.note(_FOOTER)
    if not (since or session.agent or any(_newest(layer, 1, None) for layer in scope.layers)):
        card.note(_EMPTY)
    session.briefed = dict([*session.briefed.items(), (session.folder, clock.now())][-20:])


def _newest(layer: Layer, limit: int, category: Category | None) -> list[Atom]:
    return layer.store.newest(limit, category=category, shared_only=bool(layer.repo))


def _candidates(message: Message, category: Category | None, since: str) -> list[tuple[Layer, Atom]]:
    """The newest of each layer, so that all are heard; then the project's; then the others take turns."""
    own: list[tuple[Layer, Atom]] = []
    others = []
    for layer in message.scope.layers:
        atoms = _newest(layer, _CANDIDATES, category)
        found = [(layer, atom) for atom in atoms if atom.valid_from > since and message.is_new(atom)]
        if layer.name == message.scope.default_namespace:
            own = found
        else:
            others.append(found)
    turns = [[found for found in turn if found] for turn in zip_longest(*others)] or [[]]
    return [*own[:1], *turns[0], *own[1:], *(found for turn in turns[1:] for found in turn)]


def _fill(
    message: Message, card: Card, constraints: list[tuple[Layer, Atom]], knowledge: list[tuple[Layer, Atom]]
) -> bool:
    """Choose whole items, so that neither kind crowds the other out. True if any was left out."""
    knowledge = [found for found in knowledge if found[1].category != "constraint"]
    first_line, claims = len(card.lines), set()
    reserved = int(card.room * (1 - _CONSTRAINTS_SHARE)) if knowledge else 0
    for candidates, spare in ((constraints, reserved), (knowledge, 0), (constraints, 0)):
        spare += len(_FOOTER) + 1
        for layer, atom in candidates:
            if (text := cards.claim(atom)) in claims or len(text) + _SHORTEST_LINE + spare > card.room:
                continue
            if card.add(cards.item(message.scope, layer, Hit(atom, 0), len(text)), layer, atom, spare):
                claims.add(text)
    place = {layer.index: position for position, layer in enumerate(message.scope.layers)}
    chosen = sorted(
        zip(card.atoms, card.lines[first_line:], strict=True),
        key=lambda each: (each[0][1].category != "constraint", place[each[0][0].index]),
    )
    card.lines[first_line:] = [line for _, line in chosen]
    return any(cards.claim(atom) not in claims for _, atom in (*constraints, *knowledge))
