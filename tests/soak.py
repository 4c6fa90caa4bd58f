"""The long fault runs: python -m tests.soak [--kills N] [--events N]"""

import argparse
import itertools
import os
import random
import signal
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import apsw

from tests.agent import Agent
from tests.bench.kit import resident_mb, settle
from tests.harness import Machine, ToolError, make_narrow_model, real_model, wait_until

_IMPORTED = 40  # atoms in each file
_FAILURES = (ToolError, OSError)  # of a request that was cut off, and so never acknowledged


class Workload:
    """Writes, edits, imports and changes of model, with a record of what was acknowledged."""

    def __init__(self, machine):
        self.project, self.done = machine.project(), threading.Event()
        self.wordings = {}  # by id: the last acknowledged content, and any sent since
        self.imported, self.started_imports = [], 0
        self.models = itertools.cycle(map(str, (make_narrow_model(machine.folder().path), real_model())))
        self.numbers = itertools.count()

    def write(self, bridge, chance):
        content = f"note{next(self.numbers)}x " + "about the build " * chance.choice((0, 0, 30))
        atom = bridge.call("knowl_store", content=content.strip())["id"]
        self.wordings[atom] = [content.strip()]
        if chance.random() < 0.3:
            self.wordings[atom].append(edit := f"edit{next(self.numbers)}x")
            bridge.call("knowl_update", id=atom, content=edit)
            self.wordings[atom] = [edit]

    def bring_in(self, _bridge, _chance):
        self.started_imports += 1
        name = f"file{self.started_imports}x"
        rules = "".join(
            f"## {name} part{n}\n\nThe rule {name}{n} holds for this module.\n\n" for n in range(_IMPORTED)
        )
        (self.project.path / f"{name}.md").write_text(rules)
        if self.project.run("import", f"{name}.md", "--json").returncode == 0:
            self.imported.append(name)
        self.done.wait(1)

    def change_model(self, _bridge, _chance):
        self.project.run("config", "set", "search.vector.model", next(self.models))
        self.done.wait(5)

    def repeat(self, job, seed):
        bridge, chance = self.project.mcp(), random.Random(seed)
        while not self.done.wait(0.02):
            with suppress(*_FAILURES):
                job(bridge, chance)


def survive_kills(machine, kills):
    work, chance = Workload(machine), random.Random(9)
    jobs = (work.write, work.write, work.bring_in, work.change_model)
    threads = [threading.Thread(target=work.repeat, args=(job, seed)) for seed, job in enumerate(jobs)]
    for thread in threads:
        thread.start()
    try:
        for _ in range(kills):
            goal = len(work.wordings) + chance.randrange(2, 20)
            wait_until(lambda goal=goal: len(work.wordings) > goal, 120)
            machine.stop(signal.SIGKILL)
    finally:
        work.done.set()
        for thread in threads:
            thread.join()
    return check_after_kills(work)


def check_after_kills(work):
    project = work.project
    settle(project)
    rows = project.call("recall.newest", limit=100_000, status=None)
    stored = {row["id"]: row for row in rows}
    for atom, wordings in work.wordings.items():
        assert stored[atom]["content"] in wordings
        word, status = stored[atom]["content"].split()[0], stored[atom].get("status", "active")
        assert atom in [row["id"] for row in project.query(word, status=status)], f"search misses {word}"
    for number in range(1, work.started_imports + 1):
        count = sum(f"rule file{number}x" in row["content"] for row in rows)
        assert count == _IMPORTED or (count == 0 and f"file{number}x" not in work.imported)
    assert project.call("project.status")["layers"][0]["unembedded"] == 0
    project.machine.close()
    with closing(apsw.Connection(str(project.path / ".knowl" / "knowl.db"))) as database:
        assert database.execute("PRAGMA integrity_check; PRAGMA foreign_key_check").fetchall() == [("ok",)]
        assert database.execute("SELECT count(*) FROM keywords").get == len(rows)
    return f"{len(work.wordings):,} acknowledged writes and {len(work.imported)} imports, none lost"


def stay_flat(machine, events):
    """Sessions of a thousand events each come and go, reading, editing and running commands."""
    project, samples = machine.project(), []
    for number in range(200):
        (project.path / f"m{number}.py").write_text(f"def f{number}(a):\n    return a\n")
        project.store(f"Module m{number} belongs to team{number}.", affectedPaths=[f"m{number}.py"])
    bridge, chance, pid = project.mcp(), random.Random(1), machine.pid
    sessions = events // 1000
    for session in range(1, sessions + 1):
        agent = Agent(project, mcp=bridge)
        agent.hook("UserPromptSubmit", prompt=f"Who owns module m{session % 200}?")
        for _ in range(247):
            number = chance.randrange(200)
            agent.read(f"m{number}.py")
            agent.read(f"m{chance.randrange(200)}.py")
            if chance.random() < 0.05:
                agent.write(f"m{number}.py", f"def f{number}(a{session}):\n    return 1\n")
            else:
                agent.use("Bash", {"command": f"make target{chance.random()}"})
        for _ in range(11):
            agent.hook("Stop")
        if session % max(sessions // 10, 1) == 0:
            disk = sum(path.stat().st_size for path in machine.root.rglob("*.db*")) / 2**20
            memory, descriptors = resident_mb(pid), len(os.listdir(f"/proc/{pid}/fd"))
            samples.append((memory, descriptors, disk))
            print(
                f"  {session:>5}k events: {memory:.0f} MB, {descriptors} descriptors, {disk:.1f} MB on disk"
            )
    assert machine.pid == pid
    assert not any(host["dropped"] for host in project.call("hosts.health"))
    for name, middle, last, slack in zip(
        ("memory", "descriptors", "disk"), samples[len(samples) // 2], samples[-1], (5, 2, 2), strict=True
    ):
        assert last <= middle + slack, f"{name} grew in the second half"
    return "flat"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.soak")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--events", type=int, default=1_000_000)
    options = parser.parse_args()
    for scenario, count in ((survive_kills, options.kills), (stay_flat, options.events)):
        with tempfile.TemporaryDirectory() as root, closing(Machine(Path(root))) as machine:
            start = time.monotonic()
            if count:
                result = scenario(machine, count)
                print(f"{scenario.__name__}, {count:,}: {result} ({time.monotonic() - start:.0f} s)")
