"""The start card: a pending handoff, the constraints, and the newest knowledge."""

from collections.abc import Callable
from contextlib import suppress
from itertools import zip_longest

from knowld import clock
from knowld.atoms import Atom, shorten
from knowld.errors import KnowlError
from knowld.recall import loss
from knowld.recall.layering import Found
from knowld.recall.scope import Layer, Scope
from knowld.sessions import briefs, cards, health, roster
from knowld.sessions.cards import Card, Message
from knowld.sessions.state import Session
from knowld.truth import standing
from knowld.truth.staleness import listing

_BUDGET = 3_000
_SUBAGENT_BUDGET = 1_500
_CANDIDATES = 40  # more than a card can hold
_KNOWLEDGE_SHARE = 0.4
_HANDOFF_SHARE = 0.5
_SHORTEST_LABEL, _LONGEST_LABEL = 50, 80
_FOOTER = "This is not all: knowl_query finds the rest."
_EMPTY = "Memory is empty here. When you settle a decision or learn a constraint, save it with knowl_store."

# Each gives a sentence for a main session's start card, or nothing. None may wait for the model or git.
NOTICES: list[Callable[[Scope], str]] = [loss.offer, standing.review]


def brief(message: Message, *, since: str, is_visit: bool) -> None:
    """A resumed session gets only the news `since` its last card. One on a visit works on another project."""
    scope, session = message.scope, message.session
    budget = _SUBAGENT_BUDGET if session.agent else _BUDGET
    # It makes way for this event's other cards, but it comes only once, so they can't squeeze it out.
    card = message.card("start", "Memory for this session.", max(budget - message.characters, budget // 2))
    notices = [] if session.agent else [notice(scope) for notice in NOTICES]
    constraints = _candidates(message, since, constraints=True)
    knowledge = _candidates(message, since, constraints=False)
    if not session.agent:
        for sentence in (health.of(scope.home).take_notice(session.host), *notices, *scope.notices):
            card.note(shorten(sentence, 300))
        if not is_visit and (since or not session.checkpoint_at):
            _add_handoff(message, card)
        _add_company(message, card)
    if not since and (summary := _work_so_far(session)):
        card.add(summary)
    if _fill(message, card, constraints, knowledge):
        card.note(_FOOTER)
    elif not (
        since or is_visit or session.agent or constraints or knowledge or message.atom_ids or session.known
    ):
        card.note(_EMPTY)
    session.briefed = dict([*session.briefed.items(), (session.folder, clock.now())][-20:])


def checkpoint(session: Session) -> str:
    """For a host that takes text into its summary."""
    summary = _work_so_far(session)
    return summary and cards.fenced("Keep this in the summary.", [f"- {summary}"])


def _work_so_far(session: Session) -> str:
    if not session.checkpoint_at or not session.edited:
        return ""
    files = shorten(", ".join(reversed(session.edited)), 300)
    return cards.as_data(f"[checkpoint, {session.checkpoint_at[:10]}] Edited before compaction: {files}")


def _add_handoff(message: Message, card: Card) -> None:
    scope, handoff = message.scope, None
    spare = int(card.room * (1 - _HANDOFF_SHARE))
    own = next((layer for layer in scope.layers if layer.name == scope.default_namespace), None)
    with suppress(KnowlError, OSError):  # `knowlctl resume` names the trouble
        handoff = own and card.has_room(300) and briefs.take_handoff(scope.home, own.store.id, scope.session)
    if not handoff:
        return
    card.note(f'An earlier session left this handoff. knowl_session resume, key "{handoff.key}", repeats it.')
    # Whole if it fits, and otherwise with each part cut ever shorter.
    for longest in (1_500, 600, 300, 150, 30):
        parts = " | ".join(f"{name}: {shorten(text, longest)}" for name, text in handoff.parts().items())
        line = cards.as_data(f"[handoff {handoff.key}, {handoff.created_at[:10]}] {parts}")
        if card.add(line, spare=spare if longest > 30 else 0):
            return


def _add_company(message: Message, card: Card) -> None:
    session = message.session
    files = {
        shorten(path, 80): None
        for other in roster.of(message.scope.home).recent()
        if other.edited and other.folder == session.folder and other.id != session.id and other.is_live
        for path in reversed(other.edited)
    }
    if files:
        today = clock.now()[:10]
        card.add(cards.as_data(f"[fleet, {today}] Other live sessions here edited {listing(list(files))}"))


def _candidates(message: Message, since: str, *, constraints: bool) -> list[Found]:
    """The newest of each layer, so that all are heard; then the project's; then the others take turns."""
    own: list[Found] = []
    others = []
    for layer in message.scope.layers:
        atoms = layer.store.newest(
            _CANDIDATES,
            category="constraint" if constraints else None,
            other_than=None if constraints else "constraint",
            shared_only=bool(layer.repo),
        )
        found = cards.marked(layer, [a for a in atoms if a.valid_from > since and message.is_new(a)])
        if layer.name == message.scope.default_namespace:
            own = found
        else:
            others.append(found)
    turns = [[found for found in turn if found] for turn in zip_longest(*others)] or [[]]
    return [*own[:1], *turns[0], *own[1:], *(found for turn in turns[1:] for found in turn)]


def _fill(message: Message, card: Card, constraints: list[Found], knowledge: list[Found]) -> bool:
    """Choose whole items, so that neither kind crowds the other out. True if any was left out."""
    room = card.room - len(_FOOTER) - 1
    for_knowledge = int(room * _KNOWLEDGE_SHARE) if knowledge else 0
    lines: dict[str, tuple[bool, int, str]] = {}  # by claim, since two layers may say the same
    place = {layer.index: position for position, layer in enumerate(message.scope.layers)}
    claims = {hit.atom.id: cards.claim(hit.atom) for _, hit in (*constraints, *knowledge)}
    first_line = len(card.lines)
    # Each kind in its share, and then the constraints in whatever the knowledge left.
    for candidates, spare, share in (
        (constraints, for_knowledge, room - for_knowledge),
        (knowledge, 0, for_knowledge if constraints else room // 2),
        (constraints, 0, room - for_knowledge),
    ):
        spare += len(_FOOTER) + 1
        for layer, hit in candidates:
            atom, text = hit.atom, claims[hit.atom.id]
            is_whole = len(text) + _LONGEST_LABEL <= share
            if text in lines or not card.has_room(len(text) * is_whole + _SHORTEST_LABEL + spare):
                continue
            line = cards.item(message.scope, layer, hit, len(text)) if is_whole else _pointer(layer, atom)
            if line and card.add(line, layer, atom if is_whole else None, spare):
                lines[text] = (atom.category != "constraint", place[layer.index], card.lines[-1])
    card.lines[first_line:] = [each[2] for each in sorted(lines.values(), key=lambda each: each[:2])]
    return any(text not in lines for text in claims.values())


def _pointer(layer: Layer, atom: Atom) -> str:
    """For an atom too long for the card. Half a rule could mislead, so it is named and not cut."""
    title = "" if atom.title.endswith("…") or len(atom.title) > 200 else atom.title
    if not title and atom.category != "constraint":
        return ""
    return f"{cards.label(layer, atom)} {cards.as_data(title)} (long: knowl_query with this id gives it)"
