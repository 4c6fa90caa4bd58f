"""The service, the registry manifest, the audit, and installs made outside the checkout."""

import json
import plistlib
import re
import shutil
import signal
import subprocess
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from knowl_shim import __version__
from knowlctl.service import Launchd
from tests.harness import BIN, Mcp, is_alive, wait_until

ROOT = Path(__file__).parent.parent


def test_the_name_and_version_agree_everywhere():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    server = json.loads((ROOT / "packaging" / "server.json").read_text())
    [package] = server["packages"]
    assert re.fullmatch(rf"[a-zA-Z0-9.-]+/{project['name']}", server["name"])
    assert package["identifier"] == project["name"]
    assert server["description"] == project["description"]
    assert len(server["description"]) <= 100
    assert f"<!-- mcp-name: {server['name']} -->" in (ROOT / project["readme"]).read_text()
    released = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert server["version"] == package["version"] == released == __version__


def test_the_command_that_the_registry_runs_is_the_bridge(project):
    [package] = json.loads((ROOT / "packaging" / "server.json").read_text())["packages"]
    command = [BIN / package["identifier"], *(argument["value"] for argument in package["packageArguments"])]
    project.machine.bridges.append(bridge := Mcp(command, project.path, project.machine.env))
    assert bridge.call("knowl_store", content="Served from the registry.")["outcome"] == "stored"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_systemd_unit_is_valid_and_is_enabled_then_removed(new_machine, tmp_path):
    machine = new_machine(knowl_home=tmp_path / 'a "100%" $home')
    folder, systemctl = machine.folder(), tmp_path / "systemctl"
    systemctl.write_text(
        f'#!/bin/sh\necho "$2" >> {tmp_path}/calls\necho active\n'
    )  # no user manager runs here
    systemctl.chmod(0o755)
    machine.env["PATH"] = f"{tmp_path}:{machine.env['PATH']}"
    unit = Path(folder.cli("service", "install")["file"])
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, verified.stderr) == (0, "")
    assert folder.cli("service", "status")["state"] == "running"
    unit.write_text("edited")
    [check] = [row for row in json.loads(folder.run("doctor", "--json").stdout)["checks"] if not row["ok"]]
    assert (check["name"], check["remedy"]) == ("service", "run `knowlctl service install`")
    folder.cli("service", "uninstall")
    assert folder.cli("service", "status")["installed"] is False
    assert (tmp_path / "calls").read_text().split() == [
        "daemon-reload",
        "enable",
        "restart",
        "is-active",
        "disable",
    ]


def test_the_launchd_agents_command_takes_over_from_an_on_demand_daemon(machine):
    agent = plistlib.loads(Launchd(machine.knowl_home).definition())
    assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})
    bridge, first = machine.project().mcp(), machine.pid
    service = subprocess.Popen(agent["ProgramArguments"], env={"HOME": str(machine.home)})
    wait_until(lambda: machine.pid == service.pid and not is_alive(first))
    assert bridge.call("knowl_store", content="Served by the service.")["outcome"] == "stored"
    service.send_signal(signal.SIGTERM)
    assert service.wait(30) == 0


@pytest.mark.parametrize(
    ("answers", "exit_code"),
    [(["clean"], 0), (["finding"], 1), (["down", "down", "clean"], 0), (["down"] * 4, 1)],
)
def test_the_audit_retries_only_an_outage(tmp_path, answers, exit_code):
    package = {"name": "six", "ecosystem": "PyPI"}
    finding = {
        "id": "TEST-1",
        "schema_version": "1.0.0",
        "summary": "x",
        "affected": [{"package": package, "ranges": []}],
    }
    left = list(answers)

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            answer = left.pop(0)
            self.send_response(503 if answer == "down" else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"vulns": [finding]} if answer == "finding" else {}).encode())

    (tmp_path / "six-1.0.dist-info").mkdir()
    (tmp_path / "six-1.0.dist-info" / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: six\nVersion: 1.0\n"
    )
    with HTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever).start()
        options = ["--path", tmp_path, "-s", "osv", "--osv-url", f"http://127.0.0.1:{server.server_port}"]
        environment = {"HOME": str(tmp_path), "AUDIT_PAUSE_SECONDS": "0"}
        done = subprocess.run(
            [sys.executable, ROOT / "packaging" / "audit", *options], env=environment, capture_output=True
        )
        server.shutdown()
    assert (done.returncode, left) == (exit_code, []), done.stderr
