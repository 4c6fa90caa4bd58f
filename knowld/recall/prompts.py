"""The few atoms that answer a user's prompt, and nothing when none does."""

from knowld.recall.index import Filter
from knowld.recall.layering import Found, search
from knowld.recall.ranking import Question
from knowld.recall.scope import Scope


def answers(scope: Scope, prompt: str, limit: int) -> list[Found]:
    found = search(scope, Question(prompt[:1000]), Filter(), limit)
    return [(layer, hit) for layer, hit in found if not hit.weak and not hit.outdated_by]
