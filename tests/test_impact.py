"""Change impact and the write gate, through hooks, MCP and the CLI."""

import json
import os
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.agent import Agent
from tests.harness import ToolError

LIB = "def price(item):\n    return item.cost\n\n\ndef label(item):\n    return item.name\n"
NEW_LIB = LIB.replace("price(item)", "price(item, tax)")
APP = "from lib import price\n\n\ndef main():\n    pass\n"


def set_up(project, gate="enforce"):
    (project.path / "lib.py").write_text(LIB)
    (project.path / "app.py").write_text(APP)
    project.call("project.set_setting", key="impact.gate", value=gate)
    return Agent(project)


@pytest.fixture
def agent(project):
    return set_up(project)


def save(project, path="lib.py", text=NEW_LIB):
    """As a person's editor does it."""
    (project.path / "draft").write_text(text)
    (project.path / "draft").replace(project.path / path)


def test_another_sessions_edit_is_refused_until_it_is_read(project, agent):
    agent.read("lib.py")
    Agent(project).edit("lib.py", "price(item)", "price(item, tax)")
    reason = agent.edit("lib.py", "item.name", "item.title")
    assert "Re-open lib.py" in reason
    assert "was `def price(item)`, now `def price(item, tax)`" in reason
    agent.read("lib.py")
    assert agent.edit("app.py", "pass", "price(1, 2)") is None
    assert [f["resolution"] for f in project.cli("impact", "--all")] == ["repaired"]


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("cat lib.py", True),
        ("mkdir src; cd src && sed -n 1,2p ../lib.py", True),
        ("grep price lib.py", False),
        ("cat lib.py | wc -l", False),
    ],
)
def test_shell_reads_and_a_persons_editor(project, agent, command, refused):
    agent.shell(command)
    save(project)
    assert bool(agent.edit(project.path / "lib.py", "name", "title")) == refused


def test_an_unchanged_file_is_not_refused(project, agent):
    agent.read("lib.py")
    save(project, text=LIB)
    os.utime(project.path / "lib.py", (1, 1))
    assert agent.edit("lib.py", "name", "title") is None
    assert agent.news() == ""


def test_a_read_outlasts_its_turn_and_the_daemon(machine):
    project = machine.project()
    agent = set_up(project)
    agent.read("lib.py")
    agent.hook("Stop")
    machine.stop()
    save(project)
    agent.hook("UserPromptSubmit", prompt="go on")
    assert "now `def price(item, tax)`" in agent.edit("app.py", "pass", "price(1)")


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("price(1)", True),
        ("lib.price(1)", True),
        ("label(1)", False),
        ("pass  # not price(1)", False),
        ("print('price(1)')", False),
        ("pass\ndef price(a): return price(a)", False),
    ],
)
def test_editing_a_caller(project, agent, text, refused):
    agent.read("lib.py")
    save(project)
    assert bool(agent.edit("app.py", "pass", text)) == refused


@pytest.mark.parametrize(
    ("path", "source", "caller", "call"),
    [
        ("cart.py", "class Cart:\n  def __init__(self%s): ...", "a.py", "Cart()"),
        ("cart.py", "def total(a%s): ...", "a.py", "from cart import total as t\nt(1)"),
        ("cart.ts", "export class Cart { total(a%s) {} }", "a.tsx", "cart.total(1)"),
        ("cart.js", "export const Cart = (a%s) => 1", "a.jsx", "<Cart a={1} />"),
        ("cart.go", "package a\nfunc Total(a%s int) {}", "a.go", "x := Total(1)"),
        ("cart.rs", "impl Cart { fn new(a: u8%s) {} }", "a.rs", "let c = Cart::new(1);"),
        ("Cart.java", "class Cart { void addItem(int a%s) {} }", "A.java", "mine.addItem(1);"),
    ],
)
def test_callers_in_each_language(project, agent, path, source, caller, call):
    save(project, path, source % "")
    agent.read(path)
    save(project, path, source % {"rs": ", b: u8", "java": ", int b"}.get(path.split(".")[1], ", b"))
    assert agent.write("notes.md", call) is None
    assert f"Re-open {path}" in agent.write(caller, call)


def test_a_common_method_name_is_not_taken_for_a_call(project, agent):
    save(project, "cache.py", "class Cache:\n  def get(self): ...")
    agent.read("cache.py")
    save(project, "cache.py", "class Cache:\n  def get(self, key): ...")
    assert agent.edit("app.py", "pass", "{}.get(1)") is None


