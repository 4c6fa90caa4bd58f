"""Snapshots, and getting a memory back."""

import shutil
import signal
from pathlib import Path

import pytest

from knowld.store.atoms import Store
from knowld.store.snapshots import KeptStore, Shelf
from tests.agent import Agent
from tests.harness import Folder, wait_until
from tests.transfer.test_knowl import holding


def contents(project):
    return sorted(row["content"] for row in project.call("recall.newest"))


def test_a_restore_goes_back_and_can_be_undone(project):
    project.store("Kept from the start")
    taken = project.cli("snapshot", "create")
    assert Path(taken["path"]).is_relative_to(project.machine.knowl_home)
    project.store("Zebras came later")
    private = project.store("Kept from the start", local=True)
    assert "--yes" in project.fails("snapshot", "restore")
    reply = project.cli("snapshot", "restore", taken["id"])
    assert project.show(private)["local"]
    assert [row["content"] for row in project.query("zebras from the start")] == ["Kept from the start"]
    project.cli("snapshot", "restore", reply["previous"])
    assert project.query("striped animals")[0]["content"] == "Zebras came later"


def test_an_altered_snapshot_is_refused_before_anything_is_touched(project):
    project.store("The cache holds 500 entries")
    path = Path(project.cli("snapshot", "create")["path"])
    path.write_bytes(path.read_bytes().replace(b"500 entries", b"900 entries"))
    assert "checksum" in project.fails("snapshot", "restore", path)
    assert contents(project) == ["The cache holds 500 entries"]


def test_git_clean_loses_nothing_and_the_restore_is_offered_everywhere(project):
    project.store("Written a moment before the clean")
    project.git("clean", "-xdf")
    for command in (["query", "clean"], ["status"], ["init"]):
        project.cli(*command)
        assert "knowlctl snapshot restore" in "".join(project.notices)
    agent = Agent(project)
    agent.hook("UserPromptSubmit", prompt="hello")
    assert "knowlctl snapshot restore" in "".join(agent.heard)
    project.store("Zebras came later")
    assert project.cli("snapshot", "restore")["keptSince"] == 1
    assert contents(project) == ["Written a moment before the clean", "Zebras came later"]
    project.query("clean")
    assert project.notices == []


def test_the_offer_can_be_declined(project):
    project.store("Unwanted")
    shutil.rmtree(project.path / ".knowl")
    assert project.cli("snapshot", "dismiss") == {"dismissed": True}
    assert (project.query("unwanted"), project.notices) == ([], [])


def test_a_snapshot_follows_writes_without_being_asked_and_so_outlives_a_kill(machine):
    project = machine.project()
    project.store("Before the crash")
    wait_until(lambda: project.call("snapshots.listing"), 60)
    machine.stop(signal.SIGKILL)
    project.git("clean", "-xdf")
    project.cli("snapshot", "restore")
    assert contents(project) == ["Before the crash"]


def test_forget_reaches_snapshots_after_a_move_and_no_restore_brings_the_atom_back(machine):
    project = machine.project()
    regret = project.store("Xylophone regret")
    project.store("Harmless")
    taken = project.cli("snapshot", "create")
    machine.stop()
    moved = Folder(machine, project.path.rename(machine.root / "moved"))
    moved.cli("export", machine.root / "before.jsonl")
    moved.cli("forget", regret, "--yes")
    assert holding(machine.root, "Xylophone") == [machine.root / "before.jsonl"]
    assert not holding(machine.knowl_home, "xylophon")
    moved.cli("snapshot", "restore", taken["id"])
    assert moved.cli("import", machine.root / "before.jsonl")["tombstoned"] == 1
    assert contents(moved) == ["Harmless"]


