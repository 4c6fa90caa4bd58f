"""Handoffs, parked work, the fleet, pausing, the nudge, and sessions that expire."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from knowld.sessions.roster import Roster
from tests.harness import ToolError
from tests.session import Session, started

RULE = "Never deploy on a Friday"
GOAL = "Move billing to Stripe"


def test_a_handoff_reaches_exactly_one_later_session(project):
    author = started(project)
    author.mcp().call("knowl_session", action="handoff", goal=GOAL, nextAction="Port the webhooks")
    assert GOAL not in author.start("compact") + author.subagent().event("SubagentStart")
    assert GOAL not in Session(project.machine.project()).start()
    with ThreadPoolExecutor(6) as pool:
        cards = list(pool.map(lambda _: Session(project).start(), range(6)))
    assert ["Port the webhooks" in card for card in cards].count(True) == 1


def test_a_long_handoff_leaves_room_and_can_be_fetched_whole(project):
    project.store(RULE, category="constraint")
    key = project.cli("handoff", "goal " * 3000, "--next", "Port the webhooks")["key"]
    card = Session(project).start()
    assert len(card) <= 3000 and RULE in card and "Port the webhooks" in card and key in card
    assert len(project.cli("resume", key)["goal"]) == 14_999


def test_a_displaced_handoff_stays_parked(project):
    first = project.cli("handoff", "First goal")["key"]
    project.cli("handoff", "--goal", GOAL)
    assert first in project.notices[0]
    card = Session(project).start()
    assert GOAL in card and "First" not in card
    assert [brief["key"] for brief in project.cli("resume")] == [first]


def test_parked_work_survives_a_crash_and_resumes_from_anywhere(machine):
    project = machine.project()
    key = project.cli("park", GOAL, "--done", "Cards", "--blocker", "No sandbox", "--unverified")["key"]
    machine.stop(signal.SIGKILL)
    assert GOAL not in Session(project).start()
    brief = machine.project().mcp().call("knowl_session", action="resume", key=key.upper())
    assert (brief["goal"], brief["completed"], brief["project"]) == (GOAL, ["Cards"], str(project.path))
    assert "No sandbox" in machine.folder().run("resume", key).stdout
    assert "nothing is parked" in project.fails("resume", "nokey")


def test_bad_briefs_are_refused_by_name(project):
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1A2"
    assert "nextAction holds a secret" in project.fails("park", GOAL, "--next", f"use {secret}")
    assert "completed holds a secret" in project.fails("handoff", GOAL, "--done", secret)
    assert "goal is blank" in project.fails("handoff", " ")
    with pytest.raises(ToolError, match="goal is only for"):
        project.mcp().call("knowl_session", action="resume", goal=GOAL)
    assert project.cli("resume") == []


def test_the_tool_is_small(project):
    tools = project.mcp().request("tools/list")["result"]["tools"]
    listed = next(tool for tool in tools if tool["name"] == "knowl_session")
    assert len(json.dumps(listed, separators=(",", ":"))) <= 900


def test_the_fleet_spans_hosts_and_projects_and_outlives_a_restart(machine):
    app, api = machine.project("app"), machine.project("api")
    claude, codex, gone = started(app), started(api, host="codex"), started(app)
    claude.edit("src/pay.py")
    claude.subagent().edit("src/tax.py")
    gone.event("SessionEnd")
    machine.stop()
    rows = {row["session"]: row for row in machine.folder().cli("fleet")}
    assert rows.keys() == {claude.id, codex.id}
    assert (rows[claude.id]["files"], rows[claude.id]["state"]) == (["src/tax.py", "src/pay.py"], "working")
    assert (rows[codex.id]["host"], rows[codex.id]["project"]) == ("codex", str(api.path))
    assert "src/pay.py" in app.run("fleet", "--repo", "app").stdout
    assert len(api.mcp().call("knowl_session", action="fleet")) == 2
    assert "src/pay.py" in Session(app).start()


def test_what_each_session_was_told_is_accounted_for(project):
    atom, session = project.store(RULE), Session(project)
    card = session.start()
    account = next(each for each in project.call("sessions.told") if each["session"] == session.id)
    assert account["characters"] == account["cards"][0]["characters"] == len(card)
    assert account["cards"][0]["atoms"] == [{"id": atom, "title": RULE}]


@pytest.mark.parametrize("initialised", [True, False])
def test_pause_turns_one_project_off_until_it_is_turned_on(machine, initialised):
    project, other = machine.project() if initialised else machine.folder(), machine.project()
    project.git("init", "-q")
    (project / "src").cli("pause")
    machine.stop()
    session, mcp = Session(project), project.mcp()
    assert (session.start(), project.cli("fleet"), project.cli("status")["paused"]) == ("", [], True)
    with pytest.raises(ToolError, match="paused"):
        mcp.call("knowl_store", content=RULE)
    assert Session(other).start() and (project.path / ".knowl").exists() == initialised
    project.store(RULE)
    assert session.tool() == ""
    project.cli("pause", "--off")
    assert RULE in session.tool() and mcp.call("knowl_query", query=RULE)


def test_a_disabled_hook_starts_no_daemon(machine):
    machine.folder().hook("claude", "SessionStart", {"session_id": "one"}, {"KNOWL_DISABLED": "true"})
    assert machine.pid is None


def test_knowl_disabled_turns_one_run_off(project):
    project.store(RULE)
    off, start = {"KNOWL_DISABLED": "1"}, {"session_id": "disabled", "source": "startup"}
    assert project.hook("claude", "SessionStart", start, off).stdout == ""
    assert project.call("sessions.fleet", repo=project.path.name) == []
    with pytest.raises(ToolError, match="KNOWL_DISABLED"):
        project.mcp(off).call("knowl_query", query=RULE)
    assert RULE in project.hook("claude", "SessionStart", start).stdout


@pytest.mark.parametrize(("mode", "recorded"), [("off", None), ("shadow", "withheld"), ("enforce", "asked")])
def test_the_nudge_holds_one_stop_only_when_enforced(project, mode, recorded):
    project.call("project.set_setting", key="capture.nudge", value=mode)
    session = started(project)
    asked = ["knowl_store" in session.event("Stop") for _ in range(6)]
    assert asked == [False, False, mode == "enforce", False, False, False]
    assert project.call("sessions.fleet", repo=project.path.name)[0]["nudge"] == recorded
    assert project.call("recall.newest", status=None) == []


def test_the_nudge_weighs_work_and_what_was_stored(project):
    project.call("project.set_setting", key="capture.nudge", value="enforce")
    idle, by_tool, by_command, by_subagent = sessions = [started(project) for _ in range(4)]
    by_tool.mcp().call("knowl_store", content=RULE)
    project.cli("store", GOAL, env={"CLAUDE_CODE_SESSION_ID": by_command.id})
    by_subagent.subagent().tool("mcp__knowl__knowl_store")
    for session in sessions:
        for number in range(12):
            session.edit(f"{session.id}/{number}.py")
    assert idle.event("Stop", stop_hook_active=True) == ""
    assert [bool(session.event("Stop")) for session in sessions] == [True, False, False, False]


def test_a_host_without_hooks_is_nudged_on_a_tool_reply(project):
    project.call("project.set_setting", key="capture.nudge", value="enforce")
    mcp = project.mcp()
    asked = ["stored nothing" in "".join(mcp.texts("knowl_query", query=RULE)) for _ in range(7)]
    assert asked == [False] * 4 + [True, False, False]


def test_a_damaged_sessions_file_stops_no_card(machine):
    project = machine.project()
    project.store(RULE)
    machine.stop()
    (machine.knowl_home / "sessions.db").write_text("garbage" * 100)
    session = Session(project)
    assert RULE in session.start() and session.tool() == ""
    assert "move it away" in project.fails("park", GOAL)
    for _ in range(2):  # the second time, while the daemon has it open
        (machine.knowl_home / "sessions.db").unlink()
        key = project.call("sessions.park", goal=GOAL)["key"]
    machine.stop(signal.SIGKILL)
    assert project.call("sessions.resume", key=key)["goal"] == GOAL


def test_sessions_are_bounded_and_expire(tmp_path):
    sessions = Roster(tmp_path)
    rows = sessions.database
    for number in range(5_000):
        sessions.get("claude", str(number)).open([f"{number}.py".zfill(2_000)])
    assert len(sessions.recent()) <= 200 and rows.value("SELECT sum(length(body)) FROM sessions") < 5 << 20
    assert sessions.find("100") is None
    assert sessions.get("claude", "4000").unrecalled == ["4000.py".zfill(2_000)]
    busy = sessions.get("claude", "busy")
    for number in range(5_000):
        busy.open([f"{number}.py"])
        busy.edit([f"{number}.py"])
    sessions.save(busy)
    assert 10_000 < rows.value("SELECT max(length(body)) FROM sessions") < 25_000
    busy.dirty, busy.seen_at = True, time.time() - 8 * 24 * 3600
    sessions.tidy()
    assert sessions.find("busy") is None


def test_a_command_run_outside_a_paused_project_is_told_nothing(project):
    atom_id = project.store("Never deploy on a Friday", category="constraint")
    session = started(project)
    project.call("knowledge.update", id=atom_id, content="Deploys are frozen")
    project.cli("pause")
    session.folder = project.machine.folder()
    assert session.tool() == ""