def test_a_new_body_or_a_shell_read_does_not_stop_a_caller(project, agent):
    by_shell = Agent(project)
    agent.read("lib.py")
    by_shell.shell("cat lib.py")
    save(project, text=LIB.replace("cost", "net"))
    assert agent.write("one.py", "price(1)") is None
    save(project)
    assert by_shell.write("two.py", "price(1)") is None
    assert "was `def price(item)`, now `def price(item, tax)`" in by_shell.news()


def test_a_partial_read_asserts_only_what_it_showed(project, agent):
    inside_price = Agent(project)
    agent.read("lib.py", offset=5, limit=2)
    inside_price.read("lib.py", offset=2, limit=1)
    save(project)
    assert sorted(
        f["tier"] for tier in ("certain", "likely", "possible") for f in project.cli("impact", "--tier", tier)
    ) == ["likely", "possible"]
    assert agent.news() == ""
    assert agent.edit("app.py", "pass", "price(1)") is None
    save(project, text=NEW_LIB.replace("name", "title"))
    assert "label changed inside" in agent.edit("lib.py", "cost", "net")


@pytest.mark.parametrize(("path", "tier"), [("notes.txt", "certain"), ("script.py", "likely")])
def test_a_partial_read_without_symbols_asserts_its_lines(project, agent, path, tier):
    text = "import one\nimport two\nimport three\n"
    save(project, path, text)
    agent.read(path, offset=2, limit=1)
    for elsewhere in ("one", "three"):
        save(project, path, text.replace(elsewhere, "something_else"))
        assert agent.news() == ""
    save(project, path, text.replace("two", "six"))
    assert f"{path} changed ({tier}" in agent.news()


def test_rereading_other_lines_clears_nothing(project, agent):
    agent.read("lib.py")
    save(project)
    agent.read("lib.py", offset=5, limit=2)
    assert agent.write("one.py", "price(1)")
    agent.read("lib.py", offset=1, limit=2)
    assert agent.write("two.py", "price(1)") is None


def test_an_agent_is_never_locked_out(project, agent):
    agent.read("lib.py")
    save(project)
    assert agent.shell("sed -i s/name/title/ lib.py")
    save(project, text=NEW_LIB.replace("tax", "vat"))
    assert agent.shell("sed -i s/name/title/ lib.py") is None


@settings(max_examples=25)
@given(steps=st.lists(st.sampled_from(["read", "cat", "edit", "other edit", "touch"]), max_size=10))
def test_a_write_is_refused_exactly_when_another_changed_what_was_read(project, agent, steps):
    agent, file = Agent(project, mcp=agent.mcp), project.path / "lib.py"
    save(project, text=LIB)
    known = stale = False
    for number, step in enumerate(steps):
        if step in ("read", "cat"):
            agent.read("lib.py") if step == "read" else agent.shell("cat lib.py")
            known, stale = True, False
        elif step == "edit":
            assert bool(agent.edit("lib.py", "item.cost", "item.cost + 1")) == stale
            assert agent.edit("lib.py", "item.cost", "item.cost + 2") is None
            stale = False
        elif step == "other edit":
            file.write_text(f"{file.read_text()}x = {number}\n")
            stale = known
        else:
            file.touch()


def test_a_session_is_told_once_and_only_of_others_changes(project, agent):
    agent.read("lib.py")
    agent.edit("lib.py", "name", "title")
    agent.shell("sed -i s/title/text/ *.py && echo 'import os' >> lib.py")
    agent.shell("ruff check --fix lib.py; ruff format")
    assert "import os" not in (project.path / "lib.py").read_text()
    assert agent.news() == ""
    save(project)
    agent.shell("ruff format")
    assert agent.news().count("was `def price(item)`, now `def price(item, tax)`") == 1
    save(project, text=NEW_LIB + "# saved again\n")
    assert agent.news() == ""


def test_removing_a_directory_is_the_sessions_own_edit(project, agent):
    save(project / "src")
    agent.read("src/lib.py")
    agent.shell("rm -r src")
    assert agent.news() == ""


def test_git_and_deletion_are_noticed(project, agent):
    project.git("add", "lib.py")
    save(project)
    save(project, "Makefile", "all:")
    agent.read("lib.py")
    agent.shell("cat Makefile")
    agent.shell("git checkout -q lib.py")
    assert "now `def price(item)`" in agent.news()
    (project.path / "Makefile").unlink()
    assert "Makefile was deleted" in agent.news()


