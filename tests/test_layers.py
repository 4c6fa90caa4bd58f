"""Namespaces, project identity and workspaces."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from knowld.recall.library import Library
from knowld.recall.scope import Scope
from tests.harness import Folder, ToolError

DEPLOY = "How do we deploy services?"


def sources(rows):
    return [row["namespace"] for row in rows if not row.get("weak")]


def contents(folder, text="marker"):
    return sorted(row["content"] for row in folder.query(text, limit=20))


@pytest.fixture
def layered(machine):
    project = machine.project()
    project.cli("link", "global")
    project.cli("link", "organization", machine.root / "acme" / "org.db")
    for namespace, tool in (
        ("global", "Ansible"),
        ("organization", "Spinnaker"),
        ("project", "Helm"),
        ("session", "Flux"),
    ):
        project.store(f"We deploy services with {tool}.", namespace=namespace)
    return project


def test_layers_with_an_answer_take_turns_in_order_of_precedence(layered):
    assert sources(layered.cli("query", DEPLOY)) == ["session", "project", "organization", "global"]
    assert sources(layered.mcp().call("knowl_query", query=DEPLOY, limit=2)) == ["session", "project"]


def test_a_weak_row_never_takes_a_good_ones_slot(layered):
    layered.store("Payroll exports are encrypted with age.", namespace="global")
    layered.store("Payroll exports are uploaded every Friday.")
    assert [row["namespace"] for row in layered.query("payroll exports", limit=2)] == ["project", "global"]


def test_a_claim_in_two_layers_is_shown_once(layered):
    layered.store("Tabs are banned in YAML.", namespace="global")
    layered.store("Tabs are banned in YAML.")
    assert [row["namespace"] for row in layered.query("tabs in YAML") if "Tabs" in row["content"]] == [
        "project"
    ]


def test_any_printed_id_can_be_shown_and_updated(layered):
    for row in layered.query(DEPLOY):
        layered.call("knowledge.update", id=row["id"], tags=["seen"])
        shown = layered.show(row["id"])
        assert (shown["tags"], shown["namespace"]) == (["seen"], row["namespace"])


def test_each_layer_is_searched_with_its_own_model(machine, narrow_model):
    project = machine.project()
    project.cli("link", "global")
    project.cli("config", "set", "search.vector.model", narrow_model)
    project.store("Customers pay through Stripe.")
    project.store("I expense invoices in Xero.", namespace="global")
    assert {row["namespace"] for row in project.query("billing vendor")} == {"project", "global"}
    assert project.notices == []
    assert len({layer["model"] for layer in project.cli("status")["layers"]}) == 2


def test_a_namespace_that_cannot_be_served_is_skipped_and_named(layered, machine):
    machine.stop()
    (machine.root / "acme" / "org.db").unlink()
    (machine.knowl_home / "global.db").write_text("rubbish")
    assert sources(layered.query(DEPLOY)) == ["session", "project"]
    assert [notice.partition(":")[0] for notice in layered.notices] == [
        "Skipped organization",
        "Skipped global",
    ]


def test_session_scratch_expires(project):
    project.store("marker scratch", namespace="session")
    assert contents(project) == ["marker scratch"]
    project.cli("config", "set", "session.expiryHours", "0")
    assert contents(project) == []


def test_global_is_read_only_where_linked_or_with_no_project(machine):
    project, other, nowhere = machine.project(), machine.project(), machine.folder()
    nowhere.cli("store", "marker personal")
    assert list(nowhere.path.iterdir()) == []
    assert contents(nowhere) == ["marker personal"]
    assert contents(project) == []
    project.cli("link", "global")
    assert (contents(project), contents(other)) == (["marker personal"], [])
    project.cli("link", "global", "--off")
    assert contents(project) == []


def test_global_paths_must_be_absolute_and_are_not_watched(machine):
    project = machine.project()
    assert "must be absolute" in project.fails("store", "x", "--namespace", "global", "--path", "a.py")
    atom = project.cli("store", "x", "--namespace", "global", "--path", "/etc/hosts")["id"]
    assert "not watched" in project.notices[0]
    assert project.show(atom)["affectedPaths"] == ["/etc/hosts"]


@pytest.mark.parametrize(
    ("name", "damage"), [("config.json", "{oops"), ("knowl.db", "rubbish"), ("knowl.db", "")]
)
def test_a_broken_project_is_an_error_that_names_the_file(layered, machine, name, damage):
    machine.stop()
    (layered.path / ".knowl" / name).write_text(damage)
    for command in ("query", "store"):
        assert str(layered.path / ".knowl" / name) in layered.fails(command, DEPLOY)


def test_a_config_saved_on_windows_reads_the_same(project):
    (project.path / ".knowl" / "config.json").write_bytes(b'\xef\xbb\xbf{\r\n"impact": {"gate": "off"}\r\n}')
    assert project.cli("config", "get", "impact.gate")["value"] == "off"


def test_init_global_and_init_at_home_make_no_project(machine):
    folder, home = machine.folder(), Folder(machine, machine.home)
    folder.cli("init", "--global")
    assert list(folder.path.iterdir()) == []
    home.git("init", "-q")  # dotfiles
    assert home.cli("init")["namespace"] == "global"
    assert (home / "notes").cli("status")["project"] is None
    assert not (machine.knowl_home / "knowl.db").exists()


def test_the_first_write_in_a_repository_makes_its_store(machine):
    machine.folder().store("marker personal")
    repository = machine.folder()
    repository.git("init", "-q")
    assert contents(repository) == []
    assert not (repository.path / ".knowl").exists()
    (repository / "src").mcp().call("knowl_store", content="marker project")
    assert (contents(repository), contents(machine.folder())) == (["marker project"], ["marker personal"])


def test_subdirectories_symlinks_and_worktrees_share_the_store(project):
    machine = project.machine
    project.git("commit", "-q", "--allow-empty", "-m", "first")
    tree, link = machine.folder() / "tree", machine.folder().path / "link"
    project.git("worktree", "add", "-q", tree.path)
    link.symlink_to(project.path)
    project.store("marker one")
    atom = (tree / "src").store("Second marker", affectedPaths=[str(tree.path / "src" / "a.py")])
    tree.cli("init")
    for folder in (project / "a/b", Folder(machine, link), tree):
        assert contents(folder) == ["Second marker", "marker one"]
    assert project.show(atom)["affectedPaths"] == ["src/a.py"]
    assert not (tree.path / ".knowl").exists()


def test_a_checkout_whose_git_directory_is_elsewhere_never_writes_to_global(machine):
    apart = machine.folder()
    apart.git("init", "-q", "--separate-git-dir", machine.root / "apart.git")
    assert apart.show((apart / "src").store("marker apart"))["namespace"] == "project"

    project, tree = machine.project(), machine.folder()
    project.git("commit", "-q", "--allow-empty", "-m", "first")
    project.git("worktree", "add", "-q", tree.path)
    project.store("marker one")
    moved = Folder(machine, project.path.rename(machine.root / "moved"))
    assert "git worktree repair" in tree.fails("store", "marker two")
    moved.git("worktree", "repair", tree.path)
    assert contents(tree) == ["marker one"]
    assert not (machine.knowl_home / "global.db").exists()


def test_a_moved_project_keeps_its_memory_and_links_and_a_recreated_one_does_not(machine):
    project = machine.project("app")
    project.cli("link", "global")
    project.store("marker global", namespace="global")
    bridge = project.mcp()
    bridge.call("knowl_store", content="Before the move, a marker")
    moved = Folder(machine, project.path.rename(machine.root / "renamed"))
    bridge.call("knowl_store", content="marker after")
    assert contents(moved) == ["Before the move, a marker", "marker after", "marker global"]
    machine.stop()
    assert len(contents(moved)) == 3
    shutil.rmtree(moved.path)
    with pytest.raises(ToolError, match="no longer exists"):
        bridge.call("knowl_store", content="Must not land in global")
    assert contents(machine.project("renamed")) == []


def test_a_copied_project_has_the_memory_and_none_of_the_links(machine):
    project = machine.project()
    project.cli("link", "global")
    project.store("marker global", namespace="global")
    project.store("A marker of its own")
    copy = Folder(machine, shutil.copytree(project.path, machine.root / "copy"))
    assert contents(copy) == ["A marker of its own"]
    copy.cli("link", "global", "--off")
    assert len(contents(project)) == 2


def test_similar_names_never_mix_and_the_nearest_project_wins(machine):
    app, cloud = machine.project("app"), machine.project("app-cloud")
    inner = app / "packages/inner"
    inner.cli("init")
    for folder in (app, cloud, inner):
        folder.store(f"marker {folder.path.name}")
    assert [contents(folder / "src") for folder in (app, cloud, inner)] == [
        ["marker app"],
        ["marker app-cloud"],
        ["marker inner"],
    ]


@pytest.mark.parametrize("name", [".knowl", ".knowl/knowl.db"])
def test_a_cloned_repository_cannot_point_at_another_store(project, name):
    project.store("marker private")
    clone = project.machine.folder()
    (clone.path / name).parent.mkdir(exist_ok=True)
    (clone.path / name).symlink_to(project.path / name)
    assert "symbolic link" in clone.fails("query", "marker")


def test_many_projects_are_served_with_few_stores_open(machine):
    projects = [machine.project() for _ in range(50)]
    for project in projects:
        project.store(f"marker {project.path.name}")
    assert all(contents(project) == [f"marker {project.path.name}"] for project in projects)
    assert machine.status()["openStores"] < 35


def test_a_workspace_shows_only_what_was_shared_and_only_to_read(machine):
    api, web = machine.project("api"), machine.project("web")
    earlier = api.store("An earlier marker")
    web.cli("workspace", "init", "shop")
    web.cli("workspace", "add", "../api")
    later, secret = api.store("marker later"), api.store("Keep this marker home", local=True)
    [row] = web.query("marker")
    assert (row["id"], row["namespace"], row["repo"]) == (later, "workspace", "api")
    assert [row["id"] for row in web.cli("list")] == [later]
    for private in (earlier, secret):
        assert "no atom has the id" in web.fails("show", private)
        assert private not in [row["id"] for row in web.query(private)]
    assert "change it from there" in web.fails("archive", later)
    assert "change it from there" in web.fails("store", "x", "--supersedes", later)

    assert api.cli("workspace", "promote", "--all")["ids"] == [earlier]
    assert contents(web) == ["An earlier marker", "marker later"]
    api.cli("workspace", "promote", earlier, "--undo")
    assert contents(web) == ["marker later"]
    assert {repo["name"]: repo["shared"] for repo in web.cli("workspace", "status")["repos"]} == {
        "api": 1,
        "web": 0,
    }

    web.cli("workspace", "remove", "api")
    assert contents(web) == []
    api.cli("workspace", "add", "shop")
    assert contents(web) == []


def test_a_store_that_is_slow_to_open_stalls_no_other_project(tmp_path):
    opening, release = threading.Event(), threading.Event()

    class SlowLibrary(Library):
        def open(self, path, model):
            if "/busy/" in path:
                opening.set()
                release.wait()
            return super().open(path, model)

    library = SlowLibrary(tmp_path / "home")
    for name in ("busy", "other"):
        (tmp_path / name / ".git").mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(lambda: Scope(library, str(tmp_path / "busy")).layers)
            assert opening.wait(30)
            assert pool.submit(lambda: Scope(library, str(tmp_path / "other")).layers).result(30) == []
        finally:
            release.set()


def test_a_peer_shares_neither_an_earlier_wording_nor_a_private_successor(machine):
    api, web = machine.project("api"), machine.project("web")
    atom = api.store("The marker names a customer")
    then = api.show(atom)["validFrom"]
    web.cli("workspace", "init", "shop")
    web.cli("workspace", "add", "../api")
    api.call("knowledge.update", id=atom, content="The marker is cleaned up")
    api.call("links.promote", ids=[atom])
    assert [row["id"] for row in api.query("marker", asOf=then)] == [atom]
    assert web.query("marker", asOf=then) == []
    with pytest.raises(ToolError, match="stays in api"):
        web.call("recall.query", id=atom, asOf=then)
    api.store("A private successor", local=True, supersedes=atom)
    assert "supersededById" not in web.show(atom)


def test_tools_choose_repositories_by_name_and_write_only_to_their_own(machine):
    api, web = machine.project("api"), machine.project("web")
    web.cli("workspace", "init", "shop")
    web.cli("workspace", "add", "../api")
    mcp = web.mcp()
    theirs, mine = api.store("Their marker"), mcp.call("knowl_store", content="My marker", repo="web")["id"]
    for choice, expected in (
        ({"scope": "local"}, mine),
        ({"repos": ["web"]}, mine),
        ({"repos": ["api"]}, theirs),
    ):
        assert [row["id"] for row in mcp.call("knowl_query", query="marker", **choice)] == [expected]
    with pytest.raises(ToolError, match="choose from: web, api"):
        mcp.call("knowl_query", query="marker", repos=["shop"])
    for tool, arguments in (("knowl_store", {}), ("knowl_update", {"id": mine})):
        with pytest.raises(ToolError, match="repo can only be this one"):
            mcp.call(tool, content="Astray", repo="api", **arguments)


def test_linking_a_file_that_is_no_store_says_so(project):
    notes = project.machine.folder().path / "notes.txt"
    notes.write_text("Not a database")
    assert "is not a store" in project.fails("link", "organization", notes)
    assert notes.read_text() == "Not a database"
