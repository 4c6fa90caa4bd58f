"""Claims that cite no code, so that nothing can mark them stale, by how long ago they were last restated."""

import heapq
from collections import defaultdict
from datetime import UTC, datetime
from statistics import median

from knowld.atoms import Category, Reply, shorten
from knowld.store import evidence
from knowld.store.atoms import Store

_OUTLIERS = 3


class Ages(Reply):
    count: int
    median_days: float


class Outlier(Reply):
    id: str
    title: str
    category: Category
    days: float
    ratio: float  # of its age to its category's median


class Unrestated(Reply):
    store_days: float
    categories: dict[Category, Ages]
    oldest: list[Outlier]


def report(store: Store) -> Unrestated:
    now = datetime.now(UTC)

    def days(moment: str) -> float:
        return max((now - datetime.fromisoformat(moment)).total_seconds(), 1) / 86_400

    ages: dict[Category, dict[int, float]] = defaultdict(dict)
    for key, category, valid_from in evidence.claims_without_code(store):
        ages[category][key] = days(valid_from)
    medians = {category: median(by_key.values()) for category, by_key in ages.items()}
    ratios = ((age / medians[category], age, key) for category in ages for key, age in ages[category].items())
    top = heapq.nlargest(_OUTLIERS, ratios)
    atoms = store.by_keys(key for _, _, key in top)
    first = evidence.first_written(store)
    return Unrestated(
        round(days(first), 1) if first else 0,
        {category: Ages(len(ages[category]), round(medians[category], 1)) for category in ages},
        [
            Outlier(atom.id, shorten(atom.title, 200), atom.category, round(age, 1), round(ratio, 1))
            for ratio, age, key in top
            if round(ratio, 1) > 1 and (atom := atoms.get(key))
        ],
    )
