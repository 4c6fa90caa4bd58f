"""What every benchmark shares: scratch machines, filled stores, timing and printing."""

import json
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.bench import corpus
from tests.harness import Machine, wait_until


class Bench(ExitStack):
    def __init__(self, data, peer, sizes):
        super().__init__()
        self.data, self.peer, self.sizes = data, peer, sizes

    def scratch(self):
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="knowld-bench-")))

    def machine(self):
        machine = Machine(self.scratch())
        self.callback(machine.close)
        return machine

    def project(self, atoms=0, machine=None):
        """A project that holds this many atoms of `corpus`, embedded, with its indexes ready."""
        project = (machine or self.machine()).folder()
        project.git("init", "-q", "-b", "main")
        if atoms:
            corpus.copy_store(atoms, project.path / ".knowl" / "knowl.db")
        project.call("project.init")
        settle(project)
        return project

    def dataset(self, name):
        """`eval/mab-sh-6k`, say. None, with a note, when no data folder was given or it lacks this set."""
        path = self.data and self.data / f"{name}.json"
        if not path or not path.exists():
            print(f"(skipped {name}: pass --data with a folder that has it)")
            return None
        return json.loads(path.read_text())


def settle(project):
    """Wait for background embedding and graph building."""
    project.query("settle")
    wait_until(
        lambda: not any(layer.get("indexing") for layer in project.call("project.status")["layers"]), 3600
    )


def load(mcp, writes):
    """Store an evaluation set's writes in order, with raw titles. Returns each reply by the write's id."""
    return {
        write["id"]: mcp.call(
            "knowl_store",
            category=write["category"],
            title=write.get("title", write["content"]),
            content=write["content"],
        )
        for write in writes
    }


class Times(list):
    """Milliseconds."""

    def at(self, share):
        return sorted(self)[min(int(len(self) * share), len(self) - 1)]

    @property
    def p50(self):
        return statistics.median(self)


def timed(action, inputs):
    times = Times()
    for item in inputs:
        start = time.perf_counter()
        action(item)
        times.append((time.perf_counter() - start) * 1000)
    return times


def show_times(label, times, **others):
    """p50 and p95, beside `floor=` or `peer=` or any other times from the same run."""
    line = f"{label:<52} p50 {times.p50:8.2f} ms   p95 {times.at(0.95):8.2f} ms"
    for name, other in others.items():
        if other:
            ratio = (
                f"{other.p50 / times.p50:.1f}x faster" if name == "peer" else f"{times.p50 / other.p50:.2f}x"
            )
            line += f"   {name} {other.p50:.2f} ms ({ratio})"
    print(line, flush=True)


def show(label, value, target=""):
    value = f"{value:.2f}" if isinstance(value, float) else value
    print(f"{label:<52} {value}{f'   (target {target})' if target else ''}", flush=True)


def resident_mb(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024
