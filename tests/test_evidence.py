"""Evidence, the pathsChanged marker, `reviewed`, `pr`, `symbols` and the reports on knowledge."""

import os
import sqlite3

import pytest

from tests.agent import Agent

LIB = "def price(item):\n    return item.cost\n\n\ndef label(item):\n    return item.name\n"


@pytest.fixture
def lib(project):
    """A committed file that a session has read."""
    (project.path / "lib.py").write_text(LIB)
    project.git("add", "lib.py")
    project.git("commit", "-qm", "first")
    Agent(project).read("lib.py")
    return project.path / "lib.py"


def marker(project, atom_id):
    return project.show(atom_id).get("pathsChanged")


def test_only_an_opened_path_is_hashed_and_can_go_stale(project, lib):
    declared = project.path / "declared.py"
    declared.write_text("x = 1")
    atom = project.store("Prices are net", affectedPaths=["lib.py", "declared.py"])
    declared.write_text("x = 2")
    os.utime(lib, (2e9, 2e9))
    assert marker(project, atom) is None
    lib.write_text("changed")
    listed = [(e["locator"], e["hashed"], e["stale"]) for e in project.cli("evidence", atom)]
    assert listed == [("lib.py", True, True), ("declared.py", False, False)]
    assert project.query("Prices are net")[0]["pathsChanged"].startswith("Open lib.py to check")
    assert [stale["id"] for stale in project.cli("evidence")] == [atom]
    project.git("checkout", "lib.py")
    assert marker(project, atom) is None


def test_the_marker_names_three_files_until_reviewed(project):
    names = [f"{letter}.py" for letter in "abcdef"]
    for name in names:
        (project.path / name).write_text("old")
    Agent(project).shell(f"cat {' '.join(names)}")
    atom = project.store("Six modules share one format", affectedPaths=names)
    for name in names[:4]:
        (project.path / name).write_text("new")
    (project.path / "e.py").unlink()
    assert marker(project, atom).startswith("Open a.py, b.py, c.py and 2 more ")
    assert "5 of 6" in marker(project, atom)
    project.cli("reviewed", atom)
    assert marker(project, atom) is None
    (project.path / "f.py").write_text("new")
    assert marker(project, atom).startswith("Open f.py ")
    project.mcp().call("knowl_impact", reviewed=atom)
    assert marker(project, atom) is None


def test_cards_carry_the_marker(project, lib):
    project.store("Prices are net", affectedPaths=["lib.py"])
    lib.write_text("changed")
    started = project.hook("claude", "SessionStart", {"session_id": "new", "source": "startup"})
    assert "Open lib.py to check" in started.stdout


def test_restating_clears_the_marker_and_housekeeping_does_not(project, lib):
    atom = project.store("Prices are net", affectedPaths=["lib.py"])
    lib.write_text("changed")
    project.call("knowledge.update", id=atom, tags=["money"])
    assert marker(project, atom)
    project.call("knowledge.update", id=atom, content="Prices are gross")
    assert marker(project, atom) is None
    project.call("knowledge.update", id=atom, affectedPaths=[])
    assert project.cli("evidence", atom) == []


def test_symbol_evidence_follows_its_symbol_alone(project, lib):
    price, label = project.cli("symbols", "lib.py")
    assert (label["locator"], label["signature"], label["line"]) == (
        "symbol://lib.py#label",
        "def label(item)",
        5,
    )
    atom = project.store("Prices are net", affectedPaths=[price["locator"]])
    lib.write_text(LIB.replace("name", "title").replace("item.cost", "(\n        item.cost\n    )"))
    assert marker(project, atom) is None
    for changed in (LIB.replace("cost", "net"), LIB.replace("price", "total"), ""):
        lib.write_text(changed)
        assert marker(project, atom).startswith("Open lib.py ")


def test_a_symbol_may_be_cited_without_its_scheme_and_a_missing_one_is_named(project, lib):
    atom = project.store("Prices are net", affectedPaths=["lib.py#price", "lib.py#prize"])
    assert "symbol://lib.py#prize was not found" in project.notices[0]
    assert project.show(atom)["affectedPaths"][0] == "symbol://lib.py#price"


