"""Feedback, promotion and demotion. Earlier days are written straight into the store."""

import json
from contextlib import closing

from msgspec.structs import replace

from knowld import clock
from knowld.store import feedback
from knowld.store.atoms import Store


def opened(project):
    return closing(Store(project.path / ".knowl/knowl.db"))


def aged(project, content, *, useful_on=(), asked_on=(), **fields):
    """An atom from ten days ago, found useful or asked for on each of these days ago."""
    atom_id = project.store(content, **fields)
    with opened(project) as store:
        store.put(replace(store.get(atom_id), tier_since=clock.ago(days=10)), "update")
        for days in useful_on:
            feedback.add(store, atom_id, clock.ago(days=days), True, True, None)
        for days, question in asked_on:
            at = clock.ago(days=days)
            store.execute("INSERT INTO retrievals VALUES (?, ?, ?, ?, 1)", (atom_id, at[:10], question, at))
    return atom_id


def start_card(project, session="one"):
    payload = {
        "session_id": f"{project.path.name}-{session}",
        "hook_event_name": "SessionStart",
        "source": "startup",
    }
    return json.loads(project.hook("claude", "SessionStart", payload).stdout)["hookSpecificOutput"][
        "additionalContext"
    ]


def tiers(project, atom_ids):
    return [project.show(atom_id)["tier"] for atom_id in atom_ids]


def test_a_burst_of_feedback_does_not_promote_but_a_second_day_does(project):
    mcp = project.mcp()
    today, earlier = project.store("Deploys need a ticket."), aged(project, "Logs are JSON.", useful_on=[1])
    assert [mcp.call("knowl_feedback", itemId=today, useful=True)["tier"] for _ in range(3)] == [
        "asserted"
    ] * 3
    assert mcp.call("knowl_feedback", itemId=earlier, used=True)["tier"] == "asserted"
    reply = project.cli("feedback", earlier[:8], "--useful")
    assert (reply["tier"], reply["promoted"]) == ("verified", True)
    assert project.cli("timeline", earlier)["changes"][-1]["action"] == "promote"
    assert "no feedback was given" in project.fails("feedback", today)


def test_new_wording_has_to_earn_its_standing_again(project):
    atom_id = aged(project, "Logs are JSON.", useful_on=[1, 2])
    project.call("knowledge.update", id=atom_id, content="Logs are JSON lines.")
    assert project.cli("feedback", atom_id, "--useful")["tier"] == "asserted"


def test_session_start_drains_the_backlog_ten_at_a_time_most_days_first(project):
    atom_ids = [
        aged(project, f"Module m{n} is documented.", useful_on=[1, 2, 3][: 3 - (n < 2)]) for n in range(12)
    ]
    assert "STANDING: 10 atoms" in start_card(project)
    assert tiers(project, atom_ids) == ["asserted"] * 2 + ["verified"] * 10
    assert "STANDING: 2 atoms" in start_card(project, "two")
    assert "STANDING" not in start_card(project, "three")


def test_use_promotes_only_across_days_and_questions_while_the_file_is_there(project):
    (project.path / "app.py").write_text("PORT = 1\n")
    often, cited = [(1, 1), (2, 2), (3, 3)], {"affectedPaths": ["app.py"]}
    atom_ids = [
        aged(project, "Routes are declared in one place.", asked_on=often, **cited),
        aged(project, "Asked on one day.", asked_on=[(1, 1), (1, 2), (1, 3)], **cited),
        aged(project, "One question only.", asked_on=[(1, 1), (2, 1), (3, 1)], **cited),
        aged(project, "Cites nothing.", asked_on=often),
        aged(project, "Its file has gone.", asked_on=often, affectedPaths=["gone.py"]),
    ]
    assert "STANDING: 1 atom " in start_card(project)
    assert tiers(project, atom_ids) == ["verified"] + ["asserted"] * 4


def test_a_correction_demotes_and_flags_siblings_without_making_them_newer(project):
    wrong = aged(project, "Logs are JSON.", useful_on=[1], source="wiki")
    sibling, stranger = (
        project.store("Deploys need a ticket.", source="wiki"),
        project.store("Tabs are banned."),
    )
    project.cli("feedback", wrong, "--useful")
    order = [row["id"] for row in project.cli("list")]
    reply = project.mcp().call("knowl_feedback", itemId=wrong, causedCorrection=True)
    assert (reply["tier"], reply["freshness"]) == ("asserted", "needs_review")
    assert [other["id"] for other in reply["needsReview"]] == [sibling]
    assert [project.show(one)["freshness"] for one in (sibling, stranger)] == ["needs_review", "fresh"]
    assert [row["id"] for row in project.cli("list")] == order
    assert project.cli("feedback", wrong, "--useful")["tier"] == "asserted"
    assert "STANDING" not in start_card(project)


def test_at_most_twelve_atoms_of_the_same_call_are_flagged(project):
    batch = project.call(
        "knowledge.store", atoms=[{"content": f"Module m{n} is documented."} for n in range(20)]
    )
    assert len(project.cli("feedback", batch[0]["id"], "--caused-correction")["needsReview"]) == 12


def test_the_start_card_says_which_claim_is_outdated(project):
    project.store("The gateway uses Kong.")
    new = project.store("The gateway uses Tyk.")
    assert f"Kong. [Probably outdated by {new}.]" in start_card(project)


def test_the_feedback_tool_is_small(project):
    tools = project.mcp().request("tools/list")["result"]["tools"]
    (tool,) = [tool for tool in tools if tool["name"] == "knowl_feedback"]
    assert len(json.dumps(tool, separators=(",", ":"))) <= 400
