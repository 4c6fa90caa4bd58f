"""Search without a model, across a change of model, and through the graph of a large store."""

import numpy as np
import pytest

from knowld.atoms import Atom
from knowld.config import DEFAULT_MODEL
from knowld.recall import vectors
from knowld.recall.arrays import pack
from knowld.recall.index import Filter
from knowld.recall.library import Library
from knowld.store import search
from tests.harness import real_model, wait_until


def unembedded(project):
    return project.call("project.status")["layers"][0]["unembedded"]


def test_without_a_model_search_is_by_keyword_and_vectors_come_with_it(new_machine):
    machine = new_machine(model=False)
    project = machine.project()
    assert "keyword only" in project.run("init").stderr
    atom = project.store("Customers pay through Stripe.")
    assert project.cli("query", "stripe")[0]["id"] == atom
    assert "by keyword only" in project.notices[0]
    assert project.query("billing vendor") == []
    machine.add_model()
    assert project.query("billing vendor")[0]["id"] == atom
    assert project.notices == []


def test_a_truncated_model_is_named_and_recovers_without_a_restart(new_machine, tmp_path):
    project = new_machine(model=False).project()
    weights = (real_model() / "onnx" / "model_quantized.onnx").read_bytes()
    (tmp_path / "tokenizer.json").symlink_to(real_model() / "tokenizer.json")
    (tmp_path / "model.onnx").write_bytes(weights[:100_000])
    project.call("project.set_setting", key="search.vector.model", value=str(tmp_path))
    atom = project.store("Customers pay through Stripe.")
    assert project.query("stripe")[0]["id"] == atom
    assert "does not load" in project.notices[0]
    (tmp_path / "model.onnx").write_bytes(weights)
    assert project.query("billing vendor")[0]["id"] == atom


def test_a_new_model_re_embeds_in_the_background(project, narrow_model):
    project.call("knowledge.store", atoms=[{"content": f"Filler{number}"} for number in range(50)])
    atom = project.store("Customers pay through Stripe.")
    project.cli("config", "set", "search.vector.model", narrow_model)
    wait_until(lambda: unembedded(project) == 0)
    assert project.query("billing vendor")[0]["id"] == atom
    assert "must hold" in project.fails("config", "set", "search.vector.model", project.path)
    assert project.cli("config", "get", "search.vector.model")["value"] == str(narrow_model)


def test_meaning_is_found_beyond_the_models_window(project):
    for text in ("The office plants need water on Mondays.", "Lunch is at noon.", "Use tabs in Makefiles."):
        project.store(text)
    filler = "The parser walks the syntax tree and emits bytecode for each node. " * 60
    atom = project.store(filler + "Customers pay by credit card, and Stripe sends their invoices. " * 12)
    assert project.query("billing vendor")[0]["id"] == atom


class TestGraph:
    """Clustered random vectors stand in for 3,000 embeddings, in a store that counts as large."""

    @pytest.fixture
    def large(self, machine, monkeypatch):
        monkeypatch.setattr(vectors, "GRAPH_FROM", 1_000)
        monkeypatch.setattr(vectors, "_FEW", 100)
        chance = np.random.default_rng(5)
        points = chance.normal(size=(40, 384))[chance.integers(40, size=3_050)] + chance.normal(
            size=(3_050, 384)
        )
        points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
        self.points, self.queries = points[:3_000], points[3_000:]
        index = Library(machine.knowl_home).create(str(machine.root / "large.db"), DEFAULT_MODEL)
        times = dict.fromkeys(("tier_since", "created_at", "updated_at", "valid_from"), "2027")
        with index.store.transaction():
            for number, point in enumerate(self.points):
                category = "goal" if number % 50 == 0 else "decision" if number % 5 == 0 else "fact"
                atom = Atom(id=f"{number:016x}", category=category, title="t", content=str(number), **times)
                search.put_vectors(
                    index.store, index.store.put(atom, "store"), index.embedder.fingerprint, [pack(point)]
                )
        yield index
        index.close()

    def steps_to_ready(self, index):
        index.unembedded(index.embedder)
        return sum(1 for _ in iter(index.work, False))

    def recall(self, index, wanted):
        found = 0
        with index.current():
            allowed = index.allowed(wanted)
            for query in self.queries:
                exact = np.argsort(-np.where(allowed[1:], self.points @ query, -9))[:10] + 1
                found += len(set(exact) & set(index.vectors(index.embedder).nearest(query, allowed, 30)))
        return found / len(self.queries) / 10

    def test_recall_holds_before_and_after_the_build_filters_included(self, large):
        assert self.recall(large, Filter()) == 1
        assert self.steps_to_ready(large) > 5
        for category in (None, "decision", "goal"):
            assert self.recall(large, Filter(category=category)) >= 0.99

    def test_its_cache_is_reused_only_when_sound_and_forgets_too(self, large, machine):
        self.steps_to_ready(large)
        large.close()
        assert self.steps_to_ready(large) == 1
        [cache] = machine.knowl_home.glob("cache/*")
        forgotten = self.points[7].astype(np.float16).astype(np.float32).tobytes()
        assert forgotten in cache.read_bytes()
        large.store.delete(f"{7:016x}", "test")
        large.scrub()
        large.close()
        [cache] = machine.knowl_home.glob("cache/*")
        assert forgotten not in cache.read_bytes()
        cache.write_bytes(cache.read_bytes()[:9_999])
        assert self.steps_to_ready(large) > 5
        assert self.recall(large, Filter()) >= 0.99