def test_a_change_among_many_reads_is_noticed(project, agent):
    for number in range(150):
        (project.path / f"{number}.txt").write_text("old")
    agent.shell("cat " + " ".join(f"{number}.txt" for number in range(150)))
    Agent(project).write("140.txt", "new")
    assert "140.txt" in agent.news()
    save(project, "100.txt", "new")
    agent.hook("UserPromptSubmit", prompt="go on")
    assert "100.txt" in "".join(agent.heard)


def test_layout_alone_and_an_undone_change_stop_nothing(project, agent):
    agent.read("lib.py")
    save(project, text=LIB.replace("(item)", "(\n    item,\n)"))
    assert agent.news() == ""
    save(project)
    assert agent.news()
    save(project, text=LIB)
    assert agent.edit("lib.py", "name", "title") is None
    assert project.cli("impact") == []


def test_output_that_the_model_never_got_is_no_read(project, agent):
    agent.shell("cat lib.py", persistedOutputPath="/tmp/output")
    save(project)
    assert agent.edit("lib.py", "name", "title") is None


def test_a_fork_inherits_reads_and_a_subagent_does_not(project, agent):
    agent.read("lib.py")
    fork, fresh = agent.subagent("fork"), agent.subagent()
    assert fresh.edit("lib.py", "price(item)", "price(item, tax)") is None
    assert fork.edit("lib.py", "name", "title")
    assert agent.news()


def test_each_worktree_has_its_own_files(project, agent):
    project.git("add", "lib.py")
    project.git("commit", "-qm", "first")
    tree = project.machine.folder()
    project.git("worktree", "add", "-q", tree.path)
    there = Agent(tree)
    agent.read("lib.py")
    there.read("lib.py")
    save(tree)
    assert agent.edit("lib.py", "name", "title") is None
    assert there.edit("lib.py", "name", "title")


def test_odd_files_fail_nothing(project, agent, tmp_path):
    os.mkfifo(project.path / "pipe.py")
    (tmp_path / "outside.py").write_text(LIB)
    (project.path / "link.py").symlink_to(tmp_path / "outside.py")
    (project.path / "binary.py").write_bytes(b"\0\xff")
    (project.path / "broken.py").write_text("def (((")
    with (project.path / "huge.py").open("wb") as file:
        file.truncate(1 << 34)
    for name in ("pipe", "link", "binary", "broken", "huge", "missing", "lib"):
        agent.read(f"{name}.py")
    (tmp_path / "outside.py").write_text(NEW_LIB)
    for name in ("binary", "broken", "huge"):
        save(project, f"{name}.py", "changed")
    (project.path / "lib.py").unlink()
    os.mkfifo(project.path / "lib.py")
    assert agent.edit("app.py", "pass", "price(1)") is None
    assert sorted(f["path"] for f in project.cli("impact")) == ["binary.py", "broken.py", "huge.py"]


def test_a_damaged_read_set_allows_the_write_and_is_replaced(machine):
    project = machine.project()
    agent = set_up(project)
    agent.read("lib.py")
    machine.stop()
    (machine.knowl_home / "reads.db").write_text("rubbish")
    save(project)
    assert project.store("Prices include tax", affectedPaths=["lib.py"])
    assert agent.edit("lib.py", "name", "title") is None
    agent.read("lib.py")
    save(project)
    assert agent.edit("lib.py", "name", "title")


def test_idle_read_sets_and_their_findings_expire(machine):
    project = machine.project()
    set_up(project).read("lib.py")
    save(project)
    assert project.cli("impact")
    machine.stop()
    database = sqlite3.connect(machine.knowl_home / "reads.db", isolation_level=None)
    database.execute("UPDATE readers SET active_at = '2020'")
    database.close()
    Agent(project).news()
    assert [finding["resolution"] for finding in project.cli("impact", "--all")] == ["expired"]


@pytest.mark.parametrize(("key", "value"), [("impact.gate", "off"), ("impact.enabled", "false")])
def test_it_can_be_turned_off(project, agent, key, value):
    project.cli("config", "set", key, value)
    agent.read("lib.py")
    save(project)
    assert agent.edit("lib.py", "name", "title") is None
    assert bool(agent.news()) == (key == "impact.gate")
    assert project.cli("status")["gate"]["withheld"] == 0


