"""One answer from several layers."""

import re
from collections.abc import Callable
from itertools import zip_longest

from knowld.errors import Unusable
from knowld.recall.index import Filter, Index
from knowld.recall.ranking import Hit, Question, rank
from knowld.recall.scope import Layer, Scope
from knowld.recall.scoring import reader_of

Found = tuple[Layer, Hit]
Ranker = Callable[[Index, Question, Filter, int], list[Hit]]
_LOOKS_LIKE_ID = re.compile(r"\b[0-9a-f]{8,16}\b")


def search(
    scope: Scope,
    question: Question,
    wanted: Filter,
    limit: int,
    layers: list[Layer] | None = None,
    ranker: Ranker = rank,
) -> list[Found]:
    """Good rows take turns in order of precedence. Weak ones fill what is left, the scope's own first."""
    good: list[list[Found]] = []
    weak: list[Found] = []
    for layer in scope.layers if layers is None else layers:
        try:
            reader_of(layer.index, question)  # the model works while the rest is got ready
            _prepare(scope, layer)
            hits = ranker(layer.index, question, wanted._replace(shared_only=bool(layer.repo)), limit)
            hits = (_named_by_id(layer, question, wanted) if ranker is rank else []) + hits
        except Unusable as error:
            if layer.name == scope.default_namespace:
                raise
            scope.notices.append(f"Skipped {layer.repo or layer.name}: {error}")
            continue
        # A layer's own order stands: a weak row that it put above a good one goes with the good.
        strong = max((position + 1 for position, hit in enumerate(hits) if not hit.weak), default=0)
        good.append([(layer, hit) for hit in hits[:strong]])
        weak += [(layer, hit) for hit in hits[strong:]]
        if layer.name == scope.default_namespace and len(hits) >= limit:
            question.wants_weak_rows = False  # the page is full without them
    weak.sort(key=lambda found: found[0].name != scope.default_namespace)
    taking_turns = [found for turn in zip_longest(*good) for found in turn if found]
    return _without_repeats(taking_turns + weak, layers or scope.layers)[:limit]


def _prepare(scope: Scope, layer: Layer) -> None:
    """Let the vectors catch up with the latest writes, and say so where they can't."""
    index = layer.index
    if embedder := index.embedder:
        if waiting := index.catch_up(embedder):
            scope.notices.append(
                f"{waiting} atoms in {layer.name} are still being embedded; keywords find them."
            )
    else:
        why = (
            scope.library.models.why_missing(index.model_name) if index.model_name else "vector search is off"
        )
        scope.notices.append(f"Searched {layer.name} by keyword only: {why}.")


def _named_by_id(layer: Layer, question: Question, wanted: Filter) -> list[Hit]:
    atoms = [
        atom for word in _LOOKS_LIKE_ID.findall(question.text)[:10] for atom in layer.store.with_prefix(word)
    ]
    return [Hit(atom, 2.0) for atom in atoms if layer.shows(atom) and wanted.status in (None, atom.status)]


def _without_repeats(found: list[Found], layers: list[Layer]) -> list[Found]:
    """The same claim in two layers is shown once, as the row of the layer that takes precedence."""
    kept: dict[tuple[str, str], Found] = {}
    for layer, hit in found:
        claim = (hit.atom.title, hit.atom.content)
        if claim not in kept or layers.index(layer) < layers.index(kept[claim][0]):
            kept[claim] = (layer, hit)
    return list(kept.values())
