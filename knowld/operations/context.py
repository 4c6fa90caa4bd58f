"""A briefing that fits a token budget."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta

from knowld.atoms import Category, Reply, Request, Text, shorten
from knowld.operations import operation
from knowld.recall import layering, rivals
from knowld.recall.index import Filter
from knowld.recall.layering import Found
from knowld.recall.question import Hit, Question
from knowld.recall.scope import Layer, Scope
from knowld.sessions.cards import claim
from knowld.truth import staleness
from knowld.truth.judge import disagree

_CHARACTERS_PER_TOKEN = 3.5  # prose has about 4, but ids and JSON have fewer
_ENVELOPE = 16  # tokens around the items
_SMALLEST_ITEM = 24  # tokens
_MAX_ANSWERS = 30


class ContextRequest(Request):
    token_budget: Annotated[int, Meta(ge=100, le=100_000)] = 1_000
    query: Text = ""
    task: Text = ""


class Item(Reply):
    id: str
    category: Category
    text: str
    namespace: str
    outdated_by: str | None = None
    contested: bool = False
    paths_changed: str | None = None
    truncated: bool = False


class Briefing(Reply):
    items: list[Item]
    tokens: int
    constraints_left_out: int = 0


@operation
def brief(scope: Scope, request: ContextRequest) -> Briefing:
    """Every constraint if they fit, then the answers to the query or, without one, the newest knowledge."""
    page = _Page(scope, request.token_budget)
    most = request.token_budget // _SMALLEST_ITEM
    constraints = _newest(scope, most, "constraint")
    if asked := f"{request.query} {request.task}".strip():
        question = Question(asked, disagree)
        found = layering.search(scope, question, Filter(), min(most + 3, _MAX_ANSWERS))
        answers = [(layer, hit) for layer, hit in found if not hit.weak]
        related = [(layer, hit) for layer, hit in answers if hit.atom.category == "constraint"]
        page.add(related, may_shorten=True)
        # Constraints on other matters may not crowd out what was asked for.
        page.add(constraints, spare=min(page.cost(answers[:3]), page.room // 2))
        page.add(answers, may_shorten=True)
        page.add(constraints, may_shorten=not page.items)
    else:
        page.add(constraints, may_shorten=True)
        page.add(_newest(scope, most), may_shorten=not page.items)
    items = sorted(page.items.values(), key=lambda item: item.category != "constraint")
    shown = sum(item.category == "constraint" for item in items)
    return Briefing(items, request.token_budget - page.room, _constraint_count(scope) - shown)


class _Page:
    def __init__(self, scope: Scope, budget: int) -> None:
        self._scope = scope
        self.items: dict[str, Item] = {}
        self.room = budget - _ENVELOPE

    def add(self, found: Iterable[Found], spare: int = 0, may_shorten: bool = False) -> None:
        """Whole items that leave `spare` tokens. The first may be shortened, rather than left out."""
        for layer, hit in found:
            if self.room - spare < _SMALLEST_ITEM:
                return
            if hit.atom.id in self.items:
                continue
            item = self._item(layer, hit)
            while may_shorten and _tokens(item) > self.room - spare and len(item.text) > 30:
                item.text, item.truncated = shorten(item.text, len(item.text) * 2 // 3), True
            if _tokens(item) <= self.room - spare:
                self.items[item.id] = item
                self.room -= _tokens(item)
            may_shorten = False

    def cost(self, found: list[Found]) -> int:
        return sum(_tokens(self._item(layer, hit)) for layer, hit in found if hit.atom.id not in self.items)

    def _item(self, layer: Layer, hit: Hit) -> Item:
        atom = hit.atom
        changed = staleness.marker(self._scope, layer, atom)
        return Item(atom.id, atom.category, claim(atom), layer.name, hit.outdated_by, hit.contested, changed)


def _tokens(item: Item) -> int:
    """An estimate on the safe side: outside ASCII, a character is often a token."""
    text = msgspec.json.encode(item).decode()
    plain = len(text.encode("ascii", "ignore"))
    return int(plain / _CHARACTERS_PER_TOKEN) + len(text) - plain + 2


def _newest(scope: Scope, limit: int, category: Category | None = None) -> list[Found]:
    found = []
    for layer in scope.layers:
        shared_only = bool(layer.repo)
        hits = [
            Hit(atom, 1) for atom in layer.store.newest(limit, category=category, shared_only=shared_only)
        ]
        found += [(layer, hit) for hit in rivals.arrange(layer.store, hits, shared_only=shared_only)]
    return found


def _constraint_count(scope: Scope) -> int:
    count = 0
    for layer in scope.layers:
        with layer.index.current():
            count += int(
                layer.index.allowed(Filter(category="constraint", shared_only=bool(layer.repo))).sum()
            )
    return count
