"""Installs made outside the checkout, as users make them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from knowl_shim import __version__
from tests.harness import is_alive, wait_until

ROOT = Path(__file__).parent.parent
UV = Path(sys.executable).with_name("uv")


@pytest.fixture(params=["wheel", "git"])
def install(request, tmp_path):
    """A new environment with the product in it."""
    if request.param == "wheel":
        subprocess.run([UV, "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
        [source] = tmp_path.glob("*.whl")
    else:
        source = f"git+{ROOT.as_uri()}"
    environment = tmp_path / "install dir"
    subprocess.run([UV, "venv", "--quiet", "--python", sys.executable, environment], check=True)
    subprocess.run(
        [UV, "pip", "install", "--quiet", "--python", environment, source], check=True, cwd=tmp_path
    )
    return environment


def test_an_install_runs_the_main_job_and_hands_over_when_upgraded(install, machine):
    project = machine.folder()
    project.git("init", "-q")
    subprocess.run(
        [install / "bin" / "knowlctl", "init", "claude"], cwd=project.path, env=machine.env, check=True
    )
    assert str(install) in (machine.knowl_home / "bin" / "knowl-hook").read_text()
    bridge = project.mcp()
    bridge.call("knowl_store", category="decision", content="Customers pay through Stripe.")
    card = json.loads(
        project.hook("claude", "SessionStart", {"session_id": "new", "source": "startup"}).stdout
    )
    assert "Customers pay through Stripe." in card["hookSpecificOutput"]["additionalContext"]

    old = machine.pid
    [version_file] = install.glob("lib/*/site-packages/knowl_shim/__init__.py")
    upgraded = version_file.read_text().replace(__version__, "999.0.0")
    version_file.unlink()  # it may be a hard link into uv's cache
    version_file.write_text(upgraded)
    wait_until(lambda: not is_alive(old))
    assert "Stripe" in bridge.call("knowl_query", query="billing vendor")[0]["content"]
    assert machine.status()["version"] == "999.0.0"
