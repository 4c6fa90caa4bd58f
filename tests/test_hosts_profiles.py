"""Claude Code's and Codex's payloads become the right event, the same on both transports."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowld.errors import Refused
from knowld.hosts.profiles import PROFILES
from knowld.hosts.twins import Twins
from knowld.sessions.events import Event, Read, Write
from tests.payloads import captured, tool_hook_call

CAPTURED = {host: captured(host) for host in ("claude", "codex")}
A_PY = "/home/dev/app/src/a.py"


def event_of(host, case, **changes):
    payload = CAPTURED[host][case] | changes
    return PROFILES[host].event(payload["hook_event_name"], payload, "/elsewhere")


@pytest.mark.parametrize("host", CAPTURED)
def test_both_transports_give_the_same_event(host):
    compared = set()
    for case, payload in CAPTURED[host].items():
        if call := tool_hook_call(host, payload):
            arguments, meta = call
            over_mcp = PROFILES[host].event(arguments["event"], arguments | {"_meta": meta}, "/elsewhere")
            assert over_mcp == event_of(host, case), case
            compared.add(arguments["event"])
    shim_only = {"claude": {"SessionStart", "SessionEnd"}, "codex": {"SessionEnd"}}
    assert set(PROFILES[host].hooks) - compared == shim_only[host]


@pytest.mark.parametrize("host", CAPTURED)
def test_no_template_carries_a_tools_output(host):
    for payload in CAPTURED[host].values():
        if "tool_response" in payload and payload["tool_name"] in ("Read", "Bash"):
            assert "line3 = 3" not in json.dumps(tool_hook_call(host, payload))


@pytest.mark.parametrize(
    ("host", "case", "expected"),
    [
        ("claude", "SessionStart.startup", {"kind": "start", "can_tell": True, "cwd": "/home/dev/app"}),
        ("claude", "SessionStart.compact", {"compacted": True, "resumed": False}),
        ("claude", "SessionStart.resume", {"compacted": False, "resumed": True}),
        ("claude", "UserPromptSubmit", {"prompt": "[[main]]"}),
        ("claude", "UserPromptSubmit.task-notification", {"kind": "prompt", "prompt": ""}),
        ("claude", "SubagentStart.agent-fork", {"fork": True, "agent": "aeb28fb119f9fb64c"}),
        ("claude", "SubagentStart.agent-general-purpose", {"fork": False, "can_tell": True}),
        ("claude", "Stop", {"can_refuse": True, "can_tell": False}),
        ("claude", "Stop.continued", {"can_refuse": False}),
        ("claude", "PostToolUse.Read", {"reads": [Read(A_PY)]}),
        ("claude", "PostToolUse.Read.offset-limit", {"reads": [Read(A_PY, 3, 6)]}),
        ("claude", "PostToolUseFailure.Read", {"failed": True}),
        ("claude", "PreToolUse.Edit", {"writes": [Write(A_PY, "line2 = 22")], "can_refuse": True}),
        ("claude", "PostToolUse.Bash.cat", {"commands": ["cat src/a.py"], "output_withheld": False}),
        ("claude", "PostToolUse.Bash.background", {"output_withheld": True}),
        ("claude", "PreToolUse.knowl_store", {"memory_tool": "knowl_store"}),
        ("codex", "SessionStart.fork", {"fork": True}),
        ("codex", "UserPromptSubmit", {"prompt": "[[main]]", "agent": ""}),
        ("codex", "UserPromptSubmit.agent-default", {"prompt": ""}),
        ("codex", "PostToolUse.Bash.workdir", {"commands": ["cat a.py"], "cwd": "/home/dev/app/src"}),
        ("codex", "PostToolUse.knowl_query", {"memory_tool": "knowl_query"}),
        (
            "codex",
            "PreToolUse.apply_patch",
            {"writes": [Write("src/a.py", "line2 = 22"), Write("src/b.py", "b = 1")], "commands": []},
        ),
    ],
)
def test_a_payload_becomes_its_event(host, case, expected):
    event = event_of(host, case)
    facts = msgspec.structs.asdict(event) | (msgspec.structs.asdict(event.tool) if event.tool else {})
    assert {name: facts[name] for name in expected} == expected


def test_the_subagent_that_compaction_stops_is_ignored():
    assert event_of("claude", "SubagentStop.compaction") is None


def test_a_read_that_the_host_cut_short_covers_only_the_lines_shown():
    response = {"file": {"startLine": 1, "numLines": 2000, "totalLines": 9000}}
    assert event_of("claude", "PostToolUse.Read", tool_response=response).tool.reads == [Read(A_PY, 1, 2000)]


@pytest.mark.parametrize("tool", ["Bash", "shell", "shell_command"])
@pytest.mark.parametrize("command", ["cat 'a b'", ["bash", "-lc", "cat 'a b'"], ["cat", "a b"]])
def test_codex_shell_has_three_names(tool, command):
    event = event_of("codex", "PostToolUse.Bash", tool_name=tool, tool_input={"command": command})
    assert event.tool.commands == ["cat 'a b'"]


@pytest.mark.parametrize(("first_line", "fork"), [('{"payload":{"forked_from_id":"a"}}', True), ("{", False)])
def test_a_codex_fork_is_known_by_its_transcript(tmp_path, first_line, fork):
    (transcript := tmp_path / "rollout.jsonl").write_text(f"{first_line}\n{{}}\n")
    assert event_of("codex", "SubagentStart.agent-default", transcript_path=str(transcript)).fork is fork


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["command", "file_path", "offset", "limit", "file"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.sampled_from([(host, case) for host in CAPTURED for case in CAPTURED[host]]), st.data())
def test_a_field_of_the_wrong_type_never_reaches_the_engine(which, data):
    host, case = which
    field = data.draw(st.sampled_from(sorted(CAPTURED[host][case].keys() - {"hook_event_name"})))
    try:
        event = event_of(host, case, **{field: data.draw(JUNK)})
    except Refused:
        assert field == "session_id"
    else:
        assert msgspec.json.decode(msgspec.json.encode(event), type=Event | None) == event


@pytest.mark.parametrize(
    ("wirings", "handled"), [("pp", "yy"), ("pm", "yn"), ("pmmp", "ynyn"), ("pmpm", "ynyn"), ("pmc", "ynn")]
)
def test_an_event_counts_once_however_many_wirings_deliver_it(wirings, handled):
    twins, event = Twins(), event_of("claude", "Stop")
    assert "".join("n" if twins.is_second(event, wiring) else "y" for wiring in wirings) == handled
