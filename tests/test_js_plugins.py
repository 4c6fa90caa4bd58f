"""The OpenCode plugin under Node, for what a headless run can't show. Cline's shares its client."""

import json
import os
import shutil
import signal
import subprocess

import pytest

NODE = shutil.which("node")
pytestmark = pytest.mark.skipif(not NODE and os.environ.get("CI") != "true", reason="needs Node")

SETUP = """
const followUps = [];
const client = { session: { promptAsync: async (request) => followUps.push(request) } };
const hooks = await Knowl({ directory: process.cwd(), client });
"""


@pytest.fixture
def app(machine):
    project = machine.project()
    project.cli("init", "opencode")
    return project


def run(app, script):
    plugin = (app.path / ".opencode/plugins/knowl.js").read_text()
    command = [NODE, "--input-type=module", "-e", plugin + SETUP + script]
    return json.loads(subprocess.check_output(command, cwd=app.path, env=app.machine.env, timeout=60))


def test_the_nudge_is_one_further_turn(app):
    app.call("project.set_setting", key="capture.nudge", value="enforce")
    [request] = run(
        app,
        """const event = { type: "session.idle", properties: { sessionID: "one" } };
        for (let turn = 0; turn < 5; turn++) await hooks.event({ event });
        console.log(JSON.stringify(followUps));""",
    )
    assert request["path"] == {"id": "one"} and "knowl_store" in request["body"]["parts"][0]["text"]


def test_a_hung_daemon_or_a_deleted_launcher_refuses_nothing(machine, app):
    script = """const input = { tool: "write", sessionID: "one" };
    console.log(JSON.stringify([await hooks["tool.execute.before"](input, { args: { filePath: "a" } })]));"""
    os.kill(pid := machine.pid, signal.SIGSTOP)
    try:
        assert run(app, script) == [None]
    finally:
        os.kill(pid, signal.SIGCONT)
    assert app.call("hosts.health")[0]["dropped"] == 1
    machine.stop()
    shutil.rmtree(machine.knowl_home / "bin")
    assert run(app, script) == [None]
