"""Export, and importing it again."""

import json
import os
import signal
import sqlite3
from contextlib import closing, suppress

import pytest

from knowl_shim import wire
from tests.bench.importing import write_export
from tests.harness import ToolError, is_alive, wait_until
from tests.transfer.knowl_files import SECRET, sealed


def export(project, name="out.jsonl", **options):
    project.call("transfer.export", path=name, **options)
    return project.path / name


def bring(project, path, **options):
    return project.call("transfer.bring_in", paths=[str(path)], **options)


def update(project, atom_id, **fields):
    project.call("knowledge.update", id=atom_id, **fields)


@pytest.fixture
def other(shared_machine):
    return shared_machine.project()


def test_a_round_trip_loses_nothing(project, other):
    first = project.store("Tokens last 15 minutes", tags=["auth"], provenance="observed", local=True)
    project.store("Tokens last 30 minutes", provenance="inferred")
    steps = project.store("Release ☕\u2028now", category="skill", steps=["tag", "push"])
    update(project, steps, content="Release by tag")
    project.store("Release by button", supersedes=steps)
    project.call("standing.feedback", itemId=first, useful=True)
    project.call("knowledge.forget", id=project.store("A regret"))
    project.query("how long do tokens last")
    path = export(project)
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert {line["type"] for line in lines} == {"header", "entry", "tombstone", "dispute", "manifest"}
    assert {"feedback", "retrievals"} <= lines[1].keys()
    assert path.stat().st_mode & 0o077 == 0

    assert bring(other, path)["added"] == 4
    assert export(other).read_bytes() == path.read_bytes()
    assert other.call("recall.timeline", id=steps) == project.call("recall.timeline", id=steps)
    assert bring(other, path)["unchanged"] == 4
    assert export(other).read_bytes() == path.read_bytes()
    assert other.query("session lifetime")[0]["content"].startswith("Tokens")


def test_each_table_is_either_exported_or_known_to_stay(project):
    exported = {
        "atoms",
        "assertions",
        "changes",
        "tombstones",
        "evidence",
        "feedback",
        "disputes",
        "retrievals",
    }
    derived_or_local = ("meta", "labels", "keywords", "vectors", "sqlite_", "team_", "imports")
    with closing(sqlite3.connect(project.path / ".knowl" / "knowl.db")) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    assert {name for name in tables if not name.startswith(derived_or_local)} == exported


def test_any_namespace_can_be_piped_out_and_brought_into_another(project, other):
    project.store("Only for today", namespace="session")
    (other.path / "piped").write_text(project.run("export", "--namespace", "session").stdout)
    other.cli("import", "piped")
    assert [(row["content"], row["namespace"]) for row in other.cli("list")] == [
        ("Only for today", "project")
    ]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("newer", ["theirs", "ours"]), ("skip", ["ours", "ours"]), ("theirs", ["theirs", "theirs"])],
)
def test_divergence_follows_the_policy_and_keeps_our_wording_in_the_history(project, other, policy, expected):
    ids = [project.store("The queue is Redis"), project.store("Lunch is at noon")]
    bring(other, export(project))
    for side, atom_id in ((other, ids[0]), (project, ids[0]), (project, ids[1]), (other, ids[1])):
        update(
            side,
            atom_id,
            content=f"{'ours' if side is other else 'theirs'} {atom_id[: ids.index(atom_id) * 9]}",
        )
    project.store("Something new")
    path, before = export(project), export(other).read_bytes()
    assert "--on-divergence" in other.fails("import", path, "--on-divergence", "fail")
    rehearsed = bring(other, path, onDivergence=policy, dryRun=True)
    assert export(other).read_bytes() == before
    assert bring(other, path, onDivergence=policy) == rehearsed | {"dryRun": False}
    assert [other.show(atom_id)["content"].split()[0] for atom_id in ids] == expected
    assert "ours" in [claim["content"] for claim in other.call("recall.timeline", id=ids[0])["assertions"]]


