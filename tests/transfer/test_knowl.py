"""Coming from the TypeScript Knowl."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.transfer.knowl_files import (
    ITEMS,
    LEAKY,
    NEW,
    OLD,
    SECRET,
    SKILL,
    export_records,
    item,
    sealed,
    write_store,
)


def holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def believed(project, date):
    return [
        row["content"] for row in project.query("uploads capped", asOf=date) if "Upload" in row["content"]
    ]


def assert_arrived(project, reply):
    assert reply["added"] == 3
    assert [(left["id"], "secret" in left["reason"]) for left in reply["leftOut"]] == [(LEAKY, True)]
    assert SECRET[:10] not in json.dumps(reply)
    new = project.show(NEW)
    assert (new["tier"], new["provenance"], new["tags"]) == ("verified", "observed", ["web"])
    assert new["content"] == ITEMS[1]["content"]
    assert project.show(OLD)["supersededById"] == NEW
    assert believed(project, "2026-03-03") == ["Uploads are capped at 10 MB."]
    assert believed(project, "2026-03-07") == ["Uploads are capped at 50 MB."]
    assert "abc1234" in json.dumps(project.cli("evidence", NEW))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_export_keeps_ids_history_standing_and_evidence(project, version):
    (project.path / "k.jsonl").write_bytes(sealed(export_records(version)))
    assert_arrived(project, project.cli("import", "k.jsonl"))
    assert not holding(project.path / ".knowl", SECRET)


def test_a_later_version_is_refused(project):
    (project.path / "k.jsonl").write_bytes(sealed(export_records(4)))
    assert "version 4" in project.fails("import", "k.jsonl")


def test_a_store_also_keeps_steps_and_never_publish_marks_which_a_later_export_leaves_alone(project):
    source = write_store(project.path / "old" / "knowl.db")
    before = source.read_bytes()
    assert_arrived(project, project.cli("import", "old"))
    assert source.read_bytes() == before
    assert list(source.parent.iterdir()) == [source]
    (project.path / "k.jsonl").write_bytes(sealed(export_records()))
    assert project.cli("import", "k.jsonl", "--on-divergence", "fail")["unchanged"] == 3
    skill = project.show(SKILL)
    assert (skill["steps"], skill["local"]) == (["bump version", "tag"], True)


def test_one_bad_item_stops_the_whole_import(project):
    write_store(project.path / "k.db", [*ITEMS, item("f" * 16, "Odd", category="rumour")])
    assert "f" * 16 in project.fails("import", "k.db")
    assert project.cli("list") == []


def test_init_migrates_stores_settings_and_hooks(machine):
    project = machine.folder()
    folder = project.path / ".knowl"
    before = write_store(folder / "knowl.db", [*ITEMS, item("f" * 16, "x" * 30_000)]).read_bytes()
    write_store(machine.knowl_home / "global.db", [item("a" * 16, "I like tabs")])
    vector = {"preset": "granite-small-en-r2", "model": "onnx-community/granite"}
    theirs = {"search": {"vector": vector}, "impact": {"gate": "enforce"}, "capture": {"nudge": True}}
    (folder / "config.json").write_text(json.dumps(theirs))
    hook = {"type": "command", "command": "knowl agent-hook claude SessionStart --json"}
    settings = (project / ".claude").path / "settings.local.json"
    settings.write_text(json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}))

    everywhere, here = project.cli("init")["migrated"]
    assert (everywhere["added"], here["added"], here["leftOutCount"]) == (1, 3, 2)
    assert (folder / "knowl.typescript.db").read_bytes() == before
    assert json.loads((folder / "config.typescript.json").read_text()) == theirs
    assert json.loads((folder / "config.json").read_text()) == {"version": 1, "impact": {"gate": "enforce"}}
    assert project.cli("status")["search"] == "by meaning and keyword"
    assert "agent-hook" not in settings.read_text()
    assert project.query("tabs", namespace="global")[0]["id"] == "a" * 16
    assert project.cli("init")["migrated"] == []

    project.cli("forget", OLD, "--yes")
    assert not holding(folder, "capped at 10 MB")
    with closing(sqlite3.connect(folder / "knowl.typescript.db")) as original:
        assert original.execute("SELECT count(*) FROM knowledge_items").fetchone() == (4,)


def test_migration_reads_what_is_still_in_the_wal(machine):
    project = machine.folder()
    path = write_store(project.path / ".knowl" / "knowl.db")
    with closing(sqlite3.connect(path)) as running:
        with running:
            running.execute("UPDATE knowledge_items SET content = 'Just written' WHERE id = ?", (SKILL,))
        project.call("project.init")
    assert project.show(SKILL)["content"] == "Just written"
    assert project.cli("doctor")["ok"]


def test_a_nested_conflict_scope_is_kept_as_text(project):
    keyed = item("0" * 16, "Keyed", conflictKey="db", conflictScope={"regions": ["eu"], "live": True})
    (project.path / "k.jsonl").write_bytes(sealed([export_records()[0], {"type": "item", "item": keyed}]))
    project.cli("import", "k.jsonl")
    assert project.show("0" * 16)["conflictScope"] == {"regions": '["eu"]', "live": True}
