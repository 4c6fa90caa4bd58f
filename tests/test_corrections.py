"""Corrections and disputes, through the daemon."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from knowld.store.atoms import Store
from tests.harness import ToolError

DATA = Path(__file__).parent / "data"
PAIRS = json.loads((DATA / "pairs.json").read_text())
PORT_3000, PORT_5173, PORT_8080 = (f"The dev server listens on port {port}." for port in (3000, 5173, 8080))
KONG, TYK = "The gateway uses Kong.", "The gateway uses Tyk."


def write(project, content, **fields):
    return project.call("knowledge.store", content=content, **fields)


def ids(rows):
    return [row["id"] for row in rows]


def marks(project, text, **options):
    return [
        (row["id"], row.get("outdatedBy"), row.get("contested")) for row in project.query(text, **options)
    ]


def listed(project, kind):
    return [(p["kind"], p["older"]["id"], p["newer"]["id"]) for p in project.call("disputes.conflicts")[kind]]


def test_sample_corrections_retire_and_compatible_facts_stay_in_one_store(project):
    mcp, retired, noticed = project.mcp(), 0, 0
    first = [mcp.call("knowl_store", **old) for old, _ in PAIRS["corrections"] + PAIRS["compatible"]]
    second = [mcp.call("knowl_store", **new) for _, new in PAIRS["corrections"] + PAIRS["compatible"]]
    assert not any(reply["retired"] for reply in first + second[20:])
    for old, new in zip(first, second[:20], strict=False):
        assert ids(new["retired"]) in ([], [old["id"]])
        retired += len(new["retired"])
        noticed += old["id"] in ids(new["retired"] + new["related"])
    assert retired >= 19
    assert noticed == 20
    assert {older for _, older, _ in listed(project, "disputes")} <= set(ids(first[:20]))


def test_a_correction_is_found_without_a_model(new_machine):
    project = new_machine(model=False).project()
    old = project.store(PORT_3000)
    assert ids(write(project, PORT_5173)["retired"]) == [old]


def test_an_unrelated_write_mentions_nothing(project):
    project.store(PORT_3000)
    reply = write(project, "Invoices are archived for seven years.")
    assert (reply["retired"], reply["related"]) == ([], [])


def test_when_unsure_both_stay_and_the_newer_ranks_first(project):
    old = project.store(KONG)
    reply = write(project, TYK)
    new = reply["id"]
    assert (reply["retired"], ids(reply["related"])) == ([], [old])
    assert marks(project, "what does the gateway use") == [(new, None, None), (old, new, None)]
    assert ids(project.query("what does the gateway use", limit=1)) == [new]
    assert project.show(old)["outdatedBy"] == new
    assert [row.get("outdatedBy") for row in project.cli("list")] == [None, new]
    assert ids(write(project, TYK)["related"]) == [old]
    assert listed(project, "disputes") == [("rival", old, new)]


def test_a_rival_does_not_displace_the_part_that_it_says_nothing_about(project):
    old = project.store("Access tokens last 15 minutes. Invoices are numbered by fiscal year.")
    new = project.store("Access tokens last 60 minutes.")
    assert marks(project, "how are invoices numbered")[0] == (old, new, None)


def test_facts_that_hold_together_are_not_marked(project):
    project.store("The app supports Safari.")
    project.store("The app supports Firefox.")
    assert [row[1:] for row in marks(project, "which browsers does the app support")] == [(None, None)] * 2


def test_one_call_settles_a_dispute_either_way(project):
    old, new, mcp = project.store(KONG), project.store(TYK), project.mcp()
    mcp.call("knowl_update", id=old, supersedeId=new)
    assert (marks(project, "gateway"), listed(project, "disputes")) == ([(old, None, None)], [])
    assert ids(project.cli("undo", new)["restored"]) == [new]
    assert listed(project, "disputes") == [("rival", old, new)]
    mcp.call("knowl_update", id=new, keepWithId=old)
    assert {row[1:] for row in marks(project, "gateway")} == {(None, None)}
    assert listed(project, "disputes") == []


def test_explicit_supersedes_retires_only_what_it_names(project):
    close, named = project.store(PORT_3000), project.store("Ask Ana about local setup.")
    reply = write(project, PORT_5173, supersedes=named)
    assert (ids(reply["retired"]), ids(reply["related"])) == ([named], [close])


@pytest.mark.parametrize("provenance", ["user_stated", "observed"])
def test_a_guess_neither_retires_nor_outranks_what_was_vouched_for(project, provenance):
    stated = project.store(PORT_3000, provenance=provenance)
    reply = write(project, PORT_5173, provenance="inferred")
    assert (reply["retired"], ids(reply["related"])) == ([], [stated])
    assert "contested" in project.notices[0]
    assert marks(project, PORT_5173) == [(stated, None, True), (reply["id"], None, True)]
    assert ids(project.query(PORT_5173, limit=1)) == [stated]
    assert ids(write(project, PORT_8080, provenance="inferred", supersedes=stated)["retired"]) == [stated]


def test_a_guess_that_is_then_confirmed_ranks_first(project):
    stated = project.store(PORT_3000, provenance="user_stated")
    guess = project.store(PORT_5173, provenance="inferred")
    project.store(PORT_5173, provenance="observed")
    assert marks(project, "dev server port") == [(guess, None, None), (stated, guess, None)]


def test_a_vaguer_restatement_replaces_nothing(project):
    rich = project.store("Uploads are capped at 10 MB by nginx.", title="Upload limit")
    assert write(project, "Uploads are capped.", title="Upload limit")["retired"] == []
    assert "outdatedBy" not in project.show(rich)


def test_a_private_note_does_not_retire_what_others_read(project):
    project.store(PORT_3000)
    assert write(project, PORT_5173, local=True)["retired"] == []


@pytest.mark.parametrize("reverse", ["undo", "undo OLD", "undo NEW", "restore OLD"])
def test_an_undone_pair_is_not_merged_again(project, reverse):
    old, new = project.store(PORT_3000), project.store(PORT_5173)
    assert listed(project, "retirements") == [("correction", old, new)]
    project.cli(*reverse.replace("OLD", old).replace("NEW", new).split())
    assert write(project, PORT_5173, title="Port", category="decision")["retired"] == []
    project.call("knowledge.update", id=new, content=PORT_5173.replace("listens", "runs"))
    assert (project.show(old)["status"], project.show(old).get("outdatedBy")) == ("active", None)
    assert listed(project, "retirements") == []


def test_an_edit_opens_and_closes_disputes(project):
    old, new = project.store(KONG), project.store(TYK)
    project.call("knowledge.update", id=new, content="Invoices are archived for seven years.")
    assert listed(project, "disputes") == []
    project.call("knowledge.update", id=new, content=TYK)
    assert listed(project, "disputes") == [("rival", old, new)]


def test_the_commands_read_well_and_refuse_clearly(project):
    assert "nothing was retired" in project.fails("undo")
    assert "No open disputes" in project.run("conflicts").stdout
    old, new = project.store(KONG), project.store(TYK)
    retired = project.store(PORT_3000)
    assert f"knowlctl undo {retired}" in project.run("store", PORT_5173).stdout
    shown = project.run("conflicts").stdout
    assert all(text in shown for text in (old, new, retired, KONG, PORT_5173))
    assert "was not retired" in project.fails("undo", old)
    assert "named twice" in project.fails("keep-both", old, old)
    assert ids(project.cli("keep-both", old, new)["kept"]) == [old, new]
    project.cli("forget", retired, "--yes")
    assert project.cli("conflicts") == {"disputes": [], "retirements": []}


def test_an_exclusive_key_has_one_holder_in_each_scope(project):
    key = {"conflictKey": "Dev Port", "conflictExclusive": True, "conflictScope": {"a": 1, "b": 2}}
    holder = project.store(PORT_3000, **key)
    with pytest.raises(ToolError, match=f"dev.port is exclusive and {holder} holds it"):
        project.store("Use 9000.", conflictKey="dev_port", conflictScope={"b": 2, "a": 1})
    assert write(project, PORT_5173)["retired"] == []
    assert write(project, PORT_3000, **key | {"conflictScope": {"a": 2}})["outcome"] == "stored"
    assert write(project, PORT_3000, **key)["id"] == holder
    successor = project.store(PORT_8080, supersedes=holder, **key)
    assert f"{successor} holds it" in project.fails("restore", holder)
    assert "needs a conflictKey" in project.fails("store", "x", "--exclusive")


def test_holders_of_a_plain_key_are_rivals_whatever_their_words(project):
    old = project.store("Ask Ana.", conflictKey="billing.contact")
    new = project.store("Invoices go to the finance desk.", conflictKey="billing.contact")
    assert listed(project, "disputes") == [("rival", old, new)]


def test_a_tie_between_holders_goes_to_the_newest(project):
    first = project.store(KONG, conflictKey="gateway", conflictExclusive=True)
    store = Store(project.path / ".knowl/knowl.db")
    for name, year in (("b" * 16, 2998), ("a" * 16, 2999)):
        store.put(replace(store.get(first), id=name, content=name, valid_from=f"{year}-01-01"), "import")
    store.close()
    assert set(listed(project, "retirements")) == {("exclusive", old, "a" * 16) for old in (first, "b" * 16)}


@pytest.mark.parametrize(
    "field",
    [
        "content",
        "title",
        "reasoning",
        "source",
        "sourceCommit",
        "conflictKey",
        "tags",
        "steps",
        "alternatives",
        "affectedPaths",
    ],
)
def test_a_refusal_names_the_field_and_the_kind_but_not_the_secret(project, field):
    secret = "ghp" + "_" + "fake0" * 8
    fields = {"content": "A note.", field: [secret] if field.endswith("s") else secret}
    with pytest.raises(ToolError, match=rf"{field} holds a secret \(GitHub token\)") as refusal:
        project.mcp().call("knowl_store", **fields)
    assert "fake0" not in str(refusal.value)
    assert project.call("recall.newest") == []


def test_an_atom_whose_successor_was_forgotten_can_be_given_another(project):
    old, mistaken = project.store("The retry limit is 5."), project.store("The retry limit is 6.")
    project.call("knowledge.forget", id=mistaken)
    new = project.store("Seven retries are allowed.", supersedes=old)
    assert project.show(old)["supersededById"] == new