@pytest.mark.parametrize("offset", [0, 4096 * 2])
def test_a_damaged_store_is_reported_kept_and_recovered(machine, offset):
    project = machine.project()
    precious, regret = project.store("Precious"), project.store("Xylophone regret")
    machine.stop()
    project.call("knowledge.forget", id=regret)
    machine.stop()
    path = project.path / ".knowl" / "knowl.db"
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 8192)
    damaged = path.read_bytes()
    assert "knowlctl snapshot restore" in project.fails("list")
    doctor = project.run("doctor")
    assert doctor.returncode == 1
    assert "knowlctl snapshot restore" in doctor.stdout
    kept = Path(project.cli("snapshot", "restore")["damagedFile"])
    assert kept.read_bytes() == damaged
    assert contents(project) == ["Precious"]
    assert project.cli("doctor")["ok"]
    project.cli("forget", precious, "--yes")
    assert str(kept) in project.notices[0]


def test_damage_met_in_the_middle_of_a_write_names_the_command_for_that_namespace(machine):
    project = machine.project()
    project.store("Precious", namespace="global")
    machine.stop()
    project.query("precious", namespace="global")
    with (machine.knowl_home / "global.db").open("r+b") as file:
        file.write(b"x" * 60_000)
    error = project.fails("store", "More", "--namespace", "global")
    project.cli(*error.split("`")[1].split()[1:])
    assert project.query("precious", namespace="global")[0]["content"] == "Precious"


def test_automatic_snapshots_rotate_and_manual_ones_stay(tmp_path, monkeypatch):
    store, shelf = Store(tmp_path / "knowl.db"), Shelf(tmp_path, tmp_path / "knowl.db")
    store.create()
    manual = shelf.take_from(store, "manual")
    for moment in (
        f"2099-01-0{day}T1{hour}:{minute}0" for day in "12345" for hour in "01" for minute in "0123"
    ):
        monkeypatch.setattr("knowld.clock.now", lambda moment=moment: f"{moment}:00.000Z")
        shelf.take_from(store, "automatic")
    *automatic, oldest = shelf.all()
    kept = ["05T11:30", "05T11:20", "05T11:00", "05T10:00", "04T10:00", "03T10:00"]
    assert ([snapshot.created_at[8:16] for snapshot in automatic], oldest) == (kept, manual)
    assert len(list(shelf.folder.glob("*.db"))) == 7
    store.close()


def test_a_migration_is_preceded_by_a_snapshot(tmp_path):
    store = KeptStore(tmp_path / "knowl.db", tmp_path)
    store.create()
    store._migrations = (*store._migrations, "CREATE TABLE later (x)")
    assert store.value("PRAGMA user_version") == 2
    (snapshot,) = store.shelf.all()
    assert snapshot.reason == "before-migration"
    assert b"CREATE TABLE later" not in Path(snapshot.path).read_bytes()
    store.close()


@pytest.mark.parametrize("how", ["gc", "restore"])
def test_forget_reaches_an_atom_that_only_snapshots_have(project, how):
    project.store("Harmless")
    earlier, regret = project.call("snapshots.create"), project.store(f"Quokka regret of a {how}")
    if how == "gc":
        project.call("knowledge.update", id=regret, status="archived")
        project.call("gc.preview", olderThanDays=0)
        holder = project.call("gc.apply")["snapshot"]
    else:
        holder = project.call("snapshots.restore", id=earlier["id"])["previous"]
    assert project.cli("forget", regret[:8], "--yes")["id"] == regret
    assert not holding(project.machine.knowl_home, f"Quokka regret of a {how}")
    project.call("snapshots.restore", id=holder)
    assert "no atom" in project.fails("show", regret)


def test_prune_deletes_only_the_snapshots_of_projects_that_are_gone(machine):
    gone, cleaned, moved = projects = [machine.project() for _ in range(3)]
    for project in projects:
        project.store("Something")
    machine.stop()
    shutil.rmtree(gone.path)
    cleaned.git("clean", "-xdf")
    Folder(machine, moved.path.rename(machine.root / "moved")).query("something")
    assert "--yes" in cleaned.fails("snapshot", "prune")
    pruned = cleaned.cli("snapshot", "prune", "--yes")
    assert {one["store"] for one in pruned} == {f"{gone.path}/.knowl/knowl.db"}
    assert not any(Path(one["path"]).exists() for one in pruned)
