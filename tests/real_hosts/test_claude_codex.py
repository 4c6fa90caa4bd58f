"""What reaches the model when the real Claude Code and Codex run, wired by `knowlctl init`."""

import os
import signal
from unittest import mock

import pytest

from knowld.hosts import wiring
from knowld.hosts.plan import Site
from tests.real_hosts.runners import ClaudeCode, Codex

RULE = "Never deploy on a Friday"
ANSWER = "The staging database listens on port 6543"
QUESTION = "Which port does the staging database listen on?"
ABOUT_FILE = "Rounding here is half-even because the auditors require it"

both_hosts = pytest.mark.parametrize("runner", [ClaudeCode, Codex])
both_transports = pytest.mark.parametrize("transport", ["mcp", "command"])


@pytest.fixture
def app(machine):
    project = machine.project()
    (project.path / "money.py").write_text("def total(prices):\n    return sum(prices)\n")
    return project


@pytest.fixture
def wired(machine, app, model):
    def wire(runner, transport="mcp", scopes=((),)):
        host = runner(model, app.path, machine.home, machine.knowl_home)
        app.call("project.set_setting", key="hooks.transport", value=transport, machineWide=True)
        for flags in scopes:
            app.cli("init", host.name, *flags)
        host.approve()
        return host

    return wire


def crowd_the_start_card(app):
    """So that what was stored before can only arrive by recall."""
    for number in range(40):
        app.store(f"Palette swatch{number} is used on poster{number} of the lobby mural, in gallery{number}")


def counts(app):
    [row] = app.call("hosts.health")
    return row["received"], row["dropped"]


def times_told(request, *texts):
    return [request.count(text) for text in texts]


@both_transports
@both_hosts
def test_each_card_reaches_the_model_once(wired, app, runner, transport):
    host = wired(runner, transport)
    rule = app.store(RULE, category="constraint")
    app.store(ANSWER)
    app.store(ABOUT_FILE, affectedPaths=["money.py"])
    crowd_the_start_card(app)

    def change_the_rule():
        app.call("knowledge.update", id=rule, content="Deploys are frozen until the audit ends")

    steps = [host.read("money.py"), host.shell("true", first=change_the_rule), host.read("money.py")]
    first, after_read, after_change, last = host.run(QUESTION, *steps)
    assert RULE in first and ANSWER in first
    assert ABOUT_FILE not in first and ABOUT_FILE in after_read
    assert "frozen" not in after_read and "frozen" in after_change
    told = (RULE, ANSWER, ABOUT_FILE, "frozen")
    assert times_told(last, *told) == times_told(after_change, *told)
    assert counts(app)[1] == 0


@both_transports
@both_hosts
def test_the_start_card_returns_after_compaction(wired, app, runner, transport):
    host = wired(runner, transport)
    app.store(RULE, category="constraint")
    [request] = host.compacted_requests()
    assert "summary" in request.lower() and request.count(RULE) == 1


@both_transports
@both_hosts
def test_a_subagent_gets_a_card_and_a_fork_keeps_its_parents(wired, app, model, runner, transport):
    host = wired(runner, transport)
    app.store(RULE, category="constraint")
    for marker, fork in (("helper", False), ("twin", True)):
        host.run("Split the work", *host.delegate(marker, fork=fork), **{marker: [host.shell("true")]})
        assert ("Split the work" in model.requests[marker][0]) is fork
        assert [request.count(RULE) for request in model.requests[marker]] == [1, 1]


@both_transports
@both_hosts
def test_a_stop_after_much_work_is_held_once_to_ask_for_what_was_learned(wired, app, runner, transport):
    host = wired(runner, transport)
    app.cli("config", "set", "capture.nudge", "enforce")
    requests = host.run("Hello", host.create("new.py"), *(host.shell(f"true {n}") for n in range(11)))
    assert ["stored nothing" in request for request in requests] == [False] * 13 + [True]


@both_hosts
def test_what_an_agent_stores_reaches_the_next_session(wired, runner):
    host = wired(runner)
    host.sandbox = "workspace-write"  # Codex's default, under which it asks before some MCP calls
    store = host.memory("knowl_store", category="decision", title="Queue", content="Jobs run on Sidekiq")
    before, after = host.run("Remember our queue", store)
    assert "Sidekiq" not in before and r"outcome\":\"stored" in after
    assert "knowl_hook" not in after
    [next_session] = host.run("Hello")
    assert "Jobs run on Sidekiq" in next_session


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_codex_hooks_survive_a_daemon_restart(wired, machine, app, how):
    host = wired(Codex)
    app.store(ABOUT_FILE, affectedPaths=["money.py"])
    crowd_the_start_card(app)
    old_daemon = machine.pid
    *_, before, after = host.run("Hello", host.read("money.py", first=lambda: machine.stop(how)))
    assert ABOUT_FILE not in before and ABOUT_FILE in after
    assert machine.pid != old_daemon
    assert counts(app) == (6, 0)


@both_transports
@both_hosts
@pytest.mark.parametrize("scopes", [[["--global"]], [["--global"], []]], ids=["machine", "and project"])
def test_each_event_is_handled_once_however_it_is_wired(wired, app, runner, transport, scopes):
    host = wired(runner, transport, scopes)
    app.store(RULE, category="constraint")
    assert host.run("Hello", host.shell("true"))[-1].count(RULE) == 1
    assert counts(app) == (6, 0)  # start, prompt, before, after, stop, end


@both_transports
@both_hosts
def test_the_host_works_on_when_the_launchers_are_deleted(wired, machine, app, runner, transport):
    host = wired(runner, transport)
    for launcher in (machine.knowl_home / "bin").iterdir():
        launcher.unlink()
    host.run("Add a file", host.create("new.py"))
    assert (app.path / "new.py").exists()


@both_hosts
@pytest.mark.parametrize("own_home", [False, True])
def test_a_host_started_in_a_subfolder_finds_the_knowl_home(new_machine, tmp_path, model, runner, own_home):
    machine = new_machine(knowl_home=tmp_path / "Zoë's home" if own_home else None)
    app = machine.project("my app")
    app.store(RULE, category="constraint")
    host = runner(model, app.path, machine.home, machine.knowl_home)
    if not own_home:
        del host.env["KNOWL_HOME"]
    app.cli("init", host.name)
    host.approve()
    host.project = (app / "src").path
    assert RULE in host.run("Hello")[0]
    assert counts(app) == (4, 0)


def test_the_next_card_says_so_when_claude_ran_without_the_server(wired, app):
    host = wired(ClaudeCode)
    host.execute(*host.command("/cost"))  # a session with no turn has lost nothing
    assert counts(app)[1] == 0
    (app.path / ".claude/settings.json").write_text('{"disabledMcpjsonServers": ["knowl"]}')
    assert "capture stopped" not in host.run("Hello")[0]
    assert "capture stopped" in host.run("Hello")[0]
    assert "approve" in app.call("hosts.health")[0]["remedy"]


def test_check_follows_codexs_two_approvals(machine, app, model):
    host = Codex(model, app.path, machine.home, machine.knowl_home)
    app.cli("init", "codex")

    def remedies():
        with mock.patch.dict(os.environ, host.env, clear=True):
            return " ".join(
                fault.remedy for fault in wiring.check("codex", Site(machine.knowl_home, app.path))
            )

    assert "trust the folder" in remedies()
    host.trust_folder()
    assert "approve the hooks" in remedies()
    host.approve_hooks()
    app.cli("init", "codex")
    assert remedies() == ""
