"""Atoms, their history, and the file that holds them."""

import itertools

import apsw
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from knowld import clock
from knowld.errors import Unusable
from knowld.store.database import Database
from tests.harness import ToolError, wait_until


def moment():
    """A time after every write so far, and before every later one."""
    now = clock.now()
    wait_until(lambda: clock.now() > now)
    return now


def everything(project):
    return project.call("recall.newest", status=None, limit=1000)


def test_every_field_comes_back(project):
    fields = {
        "category": "skill",
        "title": "Release",
        "content": "Tag, build, publish. 日本語 🎉",
        "reasoning": "Repeatable",
        "alternatives": ["By script"],
        "steps": ["Tag", "Build"],
        "tags": ["Ops"],
        "affectedPaths": ["Makefile"],
        "source": "runbook",
        "sourceCommit": "abc1234",
        "confidence": 0.5,
        "provenance": "observed",
        "local": True,
    }
    shown = project.show(project.call("knowledge.store", **fields)["id"][:6])
    assert {name: shown[name] for name in fields} == fields
    assert (shown["status"], shown["tier"], shown["namespace"]) == ("active", "asserted", "project")


def test_an_exact_duplicate_is_a_no_op_and_a_richer_one_adds_its_details(project):
    first = project.store("Staging is reset nightly.")
    again = project.call("knowledge.store", content="Staging is reset nightly.\r\n")
    assert (again["id"], again["outcome"]) == (first, "duplicate")
    assert len(project.call("recall.timeline", id=first)["changes"]) == 1
    project.store("Staging is reset nightly.", tags=["ops"], local=True)
    assert (project.show(first)["tags"], project.show(first)["local"]) == (["ops"], True)
    assert len(everything(project)) == 1


def test_supersession_retires_what_it_names(project):
    old = project.store("Invoices are rendered by wkhtmltopdf.")
    reply = project.cli("store", "Typst makes our billing documents.", "--supersedes", old[:8])
    assert [retired["id"] for retired in reply["retired"]] == [old]
    assert [row["id"] for row in project.query("what renders invoices")] == [reply["id"]]
    assert project.show(old)["supersededById"] == reply["id"]
    assert project.cli("timeline", old)["replacedBy"][0]["id"] == reply["id"]
    assert project.cli("timeline", reply["id"])["replaced"][0]["id"] == old
    assert "cannot supersede itself" in project.fails("supersede", reply["id"], reply["id"])
    assert "superseded" in project.fails("supersede", reply["id"], old)


def test_as_of_gives_the_wording_and_status_of_that_time(project):
    before = moment()
    atom = project.store("The broker is RabbitMQ.")
    first = moment()
    project.cli("update", atom, "--content", "Events travel over Kafka.")
    second = moment()
    project.cli("archive", atom)
    third = moment()
    project.cli("restore", atom)

    def believed(when, *options):
        rows = project.cli("query", "RabbitMQ broker", "--as-of", when, *options)
        return [(row["title"], row["content"], row["status"]) for row in rows]

    assert believed(before) == believed(third) == []
    assert believed(first) == [("The broker is RabbitMQ.", "The broker is RabbitMQ.", "active")]
    assert believed(second) == [("Events travel over Kafka.", "Events travel over Kafka.", "active")]
    assert believed(third, "--status", "archived")[0][2] == "archived"
    assert project.cli("show", atom, "--as-of", first)["content"] == "The broker is RabbitMQ."
    history = project.cli("timeline", atom)
    assert [change["action"] for change in history["changes"]] == ["store", "update", "archive", "restore"]
    assert history["assertions"][0]["validTo"] == history["assertions"][1]["validFrom"]
    assert "asOf is not an ISO date" in project.fails("query", "x", "--as-of", "last week")


def test_forget_asks_first_and_leaves_no_residue(machine):
    project = machine.project()
    kept = project.store("An ordinary fact stays.")
    atom = project.store("Quixotic client dossier.", tags=["quixotic"], reasoning="quixotic " * 900)
    project.call("knowledge.update", id=atom, content="Quixotic client dossier, second edition.")
    project.query("quixotic")
    assert "--yes" in project.fails("forget", atom)
    project.cli("forget", atom, "--yes")
    for path in machine.root.rglob("*"):
        assert not path.is_file() or b"uixot" not in path.read_bytes(), path
    assert [row["id"] for row in project.query("quixotic client dossier")] == [kept]
    assert "no atom has the id" in project.fails("show", atom)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"content": " \n\u200b"}, "content is blank"),
        ({}, "content is missing"),
        ({"content": "x", "title": ""}, "title is blank"),
        ({"content": "x" * 20_001}, "content is over its limit of 20,000 characters"),
        ({"content": "x", "tags": ["t"] * 201}, "tags is over its limit"),
        ({"content": "x", "colour": "red"}, "unknown argument 'colour'"),
        ({"content": "x", "category": "rumour"}, "category must be one of: architecture"),
        ({"content": "x", "provenance": "dream"}, "provenance must be one of: inferred"),
        ({"content": "x", "confidence": 2}, "confidence"),
        ({"content": "x", "supersedes": "0123456789abcdef"}, "supersedes: no atom has the id"),
        ({"content": "x", "affectedPaths": ["../outside.py"]}, "outside the project"),
        ({"atoms": [{"content": "fine"}, {"content": ""}]}, r"atoms\[1\].content is blank"),
        ({"atoms": [{"content": "fine"}, {"content": "AKIA" + "FAKE" * 4}]}, "content holds a secret"),
        ({"atoms": [{"content": "fine"}], "content": "also"}, "atoms cannot be combined"),
    ],
)
def test_bad_input_is_refused_by_name_and_nothing_is_written(project, arguments, complaint):
    with pytest.raises(ToolError, match=complaint):
        project.call("knowledge.store", **arguments)
    assert everything(project) == project.query("fine") == []


