"""The daemon's life, with real processes."""

import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knowl_shim
from knowl_shim import wire
from tests.harness import BIN, ToolError, is_alive, wait_until
from tests.soak import survive_kills


def starts(machine):
    return (machine.knowl_home / "knowld.log").read_text().count("listens as")


def raw(machine, data):
    """Everything that the daemon answers to these bytes."""
    with closing(wire.connect(str(machine.knowl_home), 20)) as connection:
        received = b""
        with suppress(ConnectionError):
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            while chunk := connection.recv(65536):
                received += chunk
    return received


def run_client(machine, prelude):
    """A `knowlctl daemon start` in a process that this code has altered."""
    program = (
        f"{prelude}\nimport sys; sys.argv[1:] = ['daemon', 'start']\nfrom knowlctl.main import main; main()"
    )
    return subprocess.run(
        [sys.executable, "-c", program], env=machine.env, cwd=machine.root, capture_output=True, text=True
    )


def as_version(version):
    return f"import knowl_shim; knowl_shim.__version__ = {version!r}"


def test_start_status_and_stop(machine):
    folder = machine.folder()
    assert folder.cli("daemon", "status")["running"] is False
    pid = folder.cli("daemon", "start")["pid"]
    assert folder.cli("daemon", "status")["pid"] == pid
    assert folder.cli("daemon", "stop")["stopped"] is True
    wait_until(lambda: not is_alive(pid))
    assert folder.cli("daemon", "stop")["stopped"] is False


def test_it_runs_in_the_foreground_and_refuses_a_twin(machine):
    daemon = subprocess.Popen([BIN / "knowld"], env=machine.env)
    assert wait_until(lambda: machine.pid) == daemon.pid
    twin = subprocess.run([BIN / "knowld"], env=machine.env, capture_output=True, text=True)
    assert twin.returncode == 1
    assert "already serves" in twin.stderr
    daemon.send_signal(signal.SIGINT)
    assert daemon.wait(30) == 0
    assert not (machine.knowl_home / "run" / "knowld.sock").exists()


def test_twenty_clients_at_once_make_one_daemon(machine):
    ping = b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n'
    pipe = subprocess.PIPE
    launcher = [machine.knowl_home / "bin" / "knowl-mcp"]
    clients = [subprocess.Popen(launcher, env=machine.env, stdin=pipe, stdout=pipe) for _ in range(20)]
    for client in clients:
        client.stdin.write(ping)
        client.stdin.flush()
    assert [json.loads(client.communicate()[0])["result"] for client in clients] == [{}] * 20
    assert starts(machine) == 1


def test_a_stale_socket_is_replaced(machine):
    project = machine.project()
    atom = project.store("Builds run on arm64.")
    machine.stop(signal.SIGKILL)
    assert (machine.knowl_home / "run" / "knowld.sock").exists()
    assert project.cli("query", "builds")[0]["id"] == atom


def test_a_slow_daemon_is_neither_killed_nor_replaced(machine):
    machine.start()
    pid = machine.pid
    os.kill(pid, signal.SIGSTOP)
    try:
        with pytest.raises(wire.Unreachable, match="did not answer in time"):
            wire.Client(str(machine.knowl_home)).request(b"call", [b"operation=project.ping"], b"{}", 0.2)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert machine.pid == pid


def test_a_sandbox_gets_a_message_and_leaves_the_socket_alone(machine):
    machine.start()
    pid = machine.pid
    forbid = "import sys\ndef hook(event, _):\n    if event == 'socket.connect': raise PermissionError(1, 'Operation not permitted')\nsys.addaudithook(hook)"  # noqa: E501
    done = run_client(machine, forbid)
    assert done.returncode == 1
    assert "sandbox" in done.stderr
    assert "knowl_query" in done.stderr
    assert machine.pid == pid


def test_only_a_newer_client_replaces_the_daemon_and_only_once(machine):
    project = machine.project()
    bridge, first = project.mcp(), machine.pid
    assert run_client(machine, as_version("0.0.1")).returncode == 0
    assert machine.pid == first
    # The daemon that this client starts is as old as the last, like a mislabelled build.
    assert run_client(machine, as_version("99.0.0")).returncode == 0
    assert starts(machine) == 2
    wait_until(lambda: not is_alive(first))
    assert bridge.call("knowl_store", content="The bridge outlives its daemon.")["outcome"] == "stored"
    assert machine.status()["version"] == knowl_shim.__version__


