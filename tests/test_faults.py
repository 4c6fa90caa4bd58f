"""Trouble from outside: a clear error, other projects unaffected, and recovery with no restart."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.harness import ToolError, wait_until

# A real daemon whose wall clock is off by the number of days in a file.
SHIFTED_DAEMON = """
import datetime, pathlib, sys, time
shift, real = pathlib.Path(sys.argv.pop()), time.time
time.time = lambda: real() + 86400 * float(shift.read_text())
class Shifted(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls.fromtimestamp(time.time(), tz)
import knowld.clock
knowld.clock.datetime = Shifted
from knowld.daemon.process import main
main()
"""


@pytest.fixture
def small_disk(machine):
    """A folder that is a 2 MB file system of its own."""
    folder = machine.folder()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder.path], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    machine.close()
    subprocess.run(["umount", folder.path], check=True)


def test_a_full_disk(machine, small_disk):
    other = machine.project()
    small_disk.call("project.init")
    kept, pid = small_disk.store("Customers pay through Stripe."), machine.pid
    with pytest.raises(OSError, match="No space"):
        (small_disk.path / "filler").write_bytes(bytes(3 << 20))
    with pytest.raises(ToolError, match=r"knowl\.db.*free space"):
        small_disk.store("There is no room for this. " * 500)
    assert [row["id"] for row in small_disk.query("billing vendor")] == [kept]
    assert other.store("Other projects go on.")
    (small_disk.path / "filler").unlink()
    added = small_disk.store("There is room again.")
    assert {row["id"] for row in small_disk.query("room")} == {kept, added}
    assert machine.pid == pid


def test_a_read_only_store(machine, small_disk):
    small_disk.call("project.init")
    kept = small_disk.store("Customers pay through Stripe.")
    machine.stop()
    subprocess.run(["mount", "-o", "remount,ro", small_disk.path], check=True)
    with pytest.raises(ToolError, match=r"knowl\.db.*permissions"):
        small_disk.store("This cannot be written.")
    pid = machine.pid
    assert machine.project().store("Other projects go on.")
    subprocess.run(["mount", "-o", "remount,rw", small_disk.path], check=True)
    assert small_disk.store("This can.")
    assert small_disk.query("billing vendor")[0]["id"] == kept
    assert machine.pid == pid


def test_a_clock_that_jumps(machine):
    shift = machine.root / "shift"
    shift.write_text("400")
    daemon = subprocess.Popen([sys.executable, "-c", SHIFTED_DAEMON, shift], env=machine.env)
    wait_until(lambda: machine.pid)
    project = machine.project()
    old = project.store("The dev server listens on port 3000.")
    edited = project.store("Lunch is at noon.")
    shift.write_text("-400")
    new = project.store("The dev server listens on port 5173.")
    project.call("knowledge.update", id=edited, content="The canteen opens at one.")
    assert project.query("dev server port")[0]["id"] == new
    assert project.show(old)["supersededById"] == new
    for atom in (old, edited):
        times = [change["at"] for change in project.call("recall.timeline", id=atom)["changes"]]
        assert times == sorted(times)
    assert machine.pid == daemon.pid
    machine.stop()
    assert daemon.wait() == 0


def test_a_stopped_daemon_answers_once_it_is_continued(machine):
    project = machine.project()
    bridge, atom, pid = project.mcp(), project.store("Customers pay through Stripe."), machine.pid
    os.kill(pid, signal.SIGSTOP)
    bridge.send(b'{"jsonrpc":"2.0","id":"waiting","method":"ping"}')
    os.kill(pid, signal.SIGCONT)
    assert bridge.receive()["id"] == "waiting"
    assert bridge.call("knowl_query", query="billing vendor")[0]["id"] == atom
    assert machine.pid == pid


def test_a_store_deleted_while_in_use(machine):
    project, other = machine.project(), machine.project()
    bridge = project.mcp()
    bridge.call("knowl_store", content="Goes with its folder.")
    kept = other.store("Stays.")
    shutil.rmtree(project.path / ".knowl")
    assert bridge.call("knowl_query", query="folder") == []
    atom = bridge.call("knowl_store", content="Lands in a new file, not in the deleted one.")["id"]
    machine.stop(signal.SIGKILL)
    assert [row["id"] for row in project.query("file")] == [atom]
    assert other.query("stays")[0]["id"] == kept


def test_two_knowl_homes_can_share_a_project(new_machine):
    project = new_machine().project()
    same = type(project)(new_machine(), project.path)
    first = project.store("Customers pay through Stripe.")
    second = same.store("Logs are kept for a month.")
    for folder in (project, same):
        assert [folder.query(text)[0]["id"] for text in ("billing vendor", "log retention")] == [
            first,
            second,
        ]
