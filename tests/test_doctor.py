"""`knowlctl doctor` finds each fault, and names its remedy."""

import json


def faults(folder):
    done = folder.run("doctor", "--json")
    reply = json.loads(done.stdout)
    found = {
        check["name"]: f"{check['detail']}; {check['remedy']}" for check in reply["checks"] if not check["ok"]
    }
    assert done.returncode == bool(found) == (not reply["ok"])
    return found


def test_a_sound_setup_has_no_faults_and_broken_wiring_is_not_repaired(machine):
    project = machine.project()
    project.cli("init", "claude")
    project.store("Something")
    project.hook("claude", "SessionStart", {"session_id": "s", "hook_event_name": "SessionStart"})
    details = {check["name"]: check["detail"] for check in project.cli("doctor")["checks"]}
    assert details["project vectors"] == "1 of 1 atoms have one"
    assert details["claude events"].startswith("1 received")
    assert "claude wiring" in details

    (project.path / ".mcp.json").unlink()
    project.hook("claude", "SessionStart", "not JSON")
    found = faults(project)
    assert "knowlctl init claude" in found["claude wiring"]
    assert "1 dropped" in found["claude events"]
    assert not (project.path / ".mcp.json").exists()


def test_a_missing_model_and_launcher(new_machine):
    machine = new_machine(model=False)
    project = machine.project()
    (machine.knowl_home / "bin" / "knowl-hook").chmod(0o600)
    found = faults(project)
    assert found.keys() == {"model", "launchers"}
    assert all("knowlctl init" in fault for fault in found.values())


def test_a_broken_project_is_one_fault(project):
    (project.path / ".knowl" / "config.json").write_text("{")
    assert sum("config.json" in fault for fault in faults(project).values()) == 1


def test_it_still_reports_when_the_daemon_cannot_start(machine):
    (machine.knowl_home / "run").write_text("a file in the way")
    folder = machine.folder()
    assert faults(folder).keys() == {"daemon"}
    assert "launchers" in folder.run("doctor").stdout
    (machine.knowl_home / "run").unlink()
    assert faults(folder) == {}
