"""The write gate and read tracking, over MCP, with 1,000 files read of a repository's 50,000."""

import os
import random
import sqlite3
from contextlib import closing

from tests.agent import Agent
from tests.bench.kit import Times, show, show_times, timed
from tests.harness import wait_until

FILES, READ, ROUNDS = 50_000, 1_000, 300


def source(number, extra=""):
    return (
        "".join(
            f"def step_{number}_{at}(order, options{extra * (at == 0)}):\n"
            f"    total = sum(line.price * {at} for line in order.lines)\n"
            "    return round(total, options.digits)\n\n\n"
            for at in range(20)
        )
        + "def run():\n    pass\n"
    )


def run(bench):
    project = bench.project()
    project.call("project.set_setting", key="impact.gate", value="enforce")
    paths = [project.path / f"src/package_{number // 100}/module_{number}.py" for number in range(FILES)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source(number) if number % (FILES // READ) == 0 else "")
    read = list(range(0, FILES, FILES // READ))
    sample = random.Random(0).sample(read, ROUNDS)
    agent, replies = Agent(project), []

    def measure(event, tool, inputs, before=lambda _: None):
        times = Times()
        replies.clear()
        for item in inputs:
            before(item)
            arguments = agent.hook_arguments(
                event, tool_name=tool, tool_input=item, tool_use_id=os.urandom(8).hex()
            )
            times += timed(lambda each: replies.append(agent.mcp.texts("knowl_hook", **each)), [arguments])
        return times

    def reads(files):
        return measure("PostToolUse", "Read", [{"file_path": str(file)} for file in files])

    def edits(text):
        caller = str(paths[1])
        return [
            {"file_path": caller, "new_string": text.format(number), "number": number} for number in sample
        ]

    floor = timed(lambda _: agent.mcp.request("ping"), range(ROUNDS))
    show_times("first read of a 100-line file", reads(paths[number] for number in read), floor=floor)
    show_times("gate, before those files are parsed", measure("PreToolUse", "Edit", edits("step_{}_0()")))
    with closing(sqlite3.connect(project.machine.knowl_home / "reads.db")) as database:
        wait_until(lambda: database.execute("SELECT count(*) FROM outlines").fetchone()[0] == READ)
    for label, text in (
        ("gate allows an edit", "total = step_{}_0(order, options)"),
        ("gate allows a call that all 1,000 files define", "run()"),
    ):
        show_times(label, measure("PreToolUse", "Edit", edits(text)), floor=floor)
        assert "deny" not in str(replies)
    show_times("read again", reads(paths[number] for number in sample), floor=floor)
    commands = [{"command": f"pytest -q tests/test_{number}.py | tail"} for number in sample]
    show_times("after a shell command", measure("PostToolUse", "Bash", commands), floor=floor)

    def change(edit):
        paths[edit["number"]].write_text(source(edit["number"], ", tax"))

    refusals = measure("PreToolUse", "Edit", edits("total = step_{}_0(order, options)"), change)
    show_times("gate finds a new signature and refuses", refusals, floor=floor)
    show("callers refused", f"{sum('deny' in str(reply) for reply in replies)} of {ROUNDS}")

    odd = project.path / "odd"
    odd.mkdir()
    with (odd / "huge.py").open("wb") as file:
        file.truncate(1 << 33)
    (odd / "binary.py").write_bytes(os.urandom(400_000))
    (odd / "unparsable.py").write_text("def ((( ]\n" * 40_000)
    os.mkfifo(odd / "fifo.py")
    (odd / "link.py").symlink_to(project.machine.root)
    for file in sorted(odd.iterdir()):
        [first] = reads([file])
        [gate] = measure("PreToolUse", "Edit", [{"file_path": str(file), "new_string": "step_0_1()"}])
        show(f"{file.stem}: read, then gate", f"{first:.2f} ms, {gate:.2f} ms")
