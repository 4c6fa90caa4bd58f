"""The Hermes plugin on a real daemon: what only newer Hermes has, and what goes wrong."""

import json
import os
import shutil
import signal

import pytest

from knowld.hosts.documents import read_settings
from tests.hermes_host import NewerHermes

RULE = "Never deploy on a Friday"
ANSWER = "The staging database listens on port 6543"
READ = {"tool_name": "read_file", "args": {"path": "a.py"}, "tool_call_id": "1"}


@pytest.fixture
def app(machine):
    project = machine.project()
    project.store(RULE, category="constraint")
    return project


@pytest.fixture
def hermes(app):
    with NewerHermes(app) as host:
        yield host


def turn(hermes, text="Hello", history=(), **fields):
    answer = hermes.fire("pre_llm_call", user_message=text, conversation_history=history, **fields)
    return (answer or {}).get("context", "")


def test_init_keeps_comments_and_removes_the_old_shell_hooks(machine, app):
    settings = machine.home / ".hermes/config.yaml"
    settings.parent.mkdir()
    settings.write_text(
        "model: big  # mine\nhooks:\n  pre_llm_call:\n    - command: knowl agent-hook hermes pre_llm_call\n"
        "    - command: lint\nplugins:\n  enabled: [other]\n  disabled: []\n"
    )
    app.cli("init", "--global")
    wired = read_settings(settings)
    assert "big  # mine" in settings.read_text()
    assert wired["hooks"] == {"pre_llm_call": [{"command": "lint"}]}
    assert wired["plugins"]["enabled"] == ["other", "knowl"] and "cwd" not in wired["mcp_servers"]["knowl"]
    assert read_settings(settings.parent / "plugins/knowl/plugin.yaml")["kind"] == "standalone"


def test_the_rules_ride_in_the_system_prompt_once(hermes):
    hermes.load("_hermes_user_memory.knowl__source_1")
    assert "knowl_store" in hermes.sections["knowl.rules"] and hermes.provider.system_prompt_block() == ""
    card = turn(hermes, is_first_turn=True)
    assert RULE in card and hermes.sections["knowl.rules"] not in card


def test_the_provider_delivers_recall_in_place_of_the_hook(hermes, app):
    hooks = dict(hermes.hooks)
    hermes.load("_hermes_user_memory.knowl__source_1")
    assert hermes.hooks == hooks
    provider = hermes.provider
    provider.initialize("one", platform="cli")
    assert RULE in turn(hermes, "hi")  # Hermes skips `prefetch` for a greeting
    app.store(ANSWER)
    question = "Which port does the staging database listen on?"
    assert turn(hermes, question) == ""
    hermes.folder = "/"  # as on the thread that prefetches
    assert ANSWER in provider.prefetch(question, session_id="")
    assert provider.recall_status()[:2] == ("Knowl", 1)
    assert provider.prefetch(question) == "" and provider.recall_status() is None
    provider.on_pre_compress([])
    assert app.call("sessions.fleet")[0]["checkpointAt"]
    provider.on_session_switch("two", parent_session_id="one", reason="compression")
    assert RULE in provider.prefetch("Carry on")


def test_the_card_skips_a_background_review_and_comes_again_after_compaction(hermes):
    assert turn(hermes, "Review the conversation above and update the skills", turn_id="review") == ""
    assert hermes.fire("transform_tool_result", **READ, result="{}", turn_id="review") is None
    compacted = [{"content": "[CONTEXT COMPACTION] They said hello."}]
    told = [RULE in turn(hermes, history=history) for history in ([], [], compacted, compacted)]
    assert told == [True, False, True, False]


def test_the_tools_follow_their_session_and_report_errors(machine, hermes, app):
    turn(hermes)
    hermes.folder = machine.project().path
    query = hermes.tools["knowl_query"]
    assert "limit" in query.schema["parameters"]["properties"]
    assert json.loads(query.call({"query": "deploy Friday"}, session_id="one"))[0]["content"] == RULE
    assert RULE not in query.call({"query": "deploy Friday"}, session_id="two")
    assert "content" in json.loads(hermes.tools["knowl_store"].call({}, session_id="one"))["error"]


def test_it_restarts_the_daemon_and_never_raises(machine, hermes, app):
    machine.stop(signal.SIGKILL)
    assert RULE in turn(hermes, "half a pair \ud83d")
    assert all(hook(session_id=None, args=3) is None for hook in hermes.hooks.values())
    os.kill(pid := machine.pid, signal.SIGSTOP)
    try:
        assert hermes.fire("pre_tool_call", **READ) is None
    finally:
        os.kill(pid, signal.SIGCONT)
    assert app.call("hosts.health")[0]["dropped"]
    machine.stop()
    shutil.rmtree(machine.knowl_home / "bin")
    assert turn(hermes) == ""
    assert "doctor" in json.loads(hermes.tools["knowl_query"].call({"query": "x"}))["error"]


def test_init_says_when_hermes_has_the_plugin_disabled(machine, app):
    (machine.home / ".hermes").mkdir()
    (machine.home / ".hermes/config.yaml").write_text("plugins:\n  disabled: [knowl]\n")
    assert "hermes plugins enable knowl" in app.run("init", "hermes").stdout
