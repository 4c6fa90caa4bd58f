"""Every host gets the same memory, each in its own words."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowld.errors import Refused
from knowld.hosts.profiles import PROFILES
from knowld.sessions.events import Read, Write
from tests.dialects import DIALECTS, Session
from tests.harness import Mcp
from tests.payloads import captured

RULE = "Never deploy on a Friday"
ANSWER = "The staging database listens on port 6543"
ABOUT_FILE = "Rounding here is half-even because the auditors require it"
CAPTURED = ("hermes", "gemini", "copilot", "opencode", "cline", "openhands")
CALC = "/home/dev/app/src/calc.py"
with_hooks = pytest.mark.parametrize("host", [name for name, profile in PROFILES.items() if profile.hooks])


def event_name(host, case):
    return max((name for name in PROFILES[host].hooks if case.startswith(name)), key=len)


def fleet(project):
    return [row for row in project.call("sessions.fleet") if row["project"] == str(project.path)]


@with_hooks
def test_the_contract(project, host):
    project.call("project.set_setting", key="impact.gate", value="enforce")
    project.call("project.set_setting", key="capture.nudge", value="enforce")
    project.store(RULE, category="constraint")
    for name in ("money.py", "tax.py"):
        (project.path / name).write_text("def total(prices):\n    return sum(prices)\n")
    session = Session(host, project)
    session.prompt("Hello")
    session.shell("true")
    assert RULE in session.heard

    project.store(ANSWER)
    project.store(ABOUT_FILE, affectedPaths=["money.py"])
    session.prompt("Which port does the staging database listen on?")
    session.shell("true")
    assert ANSWER in session.heard and ABOUT_FILE not in session.heard
    session.read("money.py")
    session.shell("cat tax.py")
    session.prompt("Go on")
    assert [session.heard.count(text) for text in (RULE, ANSWER, ABOUT_FILE)] == [1, 1, 1]

    for name in ("money.py", "tax.py"):
        (project.path / name).write_text("def total(prices, currency):\n    return sum(prices)\n")
        assert name in session.write(name, "x = 1")
        session.read(name)
        assert session.write(name, "x = 1") is None

    held = [reason for _ in range(4) if (reason := session.stop())]
    assert ["knowl_store" in reason for reason in held] == ([True] if session.dialect.held else [])
    [row] = fleet(project)
    assert (row["host"], row["session"], row["state"]) == (host, session.id, "idle")
    assert row["files"] == ["tax.py", "money.py"]


@with_hooks
def test_garbage_gets_the_neutral_answer(project, host):
    project.store(RULE, category="constraint")
    _, prompt, before, _, _ = DIALECTS[host].events.format("write_code", "").split()
    for event, garbage in [(prompt, "{}"), (prompt, "[1"), (before, ""), (before, '{"toolCall": 3}')]:
        done = project.hook(host, event, garbage)
        assert (done.returncode, done.stdout) == (0, "")


@with_hooks
@settings(max_examples=30)
@given(data=st.data())
def test_a_field_of_the_wrong_type_never_crashes_a_profile(host, data):
    dialect = DIALECTS[host]
    tool = data.draw(st.sampled_from([dialect.read("a"), dialect.shell("a"), dialect.write("a", "b")]))

    def spoil(node):
        if data.draw(st.integers(0, 7)) == 0:
            return data.draw(st.sampled_from([None, 7, "x", [], [None], {}]))
        return {key: spoil(value) for key, value in node.items()} if isinstance(node, dict) else node

    fields = dialect.session("one", "/app") | dialect.prompt("hi") | dialect.call(*tool, "1")
    payload = {key: spoil(value) for key, value in fields.items()}
    for name in PROFILES[host].hooks:
        try:
            PROFILES[host].event(name, payload, "/app")
        except Refused as error:
            assert "the payload has no" in str(error)


@pytest.mark.parametrize("host", CAPTURED)
def test_every_captured_payload_is_handled(project, host):
    def dropped():
        return sum(row["dropped"] for row in project.call("hosts.health") if row["host"] == host)

    project.store(RULE, category="constraint")
    before, payloads = dropped(), captured(host, project.path)
    answers = [
        project.hook(host, event_name(host, case), json.dumps(each)) for case, each in payloads.items()
    ]
    assert any(RULE in answer.stdout for answer in answers)
    assert dropped() == before


@pytest.mark.parametrize(
    ("host", "case", "expected"),
    [
        ("hermes", "transform_tool_result.read_file.error", {"failed": True}),
        ("hermes", "transform_tool_result.patch", {"writes": [Write(CALC, "b + a")]}),
        ("hermes", "pre_tool_call.patch.v4a", {"writes": [Write("src/new.py", "x = 2")]}),
        (
            "hermes",
            "subagent_start",
            {"session": "20270102_144251_6248e9", "agent": "20270102_144303_304178"},
        ),
        ("hermes", "on_session_start", {"can_tell": False}),
        ("gemini", "BeforeAgent", {"prompt": "Fix the add function"}),
        ("gemini", "AfterAgent.continued", {"can_refuse": False}),
        ("gemini", "BeforeTool.replace", {"writes": [Write("src/calc.py", "b + a")]}),
        ("copilot", "postToolUseFailure.view", {"failed": True}),
        ("copilot", "PostToolUse.Edit", {"writes": [Write(CALC, "b + a")]}),
        ("copilot", "postToolUse.view.subagent", {"session": "3f984978-98e9-48e0-8300-c2d5dd6395c7"}),
        ("copilot", "userPromptSubmitted.subagent", {"prompt": ""}),
        ("opencode", "session.created.subagent", {"kind": "subagent_start"}),
        ("opencode", "tool.execute.after.read", {"reads": [Read(CALC)]}),
        ("cline", "PostToolUse.read_files", {"reads": [Read(CALC)]}),
        ("cline", "beforeTool.run_commands", {"commands": ["ls missing"]}),
        ("cline", "UserPromptSubmit", {"prompt": ""}),
        ("openhands", "PostToolUse.file_editor.view", {"reads": [Read(CALC)], "writes": [], "commands": []}),
        ("openhands", "SessionStart", {"can_tell": False}),
    ],
)
def test_a_captured_payload_becomes_the_right_event(host, case, expected):
    event = PROFILES[host].event(event_name(host, case), captured(host)[case], "/home/dev/app")
    assert {key: getattr(event if hasattr(event, key) else event.tool, key) for key in expected} == expected


@pytest.mark.parametrize("claudes_first", [True, False])
@pytest.mark.parametrize(("host", "sign"), [("copilot", "COPILOT_CLI"), ("cursor", "CURSOR_VERSION")])
def test_an_event_that_also_comes_through_claudes_file_counts_once(project, host, sign, claudes_first):
    def received():
        return {row["host"]: row["received"] for row in project.call("hosts.health")}

    project.store(RULE, category="constraint")
    session, before = f"{host} {claudes_first}", received()
    dialect = DIALECTS[host]
    own = dialect.session(session, str(project.path)) | dialect.call(*dialect.shell("ls"), "1")
    borrowed = (
        own
        if host == "cursor"
        else {"session_id": session, **DIALECTS["claude"].call("Bash", {"command": "ls"}, "")}
    )
    deliveries = [(host, "postToolUse", own), ("claude", "PostToolUse", borrowed)]
    first, second = (
        project.hook(*each, env={sign: "1"}).stdout for each in deliveries[:: -1 if claudes_first else 1]
    )
    assert RULE in json.loads(first)[dialect.told] and second == ""
    assert received() == before | {host: before.get(host, 0) + 1}
    assert [row["host"] for row in fleet(project)] == [host]


def test_claude_started_from_copilots_shell_is_still_claude(project):
    env = {"COPILOT_CLI": "1", "CLAUDE_CODE_SESSION_ID": "inner"}
    project.hook("claude", "SessionStart", {"session_id": "inner"}, env=env)
    assert [row["host"] for row in fleet(project)] == ["claude"]


@pytest.mark.parametrize(
    ("host", "call"),
    [
        ("antigravity", lambda sent: ("call_mcp_tool", {"ToolName": "knowl_store", "Arguments": sent})),
        (
            "windsurf",
            lambda sent: ("mcp_tool_use", {"mcp_tool_name": "knowl_store", "mcp_tool_arguments": sent}),
        ),
        ("cursor", lambda sent: ("MCP:knowl_store", sent)),
    ],
)
def test_one_server_for_all_windows_stores_in_the_callers_project(shared_machine, project, host, call):
    windows = {project: {"content": RULE}, shared_machine.project(): {"content": ANSWER}}
    server = shared_machine.project().mcp(env={"KNOWL_HOST": host})
    for folder, arguments in windows.items():
        session, (name, sent) = Session(host, folder), call(arguments)
        session.send(session.before.format(name), session.dialect.call(name, sent, "1"))
    for folder, arguments in windows.items():
        stored = server.call("knowl_store", **arguments)
        assert folder.show(stored["id"])["namespace"] == "project"


def test_antigravity_without_the_prompt_in_its_payload_reads_the_transcript(tmp_path):
    steps = [("USER_INPUT", "old"), ("USER_INPUT", "<USER_REQUEST>\nWhich port?\n</USER_REQUEST>x"), ("", "")]
    transcript = tmp_path / "transcript.jsonl"
    transcript.write_text("".join(json.dumps({"type": kind, "content": text}) + "\n" for kind, text in steps))
    payload = {"conversationId": "one", "transcriptPath": str(transcript)}
    events = [
        PROFILES["antigravity"].event("PreInvocation", payload | {"invocationNum": n}, "/") for n in (0, 1)
    ]
    assert [event.prompt for event in events] == ["Which port?", ""]


def test_antigravity_has_matcher_groups_only_on_tool_events(machine):
    project = machine.project()
    servers = [machine.home / ".gemini" / each / "mcp_config.json" for each in ("config", "antigravity")]
    servers[0].parent.mkdir(parents=True)
    servers[0].touch()
    project.cli("init", "antigravity")
    hooks = json.loads((project.path / ".agents/hooks.json").read_text())["knowl"]
    assert {name for name, [entry] in hooks.items() if "command" in entry} == {"PreInvocation", "Stop"}
    assert re.fullmatch(hooks["PreToolUse"][0]["matcher"], "multi_replace_file_content")
    assert all("knowl" in json.loads(path.read_text())["mcpServers"] for path in servers)
    assert (
        machine.project().cli("uninstall")["hosts"] == []
    )  # the servers alone are no other project's wiring


def test_claude_desktop_serves_the_project_that_wired_it(machine):
    project = machine.project()
    project.store(RULE)
    [settings] = project.cli("init", "claude-desktop")["hosts"][0]["changed"]
    server = json.loads(Path(settings).read_text())["mcpServers"]["knowl"]
    machine.bridges.append(desktop := Mcp([server["command"], *server["args"]], "/", {}))
    assert desktop.call("knowl_query", query="deploy Friday")[0]["content"] == RULE
    assert machine.project().cli("uninstall")["hosts"] == []