@pytest.mark.parametrize("part", ["run/knowld.sock", "."])
def test_it_exits_when_its_socket_or_home_is_removed(machine, part):
    machine.project().query("wait for the start to finish")
    pid, target = machine.pid, machine.knowl_home / part
    shutil.rmtree(target) if target.is_dir() else target.unlink()
    wait_until(lambda: not is_alive(pid))
    assert not target.exists()


def test_a_long_home_with_awkward_characters_works_whatever_tmpdir_says(new_machine, tmp_path):
    machine = new_machine(knowl_home=tmp_path / ("long " * 30) / "it's $home é")
    project = machine.project()
    atom = project.cli("store", "Deploys go out on Tuesdays.", env={"TMPDIR": "/nonexistent"})["id"]
    assert project.mcp().call("knowl_query", query="deploy day")[0]["id"] == atom
    assert starts(machine) == 1


def test_files_are_private(machine):
    project = machine.project()
    project.store("Private by default.")
    project.store("Also private.", namespace="global")
    assert stat.S_IMODE((machine.knowl_home / "run").stat().st_mode) == 0o700
    stores = [*project.path.glob(".knowl/knowl.db*"), *machine.knowl_home.glob("global.db*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in stores} == {0o600}
    assert project.git("status", "--porcelain") == ""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_users_directory_and_connection_are_refused(machine):
    machine.start()
    run = machine.knowl_home / "run"
    stranger = (
        f"import os, socket; os.chdir({str(run)!r}); os.seteuid(4242); s = socket.socket(socket.AF_UNIX);"
        "s.connect('knowld.sock'); print(s.recv(999))"
    )
    run.chmod(0o711)
    (run / "knowld.sock").chmod(0o777)
    assert "only the user who runs it" in subprocess.check_output([sys.executable, "-c", stranger], text=True)
    os.chown(run, 4242, -1)
    assert "not a directory that you own" in machine.folder().fails("list")
    os.chown(run, 0, -1)


@pytest.mark.parametrize(
    ("request_bytes", "complaint"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", b"malformed request"),
        (b"x" * 100_000, b"malformed request"),
        (b"call 0.1 0 999999999\n", b"over the limit"),
        (b"dance 0.1 0 0\n", b"unknown kind"),
        (b"call 0.1 22 3\noperation=recall.query{{{", b"not valid JSON"),
        (b"call 0.1 19 2\noperation=os.system{}", b"no operation"),
    ],
    ids=range(6),
)
def test_a_bad_request_fails_alone(project, request_bytes, complaint):
    bridge, pid = project.mcp(), project.machine.pid
    assert complaint in raw(project.machine, request_bytes)
    assert bridge.call("knowl_query", query="anything") == []
    assert project.machine.pid == pid


def test_fuzzed_frames_never_cause_an_internal_error(project):
    pid = project.machine.pid
    contexts = st.sampled_from(
        [b"", b"operation=knowledge.store", b"operation=recall.query", b"host=claude\0event=Stop"]
    )

    @settings(max_examples=200)
    @given(st.sampled_from([b"call", b"mcp", b"hook"]), contexts, st.binary(max_size=60), st.integers(-2, 2))
    def send(kind, context, body, length_error):
        context += b"\0cwd=" + bytes(project.path)
        header = b"%s 0.1 %d %d\n" % (kind, len(context), len(body) + length_error)
        assert b"internal error" not in raw(project.machine, header + context + body)

    send()
    assert project.machine.pid == pid


def test_a_client_that_never_reads_holds_up_nobody(project):
    atom = project.store("word " * 3_900)
    context, body = b"operation=recall.query\0cwd=" + bytes(project.path), json.dumps({"id": atom}).encode()
    with closing(wire.connect(str(project.machine.knowl_home), 5)) as deaf:
        deaf.sendall((b"call 0.1 %d %d\n" % (len(context), len(body)) + context + body) * 100)
        assert project.store("Others are still served.")


def test_the_log_holds_no_knowledge(machine):
    project = machine.project()
    project.store("The codename is zanzibar.")
    project.query("zanzibar")
    with pytest.raises(ToolError):
        project.store("zanzibar", category="zanzibar")
    machine.stop()
    assert "zanzibar" not in (machine.knowl_home / "knowld.log").read_text()


def test_no_acknowledged_write_is_lost_to_kill_9(machine):
    assert survive_kills(machine, 4).endswith("none lost")


def test_the_model_runtime_leaves_no_telemetry_in_the_users_home(machine):
    project = machine.project()
    project.store("Never deploy on a Friday")
    project.query("deploy")
    assert [path.name for path in machine.home.iterdir()] == [".knowl"]
