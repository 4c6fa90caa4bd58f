"""The hnswlib graph's recall against an exact scan, at each size that uses one."""

import numpy as np

from knowld.config import DEFAULT_MODEL
from knowld.recall.index import Filter
from knowld.recall.library import Library
from knowld.recall.vectors import GRAPH_FROM
from tests.bench import corpus
from tests.bench.kit import show, timed


def run(bench):
    for size in [size for size in bench.sizes if size >= GRAPH_FROM] or [GRAPH_FROM]:
        path = bench.scratch() / "knowl.db"
        corpus.copy_store(size, path)
        index = Library(bench.machine().knowl_home).open(str(path), DEFAULT_MODEL)
        index.unembedded(index.embedder)
        [took] = timed(lambda index: all(iter(index.work, False)), [index])
        show(f"{size:,} atoms: seconds to build", took / 1000)
        points = corpus.vectors(size)[:size].astype(np.float32)
        queries = [index.embedder.opening(corpus.question(number * 7919 % size))[0] for number in range(300)]
        for category in (None, "decision", "goal"):
            with index.current():
                measure(index, points, queries, category)
        index.close()


def measure(index, points, queries, category):
    allowed, vectors, found = index.allowed(Filter(category=category)), index.vectors(index.embedder), []
    times = timed(lambda query: found.append(vectors.nearest(query, allowed, 30)), queries)
    exact = [np.argsort(np.where(allowed[1:], points @ query, -2))[-10:] + 1 for query in queries]
    recall = np.mean([len(set(best) & set(near)) / 10 for best, near in zip(exact, found, strict=True)])
    show(f"  recall@10, {category or 'no filter'}", f"{recall:.3f} in {times.p50:.2f} ms", "0.99")
