"""The few atoms that answer a user's prompt, and nothing when none does."""

from contextlib import suppress

from knowld.errors import Unusable
from knowld.recall.index import Filter
from knowld.recall.layering import Found, search
from knowld.recall.mentions import Terms, held
from knowld.recall.passages import CHATTER, Kind, Passage, passages
from knowld.recall.question import Hit, Question
from knowld.recall.scope import Scope
from knowld.recall.scoring import holding, relative_rarity

_CONSIDERED = 12  # passages looked up by keyword
_ASKED = 3  # passages embedded and ranked
_CHARACTERS = 330  # of those together
_IMPORTANCE: dict[Kind, float] = {"question": 2.0, "request": 1.0, "error": 0.3, "remark": 0.0}
_WORTH_ASKING = 1.4  # importance and shared rare words, once there is a question to ask


def answers(scope: Scope, prompt: str, limit: int) -> list[Found]:
    """A prompt as a whole is mostly noise to a model, so its likeliest passages are asked one by one."""
    parts = passages(prompt)
    chosen: dict[str, tuple[float, Found]] = {}
    for part in _most_promising(scope, parts):
        question = Question(part.text, filler=CHATTER)
        question.wants_weak_rows, question.may_chain = False, part.kind == "question"
        led = set()  # layers whose best row has been seen
        for layer, hit in search(scope, question, Filter(), limit + 1):
            if hit.weak and (hit.via or layer in led):
                continue
            odds = _odds(hit, part, parts) - (layer in led and not hit.via)
            led.add(layer)
            if odds > chosen.get(hit.atom.id, (0.0,))[0]:
                chosen[hit.atom.id] = odds, (layer, hit)
    rows = [found for _, found in chosen.values()]
    return [(layer, hit) for layer, hit in rows if hit.outdated_by not in chosen][:limit]


def _odds(hit: Hit, part: Passage, parts: list[Passage]) -> float:
    """Log odds that the user wants this atom. What is only said in passing needs more evidence."""
    has, at = held(hit.atom), parts.index(part)
    shared = len(has & part.topic)
    around = Terms().union(
        *(other.topic for other in parts[max(at - 2, 0) : at + 2] if other.kind != "error")
    )
    support = min(len(has & around - part.topic), 3) if shared else 0
    if part.kind == "question":
        evidence = (1 if hit.via else hit.confidence) + 0.6 * support + 0.3 * min(shared, 3)
        return evidence - (2.0 if len(part.topic) == 1 and len(parts) > 1 else 0.3)
    asks_something_else = any(other.kind == "question" and len(other.topic) > 1 for other in parts)
    evidence = min(hit.confidence, 3) + 0.8 * support + 1.2 * min(shared, 4)
    return evidence - (2.4 if shared > 1 else 3.8) - (part.kind == "remark") * 0.5 - 1.2 * asks_something_else


def _most_promising(scope: Scope, parts: list[Passage]) -> list[Passage]:
    """Questions and requests, and whatever shares rare words with one atom."""
    parts = sorted(parts, key=lambda part: _IMPORTANCE[part.kind])[-_CONSIDERED:]
    overlap = dict.fromkeys(parts, 0.0)
    for layer in scope.layers if len(parts) > 1 else ():
        index = layer.index
        with suppress(Unusable), index.current():  # the search that follows reports it
            for part in overlap:
                weights = {term: relative_rarity(index, term) for term in part.topic}
                overlap[part] = max(overlap[part], float(holding(index, weights).max()))
    promise = {part: _IMPORTANCE[part.kind] + shared for part, shared in overlap.items()}
    taken: list[Passage] = []
    room = _CHARACTERS
    for part in sorted(promise, key=lambda part: -promise[part] - 0.3 * min(len(part.topic), 3))[:_ASKED]:
        has_question = any(other.kind == "question" for other in taken)
        if len(part.text) <= room and (
            promise[part] > _WORTH_ASKING or (len(taken) < 2 and not has_question)
        ):
            taken.append(part)
            room -= len(part.text)
    return taken
