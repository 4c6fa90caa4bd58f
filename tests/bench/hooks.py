"""Hook events on both transports, beside the floors and the peer's command hook."""

import json
import subprocess
import uuid

from tests.agent import Agent
from tests.bench import corpus, floors
from tests.bench.kit import Times, show, show_times, timed
from tests.bench.peer import Peer

ROUNDS, PROCESSES = 500, 30


def run(bench):
    peer = Peer(bench) if bench.peer else None
    for size in bench.sizes:
        print(f"{size:,} atoms" + (" (the peer's store is empty)" if peer else ""))
        measure(bench.project(size), size, peer)


def measure(project, size, peer):
    agent, replies = Agent(project), []

    def over_mcp(calls):
        replies.clear()
        return timed(lambda arguments: replies.append(agent.mcp.texts("knowl_hook", **arguments)), calls)

    def through_shim(event, payload):
        command = [project.machine.knowl_home / "bin/knowl-hook", "claude", event]
        text = json.dumps({"cwd": str(project.path), **payload})
        return subprocess.run(command, input=text, capture_output=True, text=True).stdout

    def tool(name, number, **arguments):
        return {"tool_name": name, "tool_input": arguments, "tool_use_id": f"toolu_{name}{number}"}

    (project.path / "app.py").write_text("def run():\n    pass\n")
    agent.read("app.py")
    reads = [tool("Read", number, file_path=str(project.path / "app.py")) for number in range(ROUNDS)]
    commands = [tool("Bash", number, command=f"pytest -q -k case_{number}") for number in range(ROUNDS)]
    posted = [{"session_id": "shim", "hook_event_name": "PostToolUse", **read} for read in reads[:PROCESSES]]
    theirs = peer and timed(lambda payload: peer.hook("PostToolUse", payload), posted)
    ping = timed(lambda _: agent.mcp.request("ping"), range(ROUNDS))
    for label, event, calls in (
        ("after a read", "PostToolUse", reads),
        ("before a command", "PreToolUse", commands[:200]),
        ("after a command", "PostToolUse", commands[:200]),
    ):
        times = over_mcp([agent.hook_arguments(event, **call) for call in calls])
        show_times(f"  mcp_tool, {label} (target 0.7)", times, floor=ping, peer=theirs)
    shim, bare = Times(), Times()
    for payload in posted * 5:  # in turns, since the target is a narrow ratio
        shim += timed(lambda each: through_shim("PostToolUse", each), [payload])
        bare += floors.bare_python(1)
    show_times("  shim, after a read (target 1.35x)", shim, floor=bare, peer=theirs)

    prompts = [corpus.question(number % size) for number in range(200)]
    times = over_mcp([agent.hook_arguments("UserPromptSubmit", prompt=prompt) for prompt in prompts])
    show_times("  prompt recall (target 8)", times, floor=floors.embedding(prompts))
    assert any(replies)

    starts = [{"session_id": str(uuid.uuid4()), "source": "startup"} for _ in range(200)]
    common = {"host": "codex", "event": "SessionStart", "scope": "project", "cwd": str(project.path)}
    times = over_mcp([common | start for start in starts])
    theirs = peer and timed(lambda start: peer.hook("SessionStart", start), starts[:PROCESSES])
    show_times("  start card (target 5)", times, floor=ping, peer=theirs)
    assert all(replies)

    cold = Times()
    for start in starts[:5]:
        project.machine.stop()
        cold += timed(lambda payload: replies.append(through_shim("SessionStart", payload)), [start])
        assert "knowl-memory" in replies[-1]
    show("  start card from a stopped daemon, ms", cold.p50, "400")