def test_paths_outside_the_project_and_other_files_are_refused(project, tmp_path):
    (tmp_path / "other.py").write_text(LIB)
    (project.path / "link.py").symlink_to(tmp_path / "other.py")
    (project.path / "notes.txt").touch()
    for path in ("link.py", "symbol://../other.py#price"):
        assert "outside the project" in project.fails("store", "A claim", "--path", path)
        assert "outside the project" in project.fails("symbols", path)
    assert "another language" in project.fails("symbols", "notes.txt")
    assert "not a file" in project.fails("symbols", "missing.py")


def test_pr_lists_what_a_diff_touches(project, lib):
    (project / "docs").path.joinpath("größe 1.md").write_text("old")
    project.git("add", "docs")
    project.git("commit", "-qm", "docs")
    cited = ("lib.py", "symbol://lib.py#price", "symbol://lib.py#label", "docs", "other.py")
    file, price, _, folder, _ = (
        project.store(text, affectedPaths=[path])
        for text, path in zip(("Apples", "Boats", "Clouds", "Drums", "Eels"), cited, strict=True)
    )
    lib.write_text(LIB.replace("cost", "net"))
    project.git("rm", "-rq", "docs")
    listed = project.cli("pr", "--since", "main", "--dry-run")
    assert {atom["id"] for atom in listed["atoms"]} == {file, price, folder}
    assert project.mcp().call("knowl_impact", since="main") == listed
    assert project.show(file)["freshness"] == "fresh"
    project.cli("pr", "--since", "main")
    assert project.show(file)["freshness"] == "needs_review"
    project.cli("reviewed", file)
    assert project.show(file)["freshness"] == "fresh"
    assert {atom["id"] for atom in project.cli("pr", "--since", "main")["atoms"]} == {price, folder}


def test_pr_follows_a_rename(project, lib):
    atom = project.store("Prices are net", affectedPaths=["lib.py"])
    project.git("mv", "lib.py", "prices.py")
    project.git("commit", "-qm", "rename")
    assert "lib.py renamed to prices.py" in project.run("pr", "--since", "HEAD~1").stdout
    assert project.show(atom)["affectedPaths"] == ["prices.py"]
    assert marker(project, atom) is None
    (project.path / "prices.py").write_text("changed")
    assert marker(project, atom).startswith("Open prices.py ")


@pytest.mark.parametrize("ref", ["nowhere", "--output=stolen", ""])
def test_pr_refuses_what_is_not_a_commit(project, lib, ref):
    assert "git knows no commit" in project.fails("pr", f"--since={ref}")
    assert not list(project.path.glob("stolen*"))


def test_the_recall_gap_counts_touches_of_cited_files(project):
    for name in ("known.py", "unknown.py"):
        (project / "src").path.joinpath(name).touch()
    project.store("Prices are net", affectedPaths=["src/known.py"])
    agent = Agent(project)
    agent.read("src/unknown.py")
    project.query("Prices are net")
    agent.read("src/known.py")
    assert project.cli("status")["recallGap"] == {
        "all": {"touches": 2, "held": 1, "retrieved": 1, "missed": 0}
    }
    agent.subagent().read("src/unknown.py")
    assert project.cli("status")["recallGap"]["subagents"]["touches"] == 1


def test_unrestated_claims_are_those_that_cite_no_code(project):
    old = project.store("Apples are red", affectedPaths=["README.md"])
    project.store("Boats float")
    project.store("Clouds drift")
    project.store("Drums are loud", affectedPaths=["drums.py"])
    database = sqlite3.connect(project.path / ".knowl/knowl.db", isolation_level=None)
    database.execute("UPDATE atoms SET valid_from = '2020-01-01T00:00:00.000Z' WHERE id = ?", (old,))
    database.close()
    report = project.cli("status")["unrestated"]
    assert report["categories"] == {"fact": {"count": 3, "medianDays": 0}}
    assert report["oldest"][0]["id"] == old
    assert "Apples are red" in project.run("status").stdout


@pytest.mark.parametrize("cited", ["lib.py:2", "lib.py:1-2", "lib.py:2:5", "lib.py#L1-L2"])
def test_a_path_cited_with_its_lines_is_watched(project, cited):
    (project.path / "lib.py").write_text("a = 1\nb = 2\n")
    Agent(project).read("lib.py")
    atom_id = project.store("The second setting is two", affectedPaths=[cited])
    assert "pathsChanged" not in project.show(atom_id)
    (project.path / "lib.py").write_text("a = 1\nb = 3\n")
    assert project.show(atom_id)["pathsChanged"].startswith("Open lib.py to")