def test_an_update_is_all_or_nothing(project):
    atom = project.store("Version one.")
    with pytest.raises(ToolError, match="itself"):
        project.call("knowledge.update", id=atom, content="Edition two.", supersedeId=atom)
    with pytest.raises(ToolError, match="changed meanwhile"):
        project.call("knowledge.update", id=atom, content="Edition two.", ifVersion=7)
    assert project.query("version")[0]["content"] == "Version one."


@pytest.mark.parametrize(
    ("setup", "complaint"),
    [
        ("PRAGMA user_version = 99", "from a newer knowld.*upgrade"),
        ("PRAGMA application_id = 12", "TypeScript Knowl.*knowlctl init"),
        ("PRAGMA application_id = 123456", "another program"),
    ],
)
def test_a_store_that_is_not_ours_to_write_is_left_as_it_is(machine, setup, complaint):
    project = machine.project()
    machine.stop()
    path = project.path / ".knowl" / "knowl.db"
    connection = apsw.Connection(str(path))
    connection.execute(setup)
    connection.close()
    before = path.read_bytes()
    with pytest.raises(ToolError, match=complaint):
        project.store("Must not be written.")
    machine.stop()
    assert path.read_bytes() == before


def test_migrations_run_in_order_and_a_failed_one_changes_nothing(tmp_path):
    path = tmp_path / "test.db"
    steps = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "ALTER TABLE t ADD b DEFAULT 2"]
    Database(path, steps[:1], durable=True).create()
    with pytest.raises(apsw.SQLError):
        Database(path, [*steps, "DELETE FROM t; nonsense"], durable=True).execute("SELECT 1")
    assert Database(path, steps, durable=True).execute("SELECT * FROM t") == [(1, 2)]
    with pytest.raises(Unusable, match="newer"):
        Database(path, steps[:1], durable=True).execute("SELECT 1")


def test_search_and_history_agree_with_a_model_of_the_store(shared_machine):
    words = ("".join(letters) + "7" for letters in itertools.product("bdfgkmpz", repeat=5))

    class Memory(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.project = shared_machine.project()
            self.atoms = {}  # id: (word, status)
            self.past = []

        def pick(self, number):
            return list(self.atoms)[number % len(self.atoms)]

        @rule()
        def store(self):
            word = next(words)
            self.atoms[self.project.store(word)] = (word, "active")

        @precondition(lambda self: self.atoms)
        @rule(
            number=st.integers(0, 9),
            action=st.sampled_from(["edit", "archived", "active", "forget", "replace"]),
        )
        def change(self, number, action):
            atom, word = self.pick(number), next(words)
            old_word, status = self.atoms[atom]
            if action == "edit":
                self.project.call("knowledge.update", id=atom, content=word)
                self.atoms[atom] = (word, status)
            elif action == "forget":
                self.project.call("knowledge.forget", id=atom)
                del self.atoms[atom]
            elif action != "replace":
                self.project.call("knowledge.update", id=atom, status=action)
                self.atoms[atom] = (old_word, action)
            elif status == "active":
                self.atoms[self.project.store(word, supersedes=atom)] = (word, "active")
                self.atoms[atom] = (old_word, "superseded")

        @invariant()
        def search_finds_exactly_the_active_atoms(self):
            active = {atom: word for atom, (word, status) in self.atoms.items() if status == "active"}
            assert {row["id"]: row["content"] for row in self.project.query("anything", limit=99)} == active
            for atom, word in active.items():
                assert self.project.query(word)[0]["id"] == atom
            self.past.append((moment(), active))

        def teardown(self):
            for when, active in self.past:
                rows = self.project.query("anything", limit=99, asOf=when)
                assert {row["id"]: row["content"] for row in rows} == {
                    atom: word for atom, word in active.items() if atom in self.atoms
                }

    run_state_machine_as_test(Memory, settings=settings(max_examples=8, stateful_step_count=15))


def test_keywords_already_looked_up_follow_an_edit(project):
    project.cli("config", "set", "search.vector.enabled", "false")
    atom_id = project.store("heron otter")

    def found():
        return [word for word in ("heron", "otter", "badger") if project.query(word)]

    assert found() == ["heron", "otter"]
    project.call("knowledge.update", id=atom_id, content="otter badger")
    assert found() == ["otter", "badger"]


def test_steps_and_alternatives_can_be_edited(project):
    atom_id = project.store("Releasing", category="skill", steps=["Tag"])
    project.cli("update", atom_id, "--step", "Test", "--step", "Tag", "--alternative", "By hand")
    row = project.show(atom_id)
    assert (row["steps"], row["alternatives"]) == (["Test", "Tag"], ["By hand"])
