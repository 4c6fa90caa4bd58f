"""What reaches the model when the real Hermes, Gemini CLI, Copilot, OpenCode and Cline run."""

import json

import pytest

from tests.real_hosts.model import Step
from tests.real_hosts.more_runners import Cline, Copilot, Gemini, Hermes, HermesAsProvider, OpenCode
from tests.real_hosts.test_claude_codex import ABOUT_FILE, ANSWER, QUESTION, RULE, crowd_the_start_card

BEFORE = "def total(prices):\n    return sum(prices)\n"
AFTER = "def total(prices, currency):\n    return sum(prices)\n"
LEARNED = "Invoices are numbered without gaps"


@pytest.fixture
def app(machine):
    project = machine.project()
    (project.path / "money.py").write_text(BEFORE)
    return project


@pytest.fixture
def wired(machine, app, model):
    def wire(runner, *flags):
        host = runner(model, app.path, machine.home, machine.knowl_home)
        app.cli("init", host.name, *flags)
        return host

    return wire


def health(app):
    return {row["host"]: row["dropped"] for row in app.call("hosts.health")}


@pytest.mark.parametrize("runner", [Hermes, HermesAsProvider, Gemini, Copilot, OpenCode, Cline])
def test_cards_tools_and_the_gate_from_a_stopped_daemon(machine, wired, app, runner):
    host = wired(runner)
    app.call("project.set_setting", key="impact.gate", value="enforce")
    app.store(RULE, category="constraint")
    app.store(ANSWER)
    app.store(ABOUT_FILE, affectedPaths=["money.py"])
    crowd_the_start_card(app)
    machine.stop()
    del host.env["KNOWL_HOME"]  # as most users have it

    call = "from money import total\n\ntotal([1])\n"
    first, after_read, refused, *_, last = host.run(
        QUESTION,
        host.read("money.py"),
        host.create("early.py", call, first=lambda: (app.path / "money.py").write_text(AFTER)),
        host.shell("cat money.py"),
        host.create("late.py", call),
        host.memory("knowl_store", content=LEARNED),
    )
    assert RULE in first and ANSWER in first
    assert ABOUT_FILE not in first and ABOUT_FILE in after_read
    assert "currency" in refused
    assert not (app.path / "early.py").exists() and (app.path / "late.py").exists()
    assert [last.count(text) for text in (RULE, ANSWER, ABOUT_FILE)] == [1, 1, 1]
    assert app.query(LEARNED)[0]["content"] == LEARNED
    assert health(app) == {host.name: 0}


@pytest.mark.parametrize("runner", [Gemini, Copilot, OpenCode, Cline])
def test_the_machines_wiring_works_and_beside_a_projects_tells_once(wired, app, runner):
    host = wired(runner, "--global")
    app.store(RULE, category="constraint")
    assert host.run("Hello", host.memory("knowl_store", content=LEARNED))[-1].count(RULE) == 1
    assert app.query(LEARNED)[0]["namespace"] == "project"
    app.cli("init", host.name)
    assert host.run("Hello", host.read("money.py"))[-1].count(RULE) == 1


@pytest.mark.parametrize("runner", [Hermes, Copilot, OpenCode])
def test_a_subagent_gets_its_own_card(wired, app, model, runner):
    host = wired(runner)
    app.store(RULE, category="constraint")
    wait = Step(first=lambda: model.wait_until_done("child"))
    host.run("Hello", host.delegate("child"), wait, child=[host.read("money.py")])
    assert model.requests["child"][-1].count(RULE) == 1


@pytest.mark.parametrize("runner", [Hermes, Gemini, Copilot])
def test_the_nudge_holds_the_stop(wired, app, runner):
    host = wired(runner)
    app.call("project.set_setting", key="capture.nudge", value="enforce")
    work = [host.create(f"note{number}.txt", "x") for number in range(12)]
    requests = host.run("Hello", *work)  # the last may be Hermes' own background review
    assert requests[len(work) + 1].count("stored nothing") == 1


@pytest.mark.parametrize("transport", ["mcp", "command"])
def test_copilot_running_claudes_hooks_too_counts_as_copilot(wired, app, transport):
    app.call("project.set_setting", key="hooks.transport", value=transport)
    app.cli("init", "claude")
    host = wired(Copilot)
    app.store(RULE, category="constraint")
    app.store(ABOUT_FILE, affectedPaths=["money.py"])
    crowd_the_start_card(app)
    last = host.run("Hello", host.read("money.py"))[-1]
    assert [last.count(RULE), last.count(ABOUT_FILE)] == [1, 1]
    assert health(app) == {"copilot": 0}


def test_a_hermes_write_carries_the_impact_card_and_stays_json(wired, app):
    host = wired(Hermes)
    write = host.create("new.py", "x = 1\n", first=lambda: (app.path / "money.py").write_text(AFTER))
    last = host.run("Hello", host.read("money.py"), write)[-1]
    results = [message["content"] for message in json.loads(last)["messages"] if message["role"] == "tool"]
    result = json.loads(results[-1])
    assert result["bytes_written"] == 6 and "currency" in result["knowl"]


@pytest.mark.parametrize("runner", [Hermes, HermesAsProvider])
def test_one_hermes_backend_serves_two_projects_and_a_window_without_one(machine, wired, app, runner):
    host, other, launched_in = wired(runner, "--global"), machine.project(), machine.project()
    rules = [RULE, "Tabs are banned in makefiles", "Answer in British English", "The backend's own rule"]
    edited = app.store(RULE, category="constraint")
    other.store(rules[1], category="constraint")
    machine.folder().store(rules[2], category="constraint")
    launched_in.store(rules[3], category="constraint")

    with host.backend(launched_in.path) as backend:
        windows = []
        for number, folder in enumerate((app.path, other.path, "")):
            windows.append(backend.open(cwd=str(folder)))
            store = host.memory("knowl_store", content=f"The mascot of team{number} is a heron")
            last = backend.turn(windows[-1], "Hello", store)[-1]
            assert [last.count(rule) for rule in rules] == [int(each == number) for each in range(4)]
        update = host.memory("knowl_update", id=edited, content="Deploys are frozen")
        backend.turn(windows[0], "Go on", host.shell("cd .."), update)
        for _ in range(6):
            backend.turn(windows[1], "Go on. " + "filler " * 4000)
        backend.call("session.compress", session_id=windows[1])
        after = backend.turn(windows[1], "Go on")[-1]
        assert rules[1] in json.loads(after)["messages"][-1]["content"]

    assert app.show(edited)["content"] == "Deploys are frozen"
    for number, folder in enumerate((app, other, machine.folder())):
        mascots = [row["content"] for row in folder.query("mascot heron") if "mascot" in row["content"]]
        assert mascots == [f"The mascot of team{number} is a heron"]
    assert health(app) == {"hermes": 0}
