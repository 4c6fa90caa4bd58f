import json

import pytest

RULE = "Prices are integer cents, never floats."
ANSWER = "Guest carts are kept in Redis and expire after 14 days."


def texts(briefing):
    return [item["text"] for item in briefing["items"]]


def test_constraints_come_first_and_then_the_newest(project):
    project.store(ANSWER)
    project.store(RULE, category="constraint")
    project.store("The admin dashboard listens on port 4310.")
    assert texts(project.cli("context")) == [RULE, "The admin dashboard listens on port 4310.", ANSWER]


def test_a_query_brings_its_answers_and_nothing_unrelated(project):
    project.store(ANSWER)
    project.store(RULE, category="constraint")
    project.store("The admin dashboard listens on port 4310.")
    assert texts(project.mcp().call("knowl_context", query="how long do carts last?")) == [RULE, ANSWER]
    assert project.run("context", "--query", "cart expiry").stdout.splitlines()[1].endswith(ANSWER)


@pytest.mark.parametrize("budget", [100, 250, 1000])
def test_it_fits_and_other_constraints_do_not_crowd_out_the_answer(project, budget):
    project.store(ANSWER)
    rules = [
        {"content": f"Module m{n} must not import vendor{n}.", "category": "constraint"} for n in range(60)
    ]
    project.call("knowledge.store", atoms=rules[:30])
    project.call("knowledge.store", atoms=rules[30:])
    text = project.mcp().texts("knowl_context", tokenBudget=budget, query="how long do carts last?")[0]
    briefing = json.loads(text)
    assert 2 * budget < len(text) <= 3.5 * briefing["tokens"] <= 3.5 * budget
    assert texts(briefing)[-1] == ANSWER
    assert briefing["constraintsLeftOut"] == 61 - len(briefing["items"]) < 60


def test_an_atom_larger_than_the_budget_is_shortened_and_says_so(project):
    project.store("数据库迁移必须经过审核。" * 100, category="constraint")
    (item,) = project.cli("context", "--token-budget", 150)["items"]
    assert item["truncated"] and len(item["text"]) < 150


def test_retired_atoms_are_left_out(project):
    old = project.store("Deploys need two approvals.", category="constraint")
    project.store("Anyone may deploy.", supersedes=old)
    assert texts(project.cli("context")) == ["Anyone may deploy."]


def test_a_budget_that_nothing_fits_is_refused_by_name(project):
    assert "tokenBudget" in project.fails("context", "--token-budget", 5)