def test_tombstones_work_in_both_directions(project, other):
    here, there = project.store("Forgotten here"), project.store("Regretted over there")
    bring(other, export(project))
    other.call("knowledge.forget", id=here)
    project.call("knowledge.forget", id=there)
    path = export(project)
    assert bring(other, path, onDivergence="skip")["removed"] == []
    reply = bring(other, path)
    assert (reply["tombstoned"], reply["removed"]) == (1, [there])
    assert other.cli("list") == []
    assert b"Regretted" not in (other.path / ".knowl" / "knowl.db").read_bytes()
    other.cli("snapshot", "restore", reply["snapshot"])
    assert [row["id"] for row in other.cli("list")] == [there]


def test_a_secret_in_an_old_wording_is_left_behind(project, other):
    atom_id = project.store("The token is PLACEHOLDER")
    update(project, atom_id, content="The token is in the vault")
    text = export(project).read_text().replace("PLACEHOLDER", SECRET)
    (other.path / "in.jsonl").write_bytes(sealed(map(json.loads, text.splitlines()[:-1])))
    reply = bring(other, "in.jsonl")
    assert (reply["added"], reply["leftOutCount"]) == (1, 1)
    assert SECRET not in export(other).read_text()


def test_a_truncated_or_altered_file_changes_nothing_and_a_resaved_one_imports(project, other):
    project.store("The cache holds 500 entries")
    good, path = export(project).read_bytes(), other.path / "in.jsonl"
    for bad, cause in [
        (good[: good.rindex(b"{")], "truncated"),
        (good[:200], "truncated"),
        (b"", "truncated"),
        (good.replace(b"500 entries", b"900 entries"), "checksum"),
        (good + good, "after its checksum"),
        (good.decode().encode("utf-16"), "not UTF-8"),
    ]:
        path.write_bytes(bad)
        with pytest.raises(ToolError, match=cause):
            bring(other, path)
    assert other.cli("list") == []
    path.write_bytes(b"\xef\xbb\xbf" + good.replace(b"\n", b"\r\n\r\n"))
    assert bring(other, path)["added"] == 1


def test_input_past_the_limit_is_refused_unread(project):
    for name, size in (("huge.jsonl", 2 << 30), ("huge.md", 3 << 20)):
        with open(project.path / name, "wb") as file:
            file.truncate(size)
        assert "limit" in project.fails("import", name)


def test_a_dry_run_makes_no_store(shared_machine, project):
    project.store("Something")
    fresh = shared_machine.folder()
    fresh.git("init", "-q")
    assert bring(fresh, export(project), dryRun=True)["added"] == 1
    assert not (fresh.path / ".knowl").exists()


def test_markdown_shows_active_atoms_as_text_and_spares_the_users_files(project):
    project.call("knowledge.update", id=project.store("Long gone"), status="archived")
    project.store("# Not a heading\nNever log bodies", title="Logs <b>", category="constraint")
    project.store("<script>alert(1)</script>")
    page = export(project, "memory.md").read_text()
    assert "## Constraint\n\n### Logs \\<b>\n\n> # Not a heading\n> Never log bodies" in page
    assert "```text\n<script>" in page
    assert "Long gone" not in page
    export(project, "memory.md")
    (project.path / "README.md").write_text("Mine")
    assert "--force" in project.fails("export", "README.md")
    assert "not a place" in project.fails("export", ".knowl/knowl.db", "--force")


def test_a_kill_during_an_import_leaves_all_of_it_or_none(machine):
    project = machine.project()
    project.store("Here before")
    write_export(project.path / "in.jsonl", 3_000)
    pid = machine.pid

    def kill_midway(step):
        if json.loads(step)[:2] == ["Importing", 1_000]:
            os.kill(pid, signal.SIGKILL)

    with closing(wire.connect(str(machine.knowl_home), 60)) as connection, suppress(ConnectionError):
        context = b"cwd=%s\0operation=transfer.bring_in" % bytes(project.path)
        wire.exchange(connection, b"call", context, b'{"paths": ["in.jsonl"]}', kill_midway)
    wait_until(lambda: not is_alive(pid))
    assert project.cli("status")["layers"][0]["active"] in (1, 3_001)


def test_not_even_force_writes_over_a_stores_log(project):
    project.store("Precious")
    assert "not a place" in project.fails("export", ".knowl/knowl.db-wal", "--force")
