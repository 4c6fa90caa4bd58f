"""Hermes' hooks, called as Hermes calls its plugin, beside a bare socket exchange and the peer's hook."""

import json

from knowl_shim import wire
from tests.bench import corpus
from tests.bench.kit import show_times, timed
from tests.bench.peer import Peer
from tests.hermes_host import NewerHermes

ROUNDS, PROCESSES = 500, 30
PING = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'


def run(bench):
    peer = Peer(bench) if bench.peer else None
    for size in bench.sizes:
        print(f"{size:,} atoms")
        project = bench.project(size)
        with NewerHermes(project) as hermes:
            measure(hermes, project, size, peer)


def measure(hermes, project, size, peer):
    def calls(name, result, **arguments):
        call = {"tool_name": name, "args": arguments, "result": json.dumps(result), "status": "ok"}
        return [call | {"tool_call_id": f"{name}{number}"} for number in range(ROUNDS)]

    def prompt(text):
        return hermes.fire("pre_llm_call", user_message=text, conversation_history=[{"content": text}] * 50)

    source = "def run():\n    pass\n" * 50
    (project.path / "app.py").write_text(source)
    assert prompt("Hello")
    connection = wire.connect(str(project.machine.knowl_home), 60)
    read = {"session_id": "one", "tool_name": "Read", "tool_input": {"file_path": "app.py"}}
    theirs = peer and timed(lambda _: peer.hook("PostToolUse", read), range(PROCESSES))
    for label, event, inputs in (
        ("before a read", "pre_tool_call", calls("read_file", "", path="app.py")),
        ("after a read", "transform_tool_result", calls("read_file", {"content": source}, path="app.py")),
        ("before a write", "pre_tool_call", calls("write_file", "", path="app.py", content=source)),
        ("after a write", "transform_tool_result", calls("write_file", {}, path="app.py", content=source)),
        ("after a command", "transform_tool_result", calls("terminal", {"output": "ok"}, command="pytest")),
    ):
        ping = timed(lambda _: wire.exchange(connection, b"mcp", b"", PING), range(ROUNDS))
        times = timed(lambda call, event=event: hermes.fire(event, **call), inputs)
        show_times(f"  {label} (target 1)", times, floor=ping, peer=theirs)
    show_times("  prompt recall", timed(prompt, [corpus.question(number % size) for number in range(200)]))
    connection.close()
    assert project.call("hosts.health")[0]["dropped"] == 0
