"""Two real sessions in one project: one changes a signature while the other is at work."""

import pytest

from tests.real_hosts.model import Step
from tests.real_hosts.runners import ClaudeCode, Codex

LIB = "def price(item):\n    return item.cost\n"
APP = "from lib import price\n\ntotal = 0\n"


@pytest.fixture
def app(machine):
    project = machine.project()
    (project.path / "lib.py").write_text(LIB)
    (project.path / "app.py").write_text(APP)
    project.cli("config", "set", "impact.gate", "enforce")
    return project


def edit(path, old, new, **options):
    return Step("Edit", {"file_path": str(path), "old_string": old, "new_string": new}, **options)


@pytest.mark.parametrize("transport", ["mcp", "command"])
def test_a_caller_of_a_changed_signature_is_refused_with_its_reason(machine, app, model, transport):
    claude = ClaudeCode(model, app.path, machine.home, machine.knowl_home)
    app.cli("config", "set", "hooks.transport", transport)
    app.cli("init", "claude")
    lib, caller = app.path / "lib.py", app.path / "app.py"

    requests = claude.run(
        "Add up the prices",
        claude.read("lib.py"),
        claude.read("app.py"),
        edit(caller, "0", "price(book)", first=lambda: claude.execute(*claude.command("Add tax [[other]]"))),
        claude.read("lib.py"),
        edit(caller, "0", "price(book, vat)"),
        other=[claude.read("lib.py"), edit(lib, "price(item)", "price(item, tax)")],
    )

    assert "Re-open lib.py" not in requests[2]
    assert "Re-open lib.py first" in requests[3]
    assert "was `def price(item)`, now `def price(item, tax)`" in requests[3]
    assert "Re-open" not in model.requests["other"][-1]
    assert caller.read_text() == APP.replace("0", "price(book, vat)")


def test_codex_is_refused_a_patch_to_a_file_that_a_person_changed(machine, app, model):
    codex = Codex(model, app.path, machine.home, machine.knowl_home)
    app.cli("init", "codex")
    codex.approve()
    lib, changed = app.path / "lib.py", LIB + "# checked\n"
    patch = (
        "*** Begin Patch\n*** Update File: lib.py\n@@\n-    return item.cost\n+    return 0\n*** End Patch\n"
    )

    requests = codex.run(
        "Make it free",
        codex.read("lib.py"),
        Step("apply_patch", patch, first=lambda: lib.write_text(changed)),
    )

    assert "Re-open lib.py first" in requests[-1]
    assert lib.read_text() == changed