def test_the_shadow_gate_is_measured_by_verdicts(project):
    agent = set_up(project, gate=None)
    assert "not yet measured" in project.run("status").stdout
    for number in range(40):
        agent.read("lib.py")
        save(project, text=f"{LIB}# {number}\n")
        assert agent.edit("lib.py", "name", "title") is None
    assert "lib.py changed" in agent.news()
    gate = project.cli("status")["gate"]
    assert (gate["mode"], gate["withheld"], gate["adjudicated"], gate["precision"]) == ("shadow", 40, 0, None)

    first, second, third, *rest = (finding["id"] for finding in project.cli("impact"))
    project.cli("impact", "resolve", first[:8], "repaired")
    gate = project.cli("status")["gate"]
    assert (gate["preciseEnough"], gate["enoughAdjudicated"]) == (True, False)
    assert "already closed" in project.fails("impact", "resolve", first, "dismissed")
    for wrong in (second, third):
        agent.mcp.call("knowl_impact", resolve={"id": wrong, "resolution": "false_positive"})
    for right in rest:
        agent.mcp.call("knowl_impact", resolve={"id": right, "resolution": "dismissed"})
    printed = project.run("status").stdout
    assert "95.0% (2 false positives)" in printed
    assert "≥95% over ≥40 adjudicated: cleared" in printed
    assert agent.mcp.call("knowl_impact") == []


def test_a_dismissed_finding_stops_nothing(project, agent):
    agent.read("lib.py")
    save(project)
    [finding] = agent.mcp.call("knowl_impact")
    with pytest.raises(ToolError, match="false_positive"):
        agent.mcp.call("knowl_impact", resolve={"id": finding["id"], "resolution": "fixed"})
    assert "no finding" in project.machine.project().fails("impact", "resolve", finding["id"], "dismissed")
    project.cli("impact", "resolve", finding["id"], "dismissed")
    assert agent.edit("app.py", "pass", "price(1)") is None
    save(project, text=NEW_LIB + "# another change")
    assert agent.edit("lib.py", "name", "title")


def test_the_tool_is_cheap_to_list(agent):
    [tool] = [t for t in agent.mcp.request("tools/list")["result"]["tools"] if t["name"] == "knowl_impact"]
    assert len(json.dumps(tool, separators=(",", ":"))) <= 750


def test_each_of_several_edits_in_one_call_is_judged(project, agent):
    agent.read("lib.py")
    save(project)
    edits = [{"old_string": "main", "new_string": "run"}, {"old_string": "pass", "new_string": "price(1)"}]
    assert "Re-open lib.py" in agent.use("MultiEdit", {"file_path": "app.py", "edits": edits})


def test_the_gate_works_on_in_a_directory_that_was_removed(project, agent):
    agent.read("lib.py")
    agent.shell("mkdir build; cd build; rmdir ../build")
    save(project)
    assert "Re-open lib.py" in agent.edit(project.path / "lib.py", "name", "title")


def test_a_moved_project_keeps_its_precision_and_read_sets(project):
    agent = set_up(project, gate=None)
    agent.read("lib.py")
    agent.read("app.py")
    save(project)
    agent.edit("lib.py", "name", "title")
    project.path = project.path.rename(f"{project.path}-moved")
    status = project.cli("status")
    assert (status["gate"]["withheld"], status["recallGap"]["all"]["touches"]) == (1, 3)
    save(project, "app.py", "pass")
    assert "app.py changed" in Agent(project, agent.identity["session_id"]).news()


def test_a_read_counts_though_the_host_cut_its_output_inside_an_emoji(project, agent):
    call = {"tool_name": "Bash", "tool_input": {"command": "cat lib.py"}}
    project.hook("claude", "PostToolUse", agent.identity | call | {"tool_response": {"stdout": "\ud83d"}})
    save(project)
    assert agent.edit("lib.py", "name", "title")


@pytest.mark.parametrize("line", ["cat > new.py <<'END'", "mkdir src && cat <<END > src/new.py"])
def test_a_caller_written_by_a_here_document_is_judged(project, agent, line):
    agent.read("lib.py")
    save(project)
    assert agent.shell(f"{line}\nlabel(1)\nEND") is None
    assert "Re-open lib.py" in agent.shell(f"{line}\nprice(1)\nEND")
