"""Both transports through real processes: they answer alike, fail open, and count what they lose."""

import json
import os
import signal
import subprocess

import pytest

from tests.harness import ToolError, wait_until
from tests.payloads import captured, tool_hook_call

RULE = "Never deploy on a Friday"
START = {"session_id": "one", "source": "startup"}


def health(project, host="claude"):
    return next(row for row in project.call("hosts.health") if row["host"] == host)


def start_over_mcp(project):
    return {"host": "codex", "event": "SessionStart", "scope": "project", "cwd": str(project.path), **START}


def is_neutral(done):
    return (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("transport", ["mcp", "command"])
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_every_captured_payload_is_handled(machine, host, transport):
    project = machine.project()
    project.store(RULE, category="constraint")
    bridge, answers = project.mcp(), {}
    payloads = captured(host, project.path)
    for case, payload in sorted(payloads.items(), key=lambda pair: pair[0] != "SessionStart.startup"):
        os.makedirs(payload["cwd"], exist_ok=True)
        if transport == "mcp" and (call := tool_hook_call(host, payload)):
            result = bridge.request("tools/call", name="knowl_hook", arguments=call[0], _meta=call[1])[
                "result"
            ]
            assert not result.get("isError")
            answers[case] = "".join(block["text"] for block in result["content"])
        else:
            answers[case] = project.hook(host, payload["hook_event_name"], payload).stdout
    for case, answer in answers.items():
        if answer and not case.startswith("Stop"):
            assert json.loads(answer)["hookSpecificOutput"]["hookEventName"] == case.split(".")[0]
    assert RULE in answers["SessionStart.startup"] and RULE in answers["SessionStart.compact"]
    counted = health(project, host)
    assert (counted["received"], counted["dropped"]) == (
        len(payloads.keys() - {"SubagentStop.compaction"}),
        0,
    )
    assert 0 < counted["p50Ms"] <= counted["p95Ms"]


def test_garbage_is_dropped_and_counted_and_the_next_card_says_so(machine):
    project = machine.project()
    project.store(RULE, category="constraint")
    garbage = ["", "{", "[]", "null", "\0", "[" * 100_000, "{}", '{"session_id": 7}', "x" * (17 << 20)]
    for payload in garbage:
        assert is_neutral(project.hook("claude", "PreToolUse", payload))
    machine.stop(signal.SIGKILL)
    counted = health(project)
    assert (counted["received"], counted["dropped"], counted["failing"]) == (0, len(garbage), True)
    assert "knowlctl" in counted["remedy"]
    assert "9 events were dropped" in project.hook("claude", "SessionStart", START).stdout
    assert "dropped" not in project.hook("claude", "SessionStart", START | {"session_id": "two"}).stdout
    assert not health(project)["failing"]


def test_a_hung_daemon_gives_the_neutral_answer_on_both_transports(machine):
    project = machine.project()
    project.store(RULE, category="constraint")
    bridge, daemon = project.mcp(), machine.pid
    os.kill(daemon, signal.SIGSTOP)
    try:
        assert is_neutral(project.hook("claude", "SessionStart", START))
        assert bridge.texts("knowl_hook", **start_over_mcp(project)) == []
    finally:
        os.kill(daemon, signal.SIGCONT)
    assert [health(project, host)["dropped"] for host in ("claude", "codex")] == [1, 1]
    assert RULE in bridge.texts("knowl_hook", **start_over_mcp(project) | {"session_id": "two"})[0]
    assert machine.pid == daemon


def test_a_daemon_that_dies_in_the_middle_of_an_event_is_replaced(machine):
    project = machine.project()
    project.store(RULE, category="constraint")
    bridge, daemon = project.mcp(), machine.pid
    os.kill(daemon, signal.SIGSTOP)
    params = {"name": "knowl_hook", "arguments": start_over_mcp(project)}
    bridge.send(json.dumps({"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": params}).encode())
    os.kill(daemon, signal.SIGKILL)
    assert not bridge.receive()["result"].get("isError")
    wait_until(lambda: machine.pid)
    assert RULE in bridge.texts("knowl_hook", **start_over_mcp(project) | {"session_id": "two"})[0]


def test_a_daemon_that_cannot_start_gives_the_neutral_answer(machine):
    project = machine.project()
    machine.stop()
    lock = machine.knowl_home / "run/daemon.lock"
    lock.unlink()
    lock.mkdir()
    assert is_neutral(project.hook("claude", "SessionStart", START))
    lock.rmdir()
    assert "daemon status" in health(project)["remedy"]


def test_a_damaged_project_fails_open_and_is_counted(machine):
    project = machine.project()
    machine.stop()
    (project.path / ".knowl/knowl.db").write_text("not a database" * 100)
    machine.start()
    assert is_neutral(project.hook("claude", "SessionStart", START))
    assert "knowlctl status" in health(project)["remedy"]


def test_the_tool_refuses_under_the_command_transport_and_says_so_on_stderr(machine):
    project = machine.project()
    project.store(RULE, category="constraint")
    project.call("project.set_setting", key="hooks.transport", value="command")
    with pytest.raises(ToolError, match="knowlctl init codex"):
        project.mcp().texts("knowl_hook", **start_over_mcp(project))
    params = {"name": "knowl_hook", "arguments": start_over_mcp(project)}
    bridge = subprocess.run(
        [project.machine.knowl_home / "bin/knowl-mcp"],
        input=json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}),
        cwd=project.path,
        env=project.machine.env,
        capture_output=True,
        text=True,
    )
    assert "hooks.transport is command" in bridge.stderr


def test_a_variable_turns_the_hooks_off_for_one_run(project):
    project.store(RULE, category="constraint")
    off = {"KNOWL_DISABLED": "1"}
    assert is_neutral(project.hook("claude", "SessionStart", START, env=off))
    assert project.mcp(env=off).texts("knowl_hook", **start_over_mcp(project)) == []
    assert RULE in project.hook("claude", "SessionStart", START).stdout


def test_an_unknown_host_is_named_without_breaking_it(project):
    done = project.hook("clod", "SessionStart", START)
    assert is_neutral(done) and "not a known host" in done.stderr
