"""Many layers, projects and sessions at once, and an idle daemon."""

import random
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.agent import Agent
from tests.bench import corpus
from tests.bench.kit import Times, resident_mb, show, show_times, timed
from tests.harness import Folder, Machine

_ATOMS = 2_000


def run(bench):
    layers(bench)
    machine = bench.machine()
    projects = [bench.project(_ATOMS, machine) for _ in range(50)]
    for number, project in enumerate(projects * 2):
        project.query(corpus.question(number))
    show(f"daemon with 50 projects of {_ATOMS:,} atoms, MB", resident_mb(machine.pid), "under 200")
    for pause in (0.05, 0):
        sessions(projects[:8], pause)
    time.sleep(45)  # for the upkeep that the work above left
    before = cpu_seconds(machine.pid)
    time.sleep(60)
    show("CPU in an idle minute, seconds", cpu_seconds(machine.pid) - before)


def layers(bench):
    machine = bench.machine()
    project = bench.project(_ATOMS, machine)
    mcp = project.mcp()

    def queries(start):
        texts = [corpus.question(number * 7919 % (4 * _ATOMS)) for number in range(start, start + 300)]
        return timed(lambda text: mcp.texts("knowl_query", query=text), texts)

    single = queries(0)
    organization = machine.root / "organization.db"
    for turn, path in enumerate(
        (project.path / ".knowl" / "session.db", organization, machine.knowl_home / "global.db"), 1
    ):
        corpus.copy_store(_ATOMS, path, first=turn * _ATOMS)
    project.cli("link", "global")
    project.cli("link", "organization", organization)
    show_times(f"query over four layers of {_ATOMS:,} atoms", queries(300), single=single)
    machine.close()


def sessions(projects, pause):
    """Each session reads a file, runs a command and now and then asks a question."""
    jobs = [
        (project.machine.root, project.path, pause, time.time() + 5) for project in projects for _ in range(4)
    ]
    with ProcessPoolExecutor(len(jobs)) as pool:
        times = Times(took for part in pool.map(session, jobs) for took in part)
    pace = f"{1 / pause:.0f} events a second each" if pause else "flat out"
    show(
        f"32 sessions over 8 projects, {pace}",
        f"tool event p50 {times.p50:.2f} ms, p99 {times.at(0.99):.2f} ms",
        "p99 20",
    )
    dropped = sum(host["dropped"] for host in projects[0].call("hosts.health"))
    show("  events dropped", dropped, "0")


def session(job):
    root, path, pause, start = job
    agent, times = Agent(Folder(Machine(root, model=False), path)), Times()
    file = path / f"{agent.identity['session_id']}.py"
    file.write_text("def work():\n    pass\n")
    agent.hook("UserPromptSubmit", prompt=corpus.question(1))
    time.sleep(max(start - time.time(), 0) + pause * random.random())
    asks_at = random.randrange(50)
    for number in range(200):
        name, given = ("Read", {"file_path": str(file)}) if number % 2 else ("Bash", {"command": "make test"})
        call = agent.hook_arguments("PostToolUse", tool_name=name, tool_input=given, tool_use_id=f"t{number}")
        times += timed(lambda arguments: agent.mcp.texts("knowl_hook", **arguments), [call])
        if number % 50 == asks_at:
            agent.mcp.call("knowl_query", query=corpus.question(number))
        time.sleep(pause)
    agent.mcp.close()
    return times


def cpu_seconds(pid):
    if (tasks := Path(f"/proc/{pid}/task")).exists():
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks.iterdir()) / 1e9
    minutes, seconds = subprocess.check_output(["ps", "-o", "time=", "-p", str(pid)], text=True).split(":")
    return 60 * int(minutes) + float(seconds)
