"""Importing an export, beside the model's raw rate, while another project's hooks run."""

import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from knowld.atoms import Assertion, Change
from knowld.clock import now
from knowld.store.transfer import Entry
from knowld.transfer import jsonl
from tests.agent import Agent
from tests.bench import corpus
from tests.bench.kit import Times, resident_mb, settle, show, show_times, timed

SAMPLE = 1_000


def write_export(path, size):
    def entries():
        for number in range(size):
            atom = corpus.atom(number, now())
            claim = Assertion(atom.title, atom.content, None, 1, atom.valid_from)
            yield Entry(
                atom, [claim], [Change(number, atom.id, atom.valid_from, "store", "active", "", None)]
            )

    with path.open("wb") as file:
        file.writelines(jsonl.encode(entries(), "project"))


def run(bench):
    for size in bench.sizes:
        machine = bench.machine()
        project, neighbour = machine.project(), bench.project(100, machine)
        write_export(project.path / "in.jsonl", size)
        measure(project, neighbour, size)
        machine.close()


def cpu_seconds(pid):
    parts = subprocess.check_output(["ps", "-o", "time=", "-p", str(pid)]).split(b":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))


def raw_seconds(size):
    """What the model alone takes for this many atoms, on one thread: by the clock, and of CPU."""
    texts, embedder = [corpus.atom(number, "").text for number in range(SAMPLE)], corpus.embedder()
    started = time.process_time()
    clock = sum(timed(embedder.windows, texts)) / 1000
    return clock * size / SAMPLE, (time.process_time() - started) * size / SAMPLE


def measure(project, neighbour, size):
    agent, pid, memory = Agent(neighbour), project.machine.pid, []
    (neighbour.path / "app.py").write_text("def main():\n    pass\n")

    def hooks_while(condition):
        times = Times()
        while condition(times):
            time.sleep(0.02)
            times += timed(agent.read, ["app.py"])
            if len(times) % 25 == 1:
                memory.append(resident_mb(pid))
        return times

    def is_embedding(_times):
        return database.execute("SELECT coalesce(max(atom_key), 0) FROM vectors").fetchone()[0] < added

    raw_clock, raw_cpu = raw_seconds(size)
    idle = hooks_while(lambda times: len(times) < 100)
    before, started, cpu = memory[-1], time.perf_counter(), cpu_seconds(pid)
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(project.call, "transfer.bring_in", paths=["in.jsonl"])
        storing = hooks_while(lambda times: not (times and importing.done()))
    added = importing.result()["added"]  # a sentence of the corpus may look like a secret
    show(f"{size:,} atoms: stored, and found by keyword, after (s)", time.perf_counter() - started)
    show("  the daemon's growth until then (MB)", max(memory) - before)
    show_times("  another project's hook meanwhile (p95 under 10)", storing, idle=idle)
    with closing(sqlite3.connect(project.path / ".knowl" / "knowl.db")) as database:
        embedding = hooks_while(lambda times: not times or is_embedding(times))
    settle(project)
    took, cpu = time.perf_counter() - started, cpu_seconds(pid) - cpu
    show("  embedded and indexed after (s)", took)
    show("  share of the model's raw rate", raw_clock / took, "0.80 at 100,000")
    show("  the same by CPU time, hooks included", raw_cpu / max(cpu, 1))
    show("  the daemon's peak (MB)", max(memory))
    show_times("  another project's hook meanwhile (p95 under 10)", embedding, idle=idle)
    show(
        "  exported in (s)", timed(lambda path: project.call("transfer.export", path=path), ["out"])[0] / 1000
    )
